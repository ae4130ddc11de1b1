#version 460
// Leaves a material's holes in the shadow map.

#include "corner.glsl"
#include "maps.glsl"

layout(constant_id = 0) const bool DISCARDS = false;
layout(location = 0) flat in uint material;
layout(location = 1) in Corner corner;

void main() {
    if (DISCARDS && is_cut_out(material, base_color(material, corner.color, corner.uvs).a, gl_FragCoord.xy)) discard;
}
