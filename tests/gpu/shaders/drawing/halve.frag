#version 450
// Each pixel samples the middle of four texels.
layout(binding = 0) uniform sampler2D picture;
layout(location = 0) out vec4 color;

void main() {
    color = textureLod(picture, 2 * gl_FragCoord.xy / vec2(textureSize(picture, 0)), 0);
}
