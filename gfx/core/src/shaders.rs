//! This crate's compiled shaders.

kelson_shaders::builtins! {
    // SAFETY: they are valid, and this crate gives them the buffers that they index.
    unsafe {
        COMPRESS_BC1 = "compress/bc1.comp";
        COMPRESS_BC4 = "compress/bc4.comp";
        COMPRESS_BC6H = "compress/bc6h.comp";
        COMPRESS_BC7_ALPHA = "compress/bc7_alpha.comp";
        COMPRESS_BC7_OPAQUE = "compress/bc7_opaque.comp";
        SPRITE_FRAG = "sprite/sprite.frag";
        SPRITE_VERT = "sprite/sprite.vert";
        TEXT_GLYPH_FRAG = "text/glyph.frag";
        TEXT_GLYPH_VERT = "text/glyph.vert";
    }
}
