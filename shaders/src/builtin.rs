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
    FULLSCREEN_VERT = "fullscreen.vert";
}
