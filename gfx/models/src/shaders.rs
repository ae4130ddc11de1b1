//! This crate's compiled shaders.

kelson_shaders::builtins! {
    // SAFETY: they are valid, and this crate gives them the buffers that they index.
    unsafe {
        MODEL_DEPTH_FRAG = "model/depth.frag";
        MODEL_RIGID_VERT = "model/rigid.vert";
        MODEL_RIGID_EXTRAS_VERT = "model/rigid_extras.vert";
        MODEL_SKINNED_EXTRAS_VERT = "model/skinned_extras.vert";
        MODEL_SKINNED_VERT = "model/skinned.vert";
        MODEL_STUDIO_FRAG = "model/studio.frag";
        MODEL_SKIN_COMP = "model/skin.comp";
    }
}
