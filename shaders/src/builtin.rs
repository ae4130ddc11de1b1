//! Shaders that ship with Kelson.

/// A shader that ships with Kelson. Its entry point is `main`.
#[derive(Clone, Copy, Debug)]
pub struct Builtin {
    // Private, because safe code may make a pipeline from any `Builtin`.
    path: &'static str,
    spirv: &'static [u32],
}

impl Builtin {
    /// # Safety
    /// `spirv` must be valid, and must stay within what is bound to it.
    #[doc(hidden)]
    pub const unsafe fn new(path: &'static str, spirv: &'static [u32]) -> Self {
        Self { path, spirv }
    }

    /// The source file, relative to [`GLSL_DIR`].
    pub const fn path(self) -> &'static str {
        self.path
    }

    /// SPIR-V for Vulkan 1.3, with names kept for reflection.
    pub const fn spirv(self) -> &'static [u32] {
        self.spirv
    }
}

/// The folder of the built-in sources on the machine that built this crate, for hot reload.
pub const GLSL_DIR: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/glsl");

/// One triangle that covers the target. Draw three vertices, with no buffer.
pub const FULLSCREEN_VERT: Builtin = Builtin {
    path: "fullscreen.vert",
    spirv: crate::include_spirv!("../glsl/fullscreen.vert.spv"),
};

/// Makes private constants of the shaders in the `spirv` folder of one of Kelson's crates. The
/// caller writes the `unsafe`, and so vouches for them as for [`Builtin::new`].
#[doc(hidden)]
#[macro_export]
macro_rules! builtins {
    ($unsafe:ident { $($(#[$attribute:meta])* $name:ident = $path:literal;)* }) => {$(
        $(#[$attribute])*
        pub(crate) const $name: $crate::Builtin = {
            let spirv = $crate::include_spirv!(concat!("../spirv/", $path, ".spv"));
            $unsafe { $crate::Builtin::new($path, spirv) }
        };
    )*};
}
