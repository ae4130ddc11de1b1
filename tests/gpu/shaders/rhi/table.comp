#version 450
#extension GL_EXT_nonuniform_qualifier : require
// Replaces each index with the first texel of that texture.
layout(local_size_x = 1) in;
layout(binding = 0) buffer Words { uint words[]; };
layout(set = 1, binding = 0) uniform sampler2D textures[];

void main() {
    uint i = gl_GlobalInvocationID.x;
    words[i] = packUnorm4x8(texelFetch(textures[nonuniformEXT(words[i])], ivec2(0), 0));
}
