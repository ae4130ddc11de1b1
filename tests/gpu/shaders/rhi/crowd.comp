#version 450
// More textures than any device can bind.
layout(local_size_x = 1) in;
layout(binding = 0) uniform sampler2D crowd[2000000000];
layout(binding = 1) buffer To { vec4 to; };

void main() {
    to = texelFetch(crowd[0], ivec2(0), 0);
}
