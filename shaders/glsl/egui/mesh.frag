#version 450

// Shapes, text, and the textures that egui manages itself.

#include "common.glsl"

layout(binding = 0) uniform sampler2D image;

layout(location = 0) in vec2 uv;
layout(location = 1) in vec4 tint;
layout(location = 0) out vec4 color;

void main() {
    color = for_target(tint * texture(image, uv));
}
