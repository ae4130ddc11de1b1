//! This crate's compiled shaders.

kelson_shaders::builtins! {
    // SAFETY: they are valid, and this crate gives them the buffers that they index.
    unsafe {
        DEBUG_LINE_VERT = "debug/line.vert";
        DEBUG_SOLID_FRAG = "debug/solid.frag";
        DEBUG_SOLID_VERT = "debug/solid.vert";
        DEBUG_STROKE_FRAG = "debug/stroke.frag";
        DEBUG_WIRE_VERT = "debug/wire.vert";
    }
}
