//! This crate's compiled shaders.

kelson_shaders::builtins! {
    // SAFETY: they are valid, and this crate gives them the buffers that they index.
    unsafe {
        SCENE_CLOUD_COMPOSITE_FRAG = "scene/cloud_composite.frag";
        SCENE_CLOUD_MARCH_COMP = "scene/cloud_march.comp";
        SCENE_CLOUD_NOISE_COMP = "scene/cloud_noise.comp";
        SCENE_MISSING_DETAIL_FRAG = "scene/missing_detail.frag";
        SCENE_MODEL_FRAG = "scene/model.frag";
        SCENE_PARTICLE_FRAG = "scene/particle.frag";
        SCENE_PARTICLE_VERT = "scene/particle.vert";
        SCENE_PARTICLE_COUNT_COMP = "scene/particle_count.comp";
        SCENE_PARTICLE_MOVE_COMP = "scene/particle_move.comp";
        SCENE_PARTICLE_SCAN_COMP = "scene/particle_scan.comp";
        SCENE_SKY_FRAG = "scene/sky.frag";
        SCENE_TONE_MAP_FRAG = "scene/tone_map.frag";
    }
}
