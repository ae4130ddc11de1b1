//! How vertices lie in their buffers.

use std::fmt;

use ash::vk;

use super::{MAX_VERTEX_BUFFERS, stages::Stage};
use crate::{
    Block, Result,
    context::Context,
    error::{refusal, require, require_support},
    format::{self, Numeric},
    reflect::Location,
};

/// The layout of one vertex buffer.
///
/// ```
/// use kelson_rhi::{VertexLayout, vk::Format};
/// use std::mem::offset_of;
///
/// #[repr(C)]
/// struct Vertex {
///     position: [f32; 3],
///     color: [u8; 4],
/// }
///
/// let layout = VertexLayout::per_vertex::<Vertex>()
///     .attribute(0, Format::R32G32B32_SFLOAT, offset_of!(Vertex, position))
///     .attribute(1, Format::R8G8B8A8_UNORM, offset_of!(Vertex, color));
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[must_use]
pub struct VertexLayout {
    stride: usize,
    rate: vk::VertexInputRate,
    attributes: Vec<(u32, vk::Format, usize)>,
}

impl VertexLayout {
    /// One `T` for each vertex.
    pub fn per_vertex<T>() -> Self {
        Self { stride: size_of::<T>(), rate: vk::VertexInputRate::VERTEX, attributes: Vec::new() }
    }

    /// One `T` for each instance.
    pub fn per_instance<T>() -> Self {
        Self { rate: vk::VertexInputRate::INSTANCE, ..Self::per_vertex::<T>() }
    }

    /// The distance between elements, when it is not the size of a type.
    pub fn stride(self, stride: usize) -> Self {
        Self { stride, ..self }
    }

    /// Feeds the shader's input at `location` from this offset in each element.
    pub fn attribute(mut self, location: u32, format: vk::Format, offset: usize) -> Self {
        self.attributes.push((location, format, offset));
        self
    }
}

#[derive(Default)]
pub(super) struct VertexInput {
    pub bindings: Vec<vk::VertexInputBindingDescription>,
    pub attributes: Vec<vk::VertexInputAttributeDescription>,
}

impl VertexInput {
    /// Attributes that the shader does not read are left out.
    pub(super) fn new(
        context: &Context,
        object: &dyn fmt::Display,
        layouts: &[VertexLayout],
        shader: &Stage<'_>,
    ) -> Result<Self> {
        let limits = context.limits();
        let mut input = Self::default();
        for (binding, layout) in (0..).zip(layouts) {
            require_support!(
                binding < MAX_VERTEX_BUFFERS
                    && layout.stride <= limits.max_vertex_input_binding_stride as usize,
                object,
                (
                    "vertex slot {binding}, with a stride of {}, is over this device's limits",
                    layout.stride
                ),
                "use at most 16 slots, with strides of at most 2,048",
            );
            if let Some(unit) = context.adapter.portability.stride_unit {
                require_support!(
                    layout.stride > 0 && layout.stride.is_multiple_of(unit),
                    object,
                    (
                        "this portability device takes strides in units of {unit}, not {}",
                        layout.stride
                    ),
                    "pad the vertices",
                );
            }
            let stride = layout.stride as u32;
            let input_rate = layout.rate;
            input.bindings.push(vk::VertexInputBindingDescription { binding, stride, input_rate });
        }
        for &Location { location, numeric, width, .. } in &shader.interface.inputs {
            require_support!(
                width <= 32,
                object,
                ("{shader} reads {width}-bit numbers at location {location}"),
                "read them from a storage buffer",
            );
            // Several inputs can share the components of one location.
            if input.attributes.iter().any(|known| known.location == location) {
                continue;
            }
            let all = (0..)
                .zip(layouts)
                .flat_map(|(slot, layout)| layout.attributes.iter().map(move |a| (slot, a)));
            let found: Vec<_> = all.filter(|(_, (at, ..))| *at == location).collect();
            require!(
                found.len() == 1,
                object,
                (
                    "{shader} reads location {location}, for which {} attributes were given",
                    found.len()
                ),
                "describe it once, with `VertexLayout::attribute`",
            );
            let (binding, &(_, format, offset)) = found[0];
            let stride = layouts[binding as usize].stride;
            let alignment = format::vertex_alignment(format);
            // Vertex buffers are bound at multiples of 4, which rules out doubles.
            let usable = |_: &Block| {
                let features = context.format_features(format).buffer_features;
                features.contains(vk::FormatFeatureFlags::VERTEX_BUFFER) && alignment <= 4
            };
            let Some(block) = Block::of(format).filter(usable) else {
                return Err(refusal!(
                    Unsupported,
                    object,
                    ("location {location} is {format:?}, which vertices cannot have on this device"),
                    "choose another format, with components of at most 32 bits",
                ));
            };
            require!(
                numeric == Numeric::of(format),
                object,
                ("location {location} is {format:?}, and {shader} reads {numeric:?} numbers there"),
                "match the format to the shader's kind of number",
            );
            let most = limits.max_vertex_input_attribute_offset;
            require!(
                offset.saturating_add(block.bytes as usize) <= stride && offset <= most as usize,
                object,
                (
                    "location {location} has {} bytes at offset {offset}, and the stride is {stride}",
                    block.bytes
                ),
                "keep it within the stride, and its offset below 2,048",
            );
            require!(
                (offset | stride).is_multiple_of(alignment),
                object,
                ("location {location} needs an alignment of {alignment}, and has offset {offset} \
                     in a stride of {stride}"),
                "pad the vertices",
            );
            let offset = offset as u32;
            input.attributes.push(vk::VertexInputAttributeDescription {
                location,
                binding,
                format,
                offset,
            });
        }
        Ok(input)
    }
}
