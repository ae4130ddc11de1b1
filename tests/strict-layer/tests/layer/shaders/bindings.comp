// glslc --target-env=vulkan1.1 bindings.comp -o bindings.comp.spv
#version 450

layout(binding = 0) uniform sampler2D textures[2];
layout(binding = 1) uniform Uniforms { vec4 value; } uniforms;
layout(binding = 2) buffer Counter { uint value; } counter;
layout(binding = 3) buffer Result { vec4 value; } result;
layout(binding = 4) buffer Unused { vec4 value; } unused;
layout(binding = 5) uniform samplerBuffer texels;
layout(binding = 6, rgba8) uniform image2D canvas;

vec4 sampled() {
    return textureLod(textures[0], vec2(0), 0) + textureLod(textures[1], vec2(0), 0);
}

void main() {
    atomicAdd(counter.value, 1);
    result.value = sampled() + uniforms.value + texelFetch(texels, 0) + imageLoad(canvas, ivec2(0));
}
