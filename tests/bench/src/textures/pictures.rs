//! The pictures that the compression rows work on.

use std::path::Path;

use anyhow::{Result, bail};
use kelson_gfx::decode::{
    ColorSpace, Compression, ImageFile, Prepared, TextureOptions, Unencoded, encode_png,
};

use crate::harness::Bench;

/// RGBA8, with sides that are multiples of four, as the peers need.
pub(super) struct Picture {
    pub(super) name: String,
    pub(super) size: [u32; 2],
    pub(super) texels: Vec<u8>,
}

/// The files on the command line and those in its folders, or else one that is generated. All are
/// made opaque.
pub(super) fn find(bench: &Bench) -> Result<Vec<Picture>> {
    let mut files = Vec::new();
    for input in &bench.options.inputs {
        match input.read_dir() {
            Ok(entries) => files.extend(entries.flatten().map(|entry| entry.path())),
            Err(_) => files.push(input.clone()),
        }
    }
    files.sort();
    if files.is_empty() {
        return Ok(vec![generated()]);
    }
    files.iter().map(|path| read(path)).collect()
}

fn read(path: &Path) -> Result<Picture> {
    let thumbnail = ImageFile::open(path)?.thumbnail(4096, ColorSpace::Srgb)?;
    let [width, height] = thumbnail.size();
    let texels = thumbnail.pixels().as_chunks::<4>().0;
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    Ok(Picture::new(&name, [width / 4 * 4, height / 4 * 4], |x, y| {
        let [r, g, b, _] = texels[(y * width + x) as usize];
        [r, g, b, 255]
    }))
}

/// Patches of colour, with gradients and grain.
fn generated() -> Picture {
    let random = |seed: u32| fastrand::Rng::with_seed(u64::from(seed) * 0x9e37_79b9).u32(..);
    Picture::new("generated", [1024; 2], |x, y| {
        let patch = random(((x + y * y / 700) / 37) << 16 | ((y + x * x / 900) / 23)).to_le_bytes();
        let grain = (random(x << 16 | y) % 9 + (x + y) % 256 / 4) as u8;
        [patch[0] / 2 + grain, patch[1] / 2 + grain, patch[2] / 2 + grain / 2, 255]
    })
}

impl Picture {
    pub(super) fn new(name: &str, size: [u32; 2], at: impl Fn(u32, u32) -> [u8; 4]) -> Self {
        let texels = (0..size[0] * size[1]).flat_map(|n| at(n % size[0], n / size[0])).collect();
        Self { name: name.to_owned(), size, texels }
    }

    /// Beyond its edges the picture repeats.
    pub(super) fn at(&self, x: u32, y: u32) -> [u8; 4] {
        let [width, height] = self.size;
        self.texels.as_chunks().0[(y % height * width + x % width) as usize]
    }

    /// With its own green, upside down, as alpha.
    pub(super) fn with_alpha(&self) -> Self {
        Self::new(&format!("{} with alpha", self.name), self.size, |x, y| {
            let [r, g, b, _] = self.at(x, y);
            [r, g, b, self.at(x, self.size[1] - 1 - y)[1]]
        })
    }

    /// Ready for Kelson's encoder, without mips.
    pub(super) fn unencoded(&self) -> Result<Unencoded> {
        let file = ImageFile::from_bytes(encode_png(self.size, &self.texels)?)?;
        match file.prepare(TextureOptions::default().compress(Compression::Bc7), &|_| true)? {
            Prepared::Unencoded(texels) => Ok(texels),
            Prepared::Finished(_) => bail!("{} is not to be encoded", self.name),
        }
    }
}
