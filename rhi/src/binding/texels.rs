//! Views of buffers as texels.
//!
//! A buffer has too many ranges to keep a view for each, as an image does for its parts. So a view
//! belongs to the set or the recording that it was made for.

use ash::vk::{self, BufferUsageFlags as Usage, FormatFeatureFlags as Can};

use super::BindingSink;
use crate::{
    Block, BufferSlice, Result,
    context::Context,
    error::{During, refusal, require, require_support},
    format::Numeric,
    slot::Slot,
};

/// Checks a range and a format against slot number `index`, and gives the sink their use and view.
pub(super) fn view(
    context: &Context,
    (index, slot): (usize, &Slot),
    usage: Usage,
    slice: &BufferSlice<'_>,
    format: vk::Format,
    sink: &mut impl BindingSink,
) -> Result<vk::BufferView> {
    let tracked = slice.tracked();
    context.require_same(&tracked.context, tracked)?;
    slice.check(usage)?;
    let can = match usage {
        Usage::UNIFORM_TEXEL_BUFFER => Can::UNIFORM_TEXEL_BUFFER,
        _ => Can::STORAGE_TEXEL_BUFFER,
    };
    let block =
        Block::of(format).filter(|_| context.format_features(format).buffer_features.contains(can));
    let block = block.ok_or_else(|| {
        let remedy = "choose another format; every device has those of 32 bits for each component";
        refusal!(Unsupported, tracked, ("this device has no {} of {format:?}", slot.kind), remedy)
    })?;
    require!(
        slot.numeric.is_none_or(|wanted| wanted == Numeric::of(format))
            && [vk::Format::UNDEFINED, format].contains(&slot.format),
        tracked,
        ("its texels of {format:?} do not suit binding {}, which is {slot}", slot.binding),
        "match the shader in format and kind of number",
    );
    let bytes = u64::from(block.bytes);
    require!(
        slice.len().is_multiple_of(bytes),
        tracked,
        ("{} bytes are no whole number of {format:?} texels, of {bytes} bytes each", slice.len()),
        "end the range on a texel",
    );
    let limits = context.limits();
    let most = limits.max_texel_buffer_elements;
    require_support!(
        slice.len() / bytes <= most.into(),
        tracked,
        ("{} texels are over this device's limit of {most} for one binding", slice.len() / bytes),
        "bind a smaller slice, or use a storage buffer",
    );
    let needs = (usage, limits.min_texel_buffer_offset_alignment);
    let (buffer, offset) = sink.bytes(index, &slice.clone().into(), needs)?;
    let info = vk::BufferViewCreateInfo::default()
        .buffer(buffer)
        .format(format)
        .offset(offset)
        .range(slice.len());
    // SAFETY: the usage, the format and the range were checked.
    let raw = unsafe { context.raw.create_buffer_view(&info, None) };
    let raw = raw.during(format_args!("make a view of {tracked}"))?;
    sink.buffer_view(tracked.context.own(raw));
    Ok(raw)
}
