//! Text that is sharp at any size.
//!
//! There is no atlas: a shader measures each pixel's distance to the outline of its glyph. The font
//! is Hack, by the Source Foundry Authors, under the MIT and Bitstream Vera licences. It is
//! monospaced and covers Latin, Greek and Cyrillic; other characters show as a box.

mod font;
mod layout;
mod outlines;
mod renderer;

pub use layout::Glyph;
pub use layout::{Anchor, TextStyle};
pub use renderer::{GLYPH_SHADERS, upload_font, with_glyphs};
pub use renderer::{TextBatch, TextRenderer};
