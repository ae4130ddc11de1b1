//! Colours for lines and text.

use bytemuck::{Pod, Zeroable};

/// An sRGB colour with straight alpha, eight bits a channel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Pod, Zeroable)]
#[repr(C, align(4))]
pub struct Color {
    /// Red.
    pub r: u8,
    /// Green.
    pub g: u8,
    /// Blue.
    pub b: u8,
    /// Opacity: 0 is invisible.
    pub a: u8,
}

macro_rules! named {
    ($($name:ident = $hex:literal;)*) => {$(
        #[doc = concat!("`", stringify!($hex), "`")]
        pub const $name: Self = Self::hex($hex);
    )*};
}

impl Color {
    named! {
        BLACK = 0x000000;
        GRAY = 0x808080;
        WHITE = 0xffffff;
        RED = 0xff0000;
        ORANGE = 0xff8000;
        YELLOW = 0xffff00;
        GREEN = 0x00ff00;
        CYAN = 0x00ffff;
        BLUE = 0x0000ff;
        MAGENTA = 0xff00ff;
    }

    /// An opaque colour.
    pub const fn rgb(r: u8, g: u8, b: u8) -> Self {
        Self { r, g, b, a: 255 }
    }

    /// A colour with an opacity.
    pub const fn rgba(r: u8, g: u8, b: u8, a: u8) -> Self {
        Self { r, g, b, a }
    }

    /// An opaque colour from `0xRRGGBB`.
    pub const fn hex(rgb: u32) -> Self {
        let [_, r, g, b] = rgb.to_be_bytes();
        Self::rgb(r, g, b)
    }

    /// This colour with an opacity from 0 to 1. NaN counts as 0.
    #[must_use]
    pub const fn with_alpha(self, alpha: f32) -> Self {
        Self { a: (alpha * 255.0 + 0.5) as u8, ..self }
    }

    /// Red, green and blue in linear light, and alpha: what clears an sRGB or float image.
    pub fn to_linear(self) -> [f32; 4] {
        let [r, g, b] = [self.r, self.g, self.b].map(|value| match f32::from(value) / 255.0 {
            dark @ ..=0.04045 => dark / 12.92,
            value => ((value + 0.055) / 1.055).powf(2.4),
        });
        [r, g, b, f32::from(self.a) / 255.0]
    }
}

/// From sRGB values and alpha between 0 and 1.
impl From<[f32; 4]> for Color {
    #[inline]
    fn from(channels: [f32; 4]) -> Self {
        bytemuck::cast(channels.map(|value| (value * 255.0 + 0.5) as u8))
    }
}

/// From sRGB values between 0 and 1.
impl From<[f32; 3]> for Color {
    #[inline]
    fn from([r, g, b]: [f32; 3]) -> Self {
        [r, g, b, 1.0].into()
    }
}
