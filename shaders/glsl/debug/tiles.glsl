// What the shaders of the compute rasteriser share. gfx/debug/src/render/tiles.rs has the idea.

// A tile's side in pixels.
const uint TILE = 16;
// Segments in a group, and invocations in a workgroup.
const uint GROUP = 128;

struct StoredSegment {
    vec4 ends;
    vec4 neighbours;
    // Four halves.
    uvec2 ink;
    uint stroke;
};

uvec2 tile_counts(vec2 size) {
    return (uvec2(size) + TILE - 1) / TILE;
}

// The layer starts with an element for each tile that says whether it holds anything. The pixels
// follow, a tile at a time.
uint first_pixel(uvec2 counts, uint tile) {
    return counts.x * counts.y + tile * TILE * TILE;
}

uvec2 pack_color(vec4 color) {
    return uvec2(packHalf2x16(color.xy), packHalf2x16(color.zw));
}

vec4 unpack_color(uvec2 halves) {
    return vec4(unpackHalf2x16(halves.x), unpackHalf2x16(halves.y));
}
