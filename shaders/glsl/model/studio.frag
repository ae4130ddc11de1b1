#version 450

// Lights that follow the camera: a warm key, a cool fill, the room, and a rim that lifts dark
// models off dark pages.

#include "surface.glsl"

// `Lights` in gfx/models/src/renderer.rs mirrors the block.
layout(set = 0, binding = 0) uniform Lights {
    vec3 to_key;
    bool linear_target;
    vec3 to_fill;
    vec3 up;
};

// The mean light of the room around a direction. Half of the key is a soft box, since metals show
// little but their surroundings.
vec3 room(vec3 direction) {
    return mix(vec3(0.09, 0.085, 0.08), vec3(0.2, 0.22, 0.26), dot(direction, up) * 0.5 + 0.5)
        + vec3(0.43, 0.41, 0.37) * max(dot(direction, to_key), 0.0)
        + vec3(0.13, 0.15, 0.19) * max(dot(direction, to_fill), 0.0);
}

vec3 lighting(Surface surface) {
    vec3 mirror = mirror_direction(surface);
    vec3 ambient = room(surface.normal);
    vec3 sharp = room(mirror) + 0.3 * smoothstep(-0.1, 0.1 + surface.roughness, dot(mirror, up));
    // The wider a reflection is, the nearer its middle lies to the normal.
    vec3 around = from_surroundings(surface, ambient, sharp, ambient);
    float rim = 0.05 * pow(clamp(1.0 - dot(surface.normal, surface.to_eye), 0.0, 1.0), 3.0);
    return from_light(surface, to_key) * vec3(0.43, 0.41, 0.37) + around + rim;
}

vec3 display(vec3 light, vec3 position) {
    light = min(light, 1.0);
    vec3 curve = 1.055 * pow(light, vec3(1.0 / 2.4)) - 0.055;
    return linear_target ? light : mix(curve, light * 12.92, lessThan(light, vec3(0.0031308)));
}
