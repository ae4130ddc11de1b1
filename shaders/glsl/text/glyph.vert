#version 450

// One instance for each glyph: a strip of four vertices around its box.

#include "../overlay.glsl"
#include "font.glsl"

layout(location = 0) in vec3 position;
layout(location = 1) in vec4 color;
layout(location = 2) in vec2 offset;
layout(location = 3) in uint index_and_size;
layout(location = 4) in uint glyph_flags;

layout(location = 0) out vec2 point;
layout(location = 1) flat out uvec2 curves;
layout(location = 2) flat out vec4 ink;
layout(location = 3) flat out vec4 halo_ink;
layout(location = 4) flat out vec2 size_and_halo;

void main() {
    uvec4 glyph = font[index_and_size & 0xffff];
    float size = max(float(index_and_size >> 16), 1.0) / 16.0;
    float halo = (glyph_flags & 1) != 0 ? 1.25 + size / 40.0 : 0.0;
    bvec2 high = bvec2(gl_VertexIndex & 1, gl_VertexIndex & 2);
    float margin = (halo + 1.0) / size;
    point = mix(unpack_point(glyph.x) - margin, unpack_point(glyph.y) + margin, high);
    curves = glyph.zw;
    size_and_halo = vec2(size, halo);
    ink = paint(color);
    bool dark = dot(color.rgb, vec3(0.3, 0.5, 0.2)) < 0.15;
    halo_ink = paint(vec4(vec3(dark ? 1.0 : 0.0), halo > 0.0 ? color.a : 0.0));

    gl_Position = NOWHERE;
    vec4 clip = view_projection * vec4(position, 1.0);
    if (is_hidden(glyph_flags) || !is_finite(clip)) return;
    if (clip.w <= 0.0 || clip.z < 0.0 || clip.z > clip.w) return;
    // On a whole pixel, text does not shimmer as it moves. The extra keeps halves from wavering.
    vec2 anchor = floor(to_pixels(clip) + viewport * 0.5 + 0.51) - viewport * 0.5;
    gl_Position = from_pixels(anchor + offset + point * vec2(size, -size), clip);
}
