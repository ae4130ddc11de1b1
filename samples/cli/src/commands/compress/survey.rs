//! Telling what a picture holds, since the command line does not say.

use kelson_gfx::decode::vk::Format;
use kelson_gfx::decode::{
    ColorSpace, Compression, Error, ImageFile, Prepared, TextureData, TextureOptions,
};

/// About how many texels are looked at.
const SAMPLES: usize = 4000;

/// The formats that pictures of over 8 bits are decoded to, so that their range is seen whole.
pub(super) fn is_wide(format: Format) -> bool {
    matches!(format, Format::R16G16B16A16_UNORM | Format::R32G32B32A32_SFLOAT)
}

/// Decodes a picture for `asked`, or for the format that suits it.
pub(super) fn prepare(file: &ImageFile, asked: Option<Compression>) -> Result<Prepared, Error> {
    let may_stay =
        |format| Compression::of(format).is_some_and(|own| asked.is_none_or(|it| it == own));
    let as_data = TextureOptions::default().color_space(ColorSpace::Linear);
    let texels = file.texture(as_data, |format| is_wide(format) || may_stay(format))?;

    let own = Compression::of(texels.format());
    let normals = match own {
        Some(Compression::Bc1 | Compression::Bc7) => {
            holds_normals(&file.texture(as_data, is_wide)?, false)
        }
        Some(own) => own == Compression::Bc5,
        None => holds_normals(&texels, asked == Some(Compression::Bc5)),
    };
    let all_mips = texels.extent().into_iter().fold(1, u32::max).ilog2() + 1;
    if own.is_some() && texels.levels().len() == all_mips as usize {
        // Encoding blocks again could only lose.
        let blocks =
            if normals { texels } else { file.texture(TextureOptions::default(), may_stay)? };
        return Ok(Prepared::Finished(blocks));
    }
    let is_float =
        matches!(texels.format(), Format::R16G16B16A16_SFLOAT | Format::R32G32B32A32_SFLOAT);
    drop(texels);
    let is_grey = file.channels() == 1 && !is_float;
    let suitable = if is_grey { Compression::Bc4 } else { Compression::Auto };
    let mut options =
        TextureOptions::default().generate_mips(true).compress(asked.or(own).unwrap_or(suitable));
    if normals {
        options = options.normal_map();
    } else if is_grey {
        // As data, a format of several channels would have it in red alone.
        options = options.color_space(ColorSpace::Srgb);
    }
    file.prepare(options, &is_wide)
}

/// Whether nearly all texels are unit vectors that point outwards. A picture of a blue sky can be
/// that too, so unless normals are `expected` they must also lean no way on the whole.
fn holds_normals(texels: &TextureData, expected: bool) -> bool {
    let size = match texels.format() {
        Format::R8G8B8A8_UNORM => 1,
        Format::R16G16B16A16_UNORM => 2,
        _ => return false,
    };
    let value = |bytes: &[u8]| match *bytes {
        [first, second] => f32::from(u16::from_ne_bytes([first, second])) / 32767.5 - 1.0,
        _ => f32::from(bytes[0]) / 127.5 - 1.0,
    };
    let all = texels.levels()[0].bytes().chunks_exact(4 * size);
    // An odd step does not fall in with the rows.
    let step = (all.len() / SAMPLES) | 1;
    let vectors = Vec::from_iter(
        all.step_by(step).map(|texel| [0, 1, 2].map(|axis| value(&texel[axis * size..][..size]))),
    );
    let is_normal =
        |&&[x, y, z]: &&[f32; 3]| z >= 0.0 && (0.9..1.1).contains(&(x * x + y * y + z * z).sqrt());
    let count = vectors.len() as f32;
    let mean = |axis: usize| vectors.iter().map(|vector| vector[axis]).sum::<f32>() / count;
    vectors.iter().filter(is_normal).count() as f32 >= 0.9 * count
        && (expected || mean(0).hypot(mean(1)) < 0.1)
}
