#version 450
// One texel from each kind of binding.
layout(local_size_x = 1) in;
layout(binding = 0) uniform sampler1D row;
layout(binding = 1) uniform sampler3D volume;
layout(binding = 2) uniform samplerCube cube;
layout(binding = 4) uniform texture2D pair[2];
layout(binding = 5) uniform sampler apart;
layout(set = 1, binding = 0) uniform Uniforms { vec2 place; };
layout(set = 1, binding = 1) buffer To { uint to[]; };

void main() {
    to[0] = packUnorm4x8(texelFetch(row, 2, 0));
    to[1] = packUnorm4x8(texelFetch(volume, ivec3(1, 0, 1), 0));
    to[2] = packUnorm4x8(textureLod(cube, vec3(0, -1, 0), 0));
    to[3] = packUnorm4x8(textureLod(sampler2D(pair[0], apart), place, 0));
    to[4] = packUnorm4x8(textureLod(sampler2D(pair[1], apart), place, 0));
}
