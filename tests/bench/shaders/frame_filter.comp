#version 450
#include "frame_filter.glsl"

layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 2, r32ui) uniform writeonly uimage2D result;

void main() {
    ivec2 texel = ivec2(gl_GlobalInvocationID.xy);
    ivec2 size = imageSize(result);
    if (all(lessThan(texel, size))) {
        imageStore(result, texel, uvec4(combine((vec2(texel) + 0.5) / vec2(size), texel == ivec2(0))));
    }
}
