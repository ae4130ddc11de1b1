//! This crate's compiled shaders.

kelson_shaders::builtins! {
    // SAFETY: they are valid, and this crate gives them the buffers that they index.
    unsafe {
        PREVIEWS_ICON_COMP = "previews/icon.comp";
        #[cfg(feature = "gltf")]
        #[cfg(feature = "gltf")]
        #[cfg(feature = "gltf")]
        PREVIEWS_SHRINK_FRAG = "previews/shrink.frag";
    }
}
