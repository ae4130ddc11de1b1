#version 460
#extension GL_EXT_ray_tracing : require
layout(location = 0) rayPayloadInEXT float depth;

void main() {
    depth = -1.0;
}
