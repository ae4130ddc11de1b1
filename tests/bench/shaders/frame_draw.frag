#version 450
#extension GL_EXT_samplerless_texture_functions : require

layout(binding = 0) uniform utexture2D material;
layout(location = 0) flat in uint round;
layout(location = 0) out uint value;

void main() {
    value = texelFetch(material, ivec2(0), 0).x + round;
}
