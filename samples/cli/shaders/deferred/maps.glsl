// Set 1: the textures of all materials, by their slots in the table.
#extension GL_EXT_nonuniform_qualifier : require

#include "scene/random.glsl"

layout(set = 1, binding = 0) uniform sampler2D textures[];
const uint BASE_COLOR = 0, METALLIC_ROUGHNESS = 1, NORMAL = 2, OCCLUSION = 3, EMISSIVE = 4, TRANSMISSION = 5, ALPHA = 6;
const uint NO_SLOT = ~0u;

vec2 uv_of(Map map, vec4 uvs) {
    return map.uv_set == 0 ? uvs.xy : uvs.zw;
}

// Outside a fragment shader this reads the first mip.
vec4 texel(Map map, vec4 uvs) {
    return map.slot == NO_SLOT ? vec4(1.0) : texture(textures[nonuniformEXT(map.slot)], uv_of(map, uvs));
}

// Its alpha also has that of a separate map, grey or transparent, and is lower for glass.
vec4 base_color(uint material, vec4 color, vec4 uvs) {
    vec4 base = materials[material].base_color * color * texel(materials[material].maps[BASE_COLOR], uvs);
    Map mask = materials[material].maps[ALPHA];
    if (mask.slot != NO_SLOT) {
        bool is_transparent = textureLod(textures[nonuniformEXT(mask.slot)], vec2(0.5), 16.0).a < 1.0;
        base.a *= texel(mask, uvs)[is_transparent ? 3 : 1];
    }
    base.a *= 1.0 - 0.7 * materials[material].transmission * texel(materials[material].maps[TRANSMISSION], uvs).r;
    return base;
}

// A G-buffer cannot blend, so a blended material, whose cutoff is negative, leaves out some pixels.
bool is_cut_out(uint material, float alpha, vec2 pixel) {
    float cutoff = materials[material].cutoff;
    return alpha < (cutoff < 0.0 ? dither(pixel) : cutoff);
}
