//! This crate's compiled shaders.

kelson_shaders::builtins! {
    // SAFETY: they are valid, and this crate gives them the buffers that they index.
    unsafe {
        DEBUG_BIN_COMP = "debug/bin.comp";
        DEBUG_COLLECT_COMP = "debug/collect.comp";
        DEBUG_JOINED_VERT = "debug/joined.vert";
        DEBUG_LAYER_FRAG = "debug/layer.frag";
        DEBUG_LAYER_VERT = "debug/layer.vert";
        DEBUG_LINE_VERT = "debug/line.vert";
        DEBUG_SOLID_FRAG = "debug/solid.frag";
        DEBUG_SOLID_VERT = "debug/solid.vert";
        DEBUG_STROKE_FRAG = "debug/stroke.frag";
        DEBUG_TILE_COMP = "debug/tile.comp";
        DEBUG_WIRE_VERT = "debug/wire.vert";
    }
}
