#version 450
#extension GL_EXT_nonuniform_qualifier : require
layout(push_constant) uniform Index { uint index; };
layout(binding = 0) uniform sampler2D textures[];
layout(location = 0) out vec4 color;

void main() {
    color = texelFetch(textures[index], ivec2(0), 0);
}
