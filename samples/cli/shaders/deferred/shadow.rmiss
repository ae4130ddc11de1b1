#version 460
#extension GL_EXT_ray_tracing : require
// The ray has reached the sun.

layout(location = 0) rayPayloadInEXT float seen;

void main() {
    seen += 1.0;
}
