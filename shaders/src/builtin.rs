//! The list of built-in shaders. To add one, put it in `glsl/`, run `cargo xtask shaders` and give
//! it a line below.

use crate::Builtin;

macro_rules! builtins {
    ($($name:ident = $path:literal;)*) => {
        $(
            #[doc = concat!("`", $path, "`")]
            pub const $name: Builtin = Builtin {
                path: $path,
                source: include_str!(concat!("../glsl/", $path)),
                spirv: crate::include_spirv!(concat!("../glsl/", $path, ".spv")),
            };
        )*

        /// Every built-in shader.
        pub const ALL: &[Builtin] = &[$($name),*];
    };
}

builtins! {
    DEBUG_LINE_VERT = "debug/line.vert";
    DEBUG_SOLID_FRAG = "debug/solid.frag";
    DEBUG_SOLID_VERT = "debug/solid.vert";
    DEBUG_STROKE_FRAG = "debug/stroke.frag";
    DEBUG_WIRE_VERT = "debug/wire.vert";
    TEXT_GLYPH_FRAG = "text/glyph.frag";
    TEXT_GLYPH_VERT = "text/glyph.vert";
    FULLSCREEN_VERT = "fullscreen.vert";
}
