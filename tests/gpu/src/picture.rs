//! Comparison with the reference pictures in `tests/gpu/pictures`.
//!
//! With `KELSON_RENEW_PICTURES=1` a comparison writes its reference instead. Look at what changed
//! before you commit it.

use std::fs::{self, File};
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::{env, fmt};

/// Eight-bit RGBA pixels, row by row from the top.
#[derive(Clone, PartialEq, Eq)]
pub struct Picture {
    /// Width and height.
    pub size: [u32; 2],
    /// The pixels.
    pub pixels: Vec<[u8; 4]>,
}

/// How far a picture may be from its reference, since drivers round and rasterise differently.
#[derive(Clone, Copy, Debug)]
pub struct Tolerance {
    /// A pixel differs if one of its channels is off by more than this.
    pub channel: u8,
    /// The fraction of pixels that may differ.
    pub fraction: f64,
}

impl Default for Tolerance {
    fn default() -> Self {
        Self { channel: 12, fraction: 0.001 }
    }
}

impl Picture {
    /// The pixel in column `x` and row `y`.
    pub fn at(&self, x: u32, y: u32) -> [u8; 4] {
        assert!(x < self.size[0]);
        self.pixels[(y * self.size[0] + x) as usize]
    }

    /// Fails unless this is like `pictures/NAME.png`, and then leaves it in the temporary folder.
    #[track_caller]
    pub fn assert_like(&self, name: &str, tolerance: Tolerance) {
        // The variable at run time lets a bundle or a moved checkout find its own pictures.
        let dir = env::var_os("CARGO_MANIFEST_DIR").unwrap_or(env!("CARGO_MANIFEST_DIR").into());
        let reference = PathBuf::from(dir).join(format!("pictures/{name}.png"));
        if env::var_os("KELSON_RENEW_PICTURES").is_some_and(|value| value == "1") {
            return self.save(&reference);
        }
        if let Err(problem) = Self::load(&reference).and_then(|old| self.compare(&old, tolerance)) {
            let actual = env::temp_dir().join(format!("kelson-pictures/{name}.png"));
            self.save(&actual);
            panic!(
                "{}: {problem}. If {} is right, run again with KELSON_RENEW_PICTURES=1",
                reference.display(),
                actual.display()
            );
        }
    }

    /// # Errors
    /// Says how the two differ, if by more than `tolerance`.
    pub fn compare(&self, other: &Self, tolerance: Tolerance) -> Result<(), String> {
        if self.size != other.size {
            return Err(format!("the size is {:?} instead of {:?}", self.size, other.size));
        }
        let differ = |(a, b): &(&[u8; 4], &[u8; 4])| {
            a.iter().zip(*b).any(|(a, b)| a.abs_diff(*b) > tolerance.channel)
        };
        let count = self.pixels.iter().zip(&other.pixels).filter(differ).count();
        let allowed = (self.pixels.len() as f64 * tolerance.fraction) as usize;
        if count > allowed {
            Err(format!("{count} pixels differ, and {allowed} may"))
        } else {
            Ok(())
        }
    }

    /// Reads a PNG of 8-bit RGBA.
    ///
    /// # Errors
    /// If the file cannot be opened.
    pub fn load(path: &Path) -> Result<Self, String> {
        let file = File::open(path).map_err(|error| error.to_string())?;
        let mut reader = png::Decoder::new(BufReader::new(file)).read_info().unwrap();
        assert_eq!(reader.output_color_type(), (png::ColorType::Rgba, png::BitDepth::Eight));
        let mut pixels = vec![[0; 4]; reader.output_buffer_size().unwrap() / 4];
        let info = reader.next_frame(pixels.as_flattened_mut()).unwrap();
        Ok(Self { size: [info.width, info.height], pixels })
    }

    fn save(&self, path: &Path) {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        let mut encoder =
            png::Encoder::new(File::create(path).unwrap(), self.size[0], self.size[1]);
        encoder.set_color(png::ColorType::Rgba);
        encoder.write_header().unwrap().write_image_data(self.pixels.as_flattened()).unwrap();
    }
}

impl fmt::Debug for Picture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Picture({:?})", self.size)
    }
}
