#version 460
#extension GL_EXT_ray_tracing : require
#include "hit.glsl"

layout(location = 0) rayPayloadInEXT Hit hit;

void main() {
    hit = Hit(vec3(0.3, 0.5, 0.9), 0.0, vec3(0.0));
}
