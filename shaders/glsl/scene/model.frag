#version 450

// Models under the sun and the sky.

#include "model/surface.glsl"
#include "view.glsl"

layout(set = 0, binding = 1) uniform sampler2DShadow shadow_map;

float sunshine(vec3 position, vec3 normal) {
    vec3 at = (view.to_shadow * vec4(position + normal * view.shadow_texel * 2.0, 1.0)).xyz;
    vec2 center = at.xy * 0.5 + 0.5;
    vec2 reach = 0.6 / vec2(textureSize(shadow_map, 0));
    float lit = 0.0;
    for (int corner = 0; corner < 4; corner++) {
        vec2 side = vec2(corner & 1, corner >> 1) * 2.0 - 1.0;
        lit += 0.25 * textureLod(shadow_map, vec3(center + side * reach, at.z + 1.5e-4), 0.0);
    }
    float edge = max(max(abs(at.x), abs(at.y)), abs(at.z * 2.0 - 1.0));
    return view.shadow_texel > 0.0 ? mix(lit, 1.0, smoothstep(0.85, 1.0, edge)) : 1.0;
}

vec3 lighting(Surface surface) {
    vec3 sunlight = view.sunlight / PI * sunshine(surface.position, surface.unmapped_normal);
    vec3 mirror = mirror_direction(surface);
    float blur = 0.02 + surface.roughness * surface.roughness;
    vec3 sharp = mix(view.ground, sky(mirror), smoothstep(-blur, blur, mirror.y));
    return from_light(surface, view.to_sun) * sunlight
        + from_surroundings(surface, ambient(surface.normal), sharp, ambient(mirror));
}

vec3 display(vec3 light, vec3 position) {
    return hazed(light, position);
}
