#version 450
#extension GL_EXT_nonuniform_qualifier : require
#extension GL_EXT_samplerless_texture_functions : require

layout(push_constant) uniform Index { uint index; };
layout(binding = 0) uniform texture2D pictures[];
layout(location = 0) out vec4 color;

void main() {
    color = texelFetch(pictures[index], ivec2(0), 0);
}
