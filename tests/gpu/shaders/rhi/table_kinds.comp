#version 450
#extension GL_EXT_nonuniform_qualifier : require
#extension GL_EXT_samplerless_texture_functions : require
// Reads one entry of each kind and dimension, at the indices that it finds in the first words.
layout(local_size_x = 1) in;
layout(binding = 0) buffer Words { uint words[]; };
layout(set = 1, binding = 0) uniform texture1D lines[];
layout(set = 1, binding = 0) uniform texture2D flats[];
layout(set = 1, binding = 0) uniform texture2DArray stacks[];
layout(set = 1, binding = 0) uniform texture3D volumes[];
layout(set = 1, binding = 2) uniform textureCube cubes[];
layout(set = 1, binding = 3) uniform sampler samplers[];
layout(set = 1, binding = 4) uniform sampler first;
layout(set = 1, binding = 5, rgba8) readonly uniform image2D images[];
layout(set = 1, binding = 6) readonly buffer Entry { uint word; } buffers[];

void main() {
    uint second = gl_WorkGroupID.x + 1;
    words[0] = packUnorm4x8(texelFetch(lines[words[0]], 0, 0));
    words[1] = packUnorm4x8(textureLod(sampler2D(flats[words[1]], samplers[second]), vec2(1.25), 0));
    words[2] = packUnorm4x8(texelFetch(stacks[words[2]], ivec3(0, 0, 1), 0));
    words[3] = packUnorm4x8(texelFetch(volumes[words[3]], ivec3(0, 0, 1), 0));
    words[4] = packUnorm4x8(textureLod(samplerCube(cubes[words[4]], first), vec3(0, 0, -1), 0));
    words[5] = packUnorm4x8(imageLoad(images[words[5]], ivec2(0)));
    words[6] = buffers[words[6]].word;
}
