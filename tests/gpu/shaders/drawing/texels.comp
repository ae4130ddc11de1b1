#version 450
// Adds the sum of each texel's components, times 255, to a word.
layout(local_size_x = 4) in;
layout(binding = 0) uniform samplerBuffer colours;
layout(binding = 1, r32ui) uniform uimageBuffer sums;

void main() {
    int at = int(gl_GlobalInvocationID.x);
    uint sum = uint(round(dot(texelFetch(colours, at), vec4(255))));
    imageStore(sums, at, imageLoad(sums, at) + sum);
}
