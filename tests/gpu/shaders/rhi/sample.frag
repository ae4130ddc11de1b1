#version 450
// Each pixel takes the texel at its own place.
layout(binding = 0) uniform sampler2D picture;
layout(location = 0) out vec4 color;

void main() {
    color = textureLod(picture, gl_FragCoord.xy / vec2(textureSize(picture, 0)), 0);
}
