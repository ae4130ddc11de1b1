#version 450
// A comparison that only a called function makes, and a storage image with a format.

layout(local_size_x = 1) in;
layout(binding = 0) uniform texture2D depth;
layout(binding = 1) uniform samplerShadow comparing;
layout(binding = 2, rgba8) uniform writeonly image2D lit;

float compare(texture2D image, samplerShadow with, float z) {
    return textureLod(sampler2DShadow(image, with), vec3(0.5, 0.5, z), 0.0);
}

void main() {
    vec4 color = vec4(compare(depth, comparing, 0.25), compare(depth, comparing, 0.75), 0.0, 1.0);
    imageStore(lit, ivec2(0), color);
}
