#version 460
#extension GL_EXT_ray_tracing : require
#include "hit.glsl"

layout(location = 0) rayPayloadInEXT Hit hit;

void main() {
    vec3 place = gl_WorldRayOriginEXT + gl_HitTEXT * gl_WorldRayDirectionEXT;
    vec2 square = floor(2.0 * place.xz);
    hit = Hit(vec3(0.55 + 0.1 * mod(square.x + square.y, 2.0)), gl_HitTEXT, vec3(0, 1, 0));
}
