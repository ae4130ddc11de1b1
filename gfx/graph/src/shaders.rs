//! This crate's compiled shaders.

kelson_shaders::builtins! {
    // SAFETY: they are valid, and this crate gives them the buffers that they index.
    unsafe {
        GRAPH_SHAPE_FRAG = "graph/shape.frag";
        GRAPH_SHAPE_VERT = "graph/shape.vert";
    }
}
