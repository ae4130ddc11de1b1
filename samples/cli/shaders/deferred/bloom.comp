#version 460
// Blurs one mip of the picture into its neighbour. Down the chain that replaces the smaller one,
// and up again it is mixed into the larger.

layout(local_size_x = 8, local_size_y = 8) in;
layout(push_constant) uniform Constants { float share; };
layout(binding = 0) uniform sampler2D source;
layout(binding = 1, rgba16f) uniform image2D target;

void main() {
    ivec2 texel = ivec2(gl_GlobalInvocationID.xy);
    if (any(greaterThanEqual(texel, imageSize(target)))) return;
    vec2 uv = (texel + 0.5) / imageSize(target);
    vec4 blurred = vec4(0.0);
    for (int i = 0; i < 9; i++) {
        vec2 offset = vec2(i % 3, i / 3) - 1.0;
        float weight = (2.0 - abs(offset.x)) * (2.0 - abs(offset.y)) / 16.0;
        blurred += weight * textureLod(source, uv + offset / textureSize(source, 0), 0.0);
    }
    imageStore(target, texel, share < 1.0 ? mix(imageLoad(target, texel), blurred, share) : blurred);
}
