#version 450
#extension GL_EXT_samplerless_texture_functions : require

layout(binding = 0) uniform texture2D picture;
layout(location = 0) out vec4 color;

void main() {
    color = texelFetch(picture, ivec2(0), 0);
}
