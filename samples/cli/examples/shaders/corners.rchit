#version 460
#extension GL_EXT_ray_tracing : require
// The floor is grey, and the other instance has a colour at each corner.

hitAttributeEXT vec2 weights;
layout(location = 0) rayPayloadInEXT vec4 hit;

void main() {
    vec3 corners = vec3(1.0 - weights.x - weights.y, weights);
    hit = vec4(gl_InstanceID == 0 ? vec3(0.3) : corners, gl_HitTEXT);
}
