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
    EGUI_MESH_FRAG = "egui/mesh.frag";
    EGUI_MESH_VERT = "egui/mesh.vert";
    EGUI_PICTURE_1D_FRAG = "egui/picture_1d.frag";
    EGUI_PICTURE_2D_FRAG = "egui/picture_2d.frag";
    EGUI_PICTURE_3D_FRAG = "egui/picture_3d.frag";
    EGUI_PICTURE_SAMPLES_FRAG = "egui/picture_samples.frag";
    EGUI_PICTURE_SIGNED_FRAG = "egui/picture_signed.frag";
    EGUI_PICTURE_UNSIGNED_FRAG = "egui/picture_unsigned.frag";
    GRAPH_SHAPE_FRAG = "graph/shape.frag";
    GRAPH_SHAPE_VERT = "graph/shape.vert";
    SPRITE_FRAG = "sprite/sprite.frag";
    SPRITE_VERT = "sprite/sprite.vert";
    MODEL_SIMPLE_FRAG = "model/simple.frag";
    MODEL_SIMPLE_VERT = "model/simple.vert";
    MODEL_SKIN_COMP = "model/skin.comp";
    SCENE_CLOUD_COMPOSITE_FRAG = "scene/cloud_composite.frag";
    SCENE_CLOUD_MARCH_COMP = "scene/cloud_march.comp";
    SCENE_CLOUD_NOISE_COMP = "scene/cloud_noise.comp";
    SCENE_MODEL_FRAG = "scene/model.frag";
    SCENE_MODEL_VERT = "scene/model.vert";
    SCENE_MODEL_SHADOW_FRAG = "scene/model_shadow.frag";
    SCENE_PARTICLE_FRAG = "scene/particle.frag";
    SCENE_PARTICLE_VERT = "scene/particle.vert";
    SCENE_PARTICLE_COUNT_COMP = "scene/particle_count.comp";
    SCENE_PARTICLE_MOVE_COMP = "scene/particle_move.comp";
    SCENE_PARTICLE_SCAN_COMP = "scene/particle_scan.comp";
    SCENE_SKY_FRAG = "scene/sky.frag";
    SCENE_TONE_MAP_FRAG = "scene/tone_map.frag";
    TEXT_GLYPH_FRAG = "text/glyph.frag";
    TEXT_GLYPH_VERT = "text/glyph.vert";
    FULLSCREEN_VERT = "fullscreen.vert";
    PREVIEWS_ICON_COMP = "previews/icon.comp";
    PREVIEWS_MESH_FRAG = "previews/mesh.frag";
    PREVIEWS_MESH_VERT = "previews/mesh.vert";
    PREVIEWS_SHRINK_FRAG = "previews/shrink.frag";
}
