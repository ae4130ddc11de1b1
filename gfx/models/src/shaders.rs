//! This crate's compiled shaders.

kelson_shaders::builtins! {
    // SAFETY: they are valid, and this crate gives them the buffers that they index.
    unsafe {
        MODEL_SIMPLE_FRAG = "model/simple.frag";
        MODEL_SIMPLE_VERT = "model/simple.vert";
        MODEL_SKIN_COMP = "model/skin.comp";
    }
}
