#version 460
// One mip of the depth pyramid: the farthest of four texels.

layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0) uniform sampler2D finer;
layout(binding = 1, r32f) uniform writeonly image2D coarser;

void main() {
    ivec2 texel = ivec2(gl_GlobalInvocationID.xy);
    if (any(greaterThanEqual(texel, imageSize(coarser)))) return;
    float farthest = 1.0;
    for (int i = 0; i < 4; i++) {
        ivec2 at = min(2 * texel + ivec2(i & 1, i >> 1), textureSize(finer, 0) - 1);
        farthest = min(farthest, texelFetch(finer, at, 0).r);
    }
    imageStore(coarser, texel, vec4(farthest));
}
