//! Mending what averaging does to normals and to cut-out alpha.
//!
//! An average of unit vectors is too short, and an average of alpha that is tested against a cutoff
//! passes less and less, so that leaves and fences thin out with distance. Both are mended once the
//! whole chain has been filtered, so that no level inherits the correction of the one before.

use super::Level;
use crate::pixel::{self, Layout, Sample};
use crate::{ColorSpace, TextureOptions};

/// The cutoff of alpha that was found to be cut out: glTF's default of a half.
const USUAL_CUTOFF: u8 = 128;
/// Mended alpha stays this far from the cutoff, so that block compression does not carry it across.
const MARGIN: f32 = 8.0;

/// `levels` are RGBA, and those from `generated` on were not in the file.
pub(super) fn apply(
    levels: &mut [Level],
    generated: usize,
    sample: Sample,
    space: ColorSpace,
    options: TextureOptions,
) {
    if options.normal_map {
        let encoding = NormalEncoding::of(&levels[0].bytes, sample);
        for level in levels.iter_mut() {
            edit(&mut level.bytes, sample, |texel| encoding.normalize(texel));
        }
    }
    let may_detect = options.compression.is_some() && space == ColorSpace::Srgb;
    if generated == levels.len() || options.alpha_cutoff.is_none() && !may_detect {
        return;
    }
    let first = Histogram::of(&levels[0].bytes, sample);
    let cutoff = options.alpha_cutoff.or(first.is_cut_out().then_some(USUAL_CUTOFF));
    let Some(cutoff) = cutoff.filter(|&cutoff| cutoff > 0) else { return };
    let coverage = first.count(cutoff..=255) as f64 / first.count(0..=255) as f64;
    for level in &mut levels[generated..] {
        keep_coverage(&mut level.bytes, sample, cutoff, coverage);
    }
}

/// Changes each texel's values as they are stored, with no transfer function.
fn edit(bytes: &mut [u8], sample: Sample, mut change: impl FnMut(&mut [f32; 4])) {
    let size = Layout::rgba(sample).bytes();
    let mut run = [[0.0; 4]; 64];
    for bytes in bytes.chunks_mut(run.len() * size) {
        let run = &mut run[..bytes.len() / size];
        run.iter_mut().zip(pixel::stored_values(bytes, sample)).for_each(|(to, from)| *to = from);
        run.iter_mut().for_each(&mut change);
        pixel::pack(run, sample, ColorSpace::Linear, bytes);
    }
}

#[derive(Clone, Copy)]
struct NormalEncoding {
    /// Floats from −1 to 1, where others map that range to 0 to 1.
    signed: bool,
    /// Only x and y are stored, as in a file that was once BC5.
    lacks_z: bool,
}

impl NormalEncoding {
    fn of(bytes: &[u8], sample: Sample) -> Self {
        let texels = || pixel::stored_values(bytes, sample);
        Self {
            signed: sample.is_float() && texels().any(|[x, y, ..]| x.min(y) < -0.01),
            lacks_z: texels().all(|texel| texel[2] == 0.0),
        }
    }

    fn normalize(self, texel: &mut [f32; 4]) {
        let (scale, bias) = if self.signed { (1.0, 0.0) } else { (0.5, 0.5) };
        let [x, y, mut z] = [0, 1, 2].map(|axis| (texel[axis] - bias) / scale);
        if self.lacks_z {
            z = (1.0 - x * x - y * y).max(0.0).sqrt();
        }
        let length = (x * x + y * y + z * z).sqrt();
        // Opposite normals cancel, and what rounding leaves of them has no direction.
        let unit = if length < 0.02 { [0.0, 0.0, 1.0] } else { [x, y, z].map(|it| it / length) };
        texel[..3].copy_from_slice(&unit.map(|it| it * scale + bias));
    }
}

/// How many texels have each alpha, in 255ths.
struct Histogram([u64; 256]);

fn quantize(alpha: f32) -> u8 {
    (alpha * 255.0 + 0.5) as u8
}

impl Histogram {
    fn of(bytes: &[u8], sample: Sample) -> Self {
        let mut counts = [0; 256];
        match sample {
            Sample::U8 => {
                bytes.as_chunks::<4>().0.iter().for_each(|it| counts[it[3] as usize] += 1)
            }
            _ => pixel::stored_values(bytes, sample)
                .for_each(|texel| counts[quantize(texel[3]) as usize] += 1),
        }
        Self(counts)
    }

    fn count(&self, alphas: std::ops::RangeInclusive<u8>) -> u64 {
        alphas.map(|alpha| self.0[usize::from(alpha)]).sum()
    }

    /// There are holes, and what is between hole and solid is little more than a rim.
    fn is_cut_out(&self) -> bool {
        let between = self.count(32..=223);
        self.count(0..=31) > between && 2 * self.count(224..=255) > between
    }
}

/// Scales alpha so that the share `coverage` of the texels reaches `cutoff`: those with the most.
fn keep_coverage(bytes: &mut [u8], sample: Sample, cutoff: u8, coverage: f64) {
    let histogram = Histogram::of(bytes, sample);
    let wanted = (coverage * histogram.count(0..=255) as f64).round() as u64;
    if wanted == histogram.count(cutoff..=255) {
        return;
    }
    // All above this alpha pass, and some that have it. A regular pattern has no other alpha at
    // all, so those are picked evenly.
    let boundary = (1..=254).rfind(|&alpha| histogram.count(alpha..=255) >= wanted.max(1));
    let boundary = boundary.unwrap_or(1);
    let ties = histogram.count(boundary..=boundary);
    let passing_ties = ties.saturating_sub(histogram.count(boundary..=255).saturating_sub(wanted));
    let mut owed = ties / 2;

    let (pivot, cutoff) = (f32::from(boundary), f32::from(cutoff));
    edit(bytes, sample, |texel| {
        let alpha = quantize(texel[3]);
        let mut passes = alpha > boundary;
        if alpha == boundary {
            owed += passing_ties;
            passes = owed >= ties;
            owed %= ties;
        }
        // Solid stays solid, and a hole stays a hole.
        let alpha = f32::from(alpha);
        let scaled = match alpha <= pivot {
            true => alpha * cutoff / pivot,
            false => cutoff + (alpha - pivot) * (255.0 - cutoff) / (255.0 - pivot),
        };
        let clear = if passes { scaled.max(cutoff + MARGIN) } else { scaled.min(cutoff - MARGIN) };
        texel[3] = clear.clamp(0.0, 255.0) / 255.0;
    });
}
