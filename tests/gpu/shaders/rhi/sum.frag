#version 450
// The texel at the pixel's place, plus a uniform.
layout(binding = 0) uniform usampler2D picture;
layout(binding = 1) uniform Uniforms { uint add; };
layout(location = 0) out uint word;

void main() {
    word = texelFetch(picture, ivec2(gl_FragCoord.xy), 0).r + add;
}
