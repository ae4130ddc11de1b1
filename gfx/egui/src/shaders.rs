//! This crate's compiled shaders.

kelson_shaders::builtins! {
    // SAFETY: they are valid, and this crate gives them the buffers that they index.
    unsafe {
        EGUI_MESH_FRAG = "egui/mesh.frag";
        EGUI_MESH_VERT = "egui/mesh.vert";
        EGUI_PICTURE_1D_FRAG = "egui/picture_1d.frag";
        EGUI_PICTURE_2D_FRAG = "egui/picture_2d.frag";
        EGUI_PICTURE_3D_FRAG = "egui/picture_3d.frag";
        EGUI_PICTURE_SAMPLES_FRAG = "egui/picture_samples.frag";
        EGUI_PICTURE_SIGNED_FRAG = "egui/picture_signed.frag";
        EGUI_PICTURE_UNSIGNED_FRAG = "egui/picture_unsigned.frag";
    }
}
