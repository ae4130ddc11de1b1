//! This crate's compiled shaders.

kelson_shaders::builtins! {
    // SAFETY: they are valid, and this crate gives them the buffers that they index.
    unsafe {
        SPRITE_FRAG = "sprite/sprite.frag";
        SPRITE_VERT = "sprite/sprite.vert";
        TEXT_GLYPH_FRAG = "text/glyph.frag";
        TEXT_GLYPH_VERT = "text/glyph.vert";
    }
}
