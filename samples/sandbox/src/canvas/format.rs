//! From what a shader reads of a texel, back to what the image stores.
//!
//! The name of a Vulkan format spells out its channels, their bits and their encoding. Each
//! normalised value stands for exactly one stored number, so that number can be worked out.

use kelson_gfx::rhi::{Numeric, vk};

#[derive(Clone, Copy, PartialEq)]
enum Encoding {
    Unorm,
    Snorm,
    Srgb,
    Float,
    Unsigned,
    Signed,
}

#[derive(Clone, Copy)]
pub(super) struct TexelFormat {
    encoding: Encoding,
    /// Of red, green, blue and alpha: `None` if it lacks the channel, and 0 where a block decodes
    /// to no fixed number of bits. Depth is read as red.
    bits: [Option<u32>; 4],
    is_depth: bool,
}

impl TexelFormat {
    pub(super) fn of(format: vk::Format) -> Self {
        let name = format!("{format:?}");
        let words = Vec::from_iter(name.split('_'));
        let encoding = match Numeric::of(format) {
            Numeric::Unsigned => Encoding::Unsigned,
            Numeric::Signed => Encoding::Signed,
            _ if words.contains(&"UNORM") => Encoding::Unorm,
            _ if words.contains(&"SNORM") => Encoding::Snorm,
            _ if words.contains(&"SRGB") => Encoding::Srgb,
            _ => Encoding::Float,
        };
        let first = |count: usize, bits| std::array::from_fn(|at| (at < count).then_some(bits));
        let bits = match words[..] {
            ["BC1", "RGB", ..] | ["ETC2", "R8G8B8", ..] => first(3, 8),
            ["BC4", ..] | ["EAC", "R11", ..] => first(1, 0),
            ["BC5", ..] | ["EAC", ..] => first(2, 0),
            ["BC6H", ..] => first(3, 0),
            _ if words.contains(&"BLOCK") => first(4, 8),
            ["S8", ..] => first(1, 8),
            _ => {
                let spelled = words[..words.len().min(2)].iter().filter(|word| is_layout(word));
                let spelled = spelled.copied().collect::<String>().replace('D', "R");
                let bits = ['R', 'G', 'B', 'A'].map(|channel| {
                    let (_, rest) = spelled.split_once(channel)?;
                    rest.split(char::is_alphabetic).next()?.parse().ok()
                });
                if bits == [None; 4] { first(4, 0) } else { bits }
            }
        };
        Self { encoding, bits, is_depth: name.starts_with('D') || name.starts_with("X8_D") }
    }

    pub(super) fn channels(&self) -> [bool; 4] {
        self.bits.map(|bits| bits.is_some())
    }

    pub(super) fn name(&self, channel: usize) -> &'static str {
        if self.is_depth { "Depth" } else { ["R", "G", "B", "A"][channel] }
    }

    pub(super) fn is_srgb(&self) -> bool {
        self.encoding == Encoding::Srgb
    }

    /// Whether it can hold NaN or infinity.
    pub(super) fn is_float(&self) -> bool {
        self.encoding == Encoding::Float
    }

    pub(super) fn is_integer(&self) -> bool {
        matches!(self.encoding, Encoding::Unsigned | Encoding::Signed)
    }

    /// The values that are black and white until the user chooses others.
    pub(super) fn usual_range(&self) -> [f64; 2] {
        match self.encoding {
            Encoding::Unsigned => [0.0, 255.0],
            Encoding::Signed => [0.0, 127.0],
            Encoding::Snorm => [-1.0, 1.0],
            Encoding::Unorm | Encoding::Srgb | Encoding::Float => [0.0, 1.0],
        }
    }

    /// The value of one of the probe's keys.
    pub(super) fn value_of_key(&self, key: u32) -> f64 {
        const SIGN: u32 = 1 << 31;
        match self.encoding {
            Encoding::Unsigned => key.into(),
            Encoding::Signed => (key ^ SIGN).cast_signed().into(),
            Encoding::Unorm | Encoding::Snorm | Encoding::Srgb | Encoding::Float => {
                f32::from_bits(if key & SIGN != 0 { key ^ SIGN } else { !key }).into()
            }
        }
    }

    /// Each channel as it is stored, from the bits that a shader read.
    pub(super) fn stored(&self, texel: [u32; 4]) -> String {
        self.each(|channel, bits| {
            let value = f32::from_bits(texel[channel]);
            let scaled = |value: f64, bits: u32| (value * f64::from(bits).exp2() - value).round();
            match self.encoding {
                Encoding::Unsigned => texel[channel].to_string(),
                Encoding::Signed => texel[channel].cast_signed().to_string(),
                _ if bits == 0 => float(value),
                Encoding::Float => float(value),
                Encoding::Srgb if channel < 3 => scaled(to_srgb(value.into()), bits).to_string(),
                Encoding::Unorm | Encoding::Srgb => scaled(value.into(), bits).to_string(),
                // The two least numbers are both read as -1.
                Encoding::Snorm if value == -1.0 => format!("<={}", scaled(-1.0, bits - 1)),
                Encoding::Snorm => scaled(value.into(), bits - 1).to_string(),
            }
        })
    }

    /// What a shader reads, where that is not what is stored.
    pub(super) fn read(&self, texel: [u32; 4]) -> Option<String> {
        let differs = !self.is_float() && !self.is_integer() && self.bits[0] != Some(0);
        let decimals = if self.bits[0] > Some(10) { 7 } else { 3 };
        let values = (0..4).filter(|&channel| self.bits[channel].is_some());
        let values = values.map(|channel| format!("{:.decimals$}", f32::from_bits(texel[channel])));
        differs.then(|| Vec::from_iter(values).join(", "))
    }

    fn each(&self, text: impl Fn(usize, u32) -> String) -> String {
        let named = |channel| {
            Some(format!("{} {}", self.name(channel), text(channel, self.bits[channel]?)))
        };
        Vec::from_iter((0..4).filter_map(named)).join("  ")
    }
}

/// Such as `R5G6B5`, and not `PACK16`.
fn is_layout(word: &str) -> bool {
    word.as_bytes().get(1).is_some_and(u8::is_ascii_digit)
}

/// With the fewest digits that give the same bits again.
fn float(value: f32) -> String {
    format!("{value:?}")
}

fn to_srgb(light: f64) -> f64 {
    if light > 0.003_130_8 { 1.055 * light.powf(1.0 / 2.4) - 0.055 } else { light * 12.92 }
}
