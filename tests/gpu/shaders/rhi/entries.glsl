#extension GL_EXT_nonuniform_qualifier : require
#extension GL_EXT_samplerless_texture_functions : require
// Reads one entry of the table in set 1, and writes one of that in set 2.

// The strict layer reads `elements` too: word N is the element of binding N.
layout(push_constant) uniform Constants { uint elements[7]; uint add; uint first; uint stride; };
const uint NONE = 0xffffffff;

layout(set = 1, binding = 0) uniform usampler2DArray textures[];
layout(set = 1, binding = 1) uniform utexture2DArray images[];
layout(set = 1, binding = 2) uniform sampler samplers[];
layout(set = 1, binding = 3, r32ui) readonly uniform uimage2DArray read_images[];
layout(set = 1, binding = 4) readonly buffer Read { uint words[]; } read_buffers[];
layout(set = 2, binding = 5, r32ui) uniform uimage2DArray written_images[];
layout(set = 2, binding = 6) buffer Written { uint words[]; } written_buffers[];

int count(ivec3 size) {
    return size.x * size.y * size.z;
}

ivec3 place(int i, ivec3 size) {
    return ivec3(i % size.x, i / size.x % size.y, i / (size.x * size.y));
}

// Of every word of the entry, in the order in which a copy packs them.
uint checksum() {
    uint sum = 0;
    if (elements[0] != NONE) {
        for (int mip = 0; mip < textureQueryLevels(textures[elements[0]]); mip++) {
            ivec3 size = textureSize(textures[elements[0]], mip);
            for (int i = 0; i < count(size); i++) {
                sum = sum * 31 + texelFetch(textures[elements[0]], place(i, size), mip).r;
            }
        }
    } else if (elements[1] != NONE) {
        for (int mip = 0; mip < textureQueryLevels(images[elements[1]]); mip++) {
            ivec3 size = textureSize(images[elements[1]], mip);
            for (int i = 0; i < count(size); i++) {
                vec3 at = vec3(place(i, size));
                at.xy = (at.xy + 0.5) / size.xy;
                sum = sum * 31 + textureLod(usampler2DArray(images[elements[1]], samplers[elements[2]]), at, mip).r;
            }
        }
    } else if (elements[3] != NONE) {
        ivec3 size = imageSize(read_images[elements[3]]);
        for (int i = 0; i < count(size); i++) {
            sum = sum * 31 + imageLoad(read_images[elements[3]], place(i, size)).r;
        }
    } else if (elements[4] != NONE) {
        for (int i = 0; i < read_buffers[elements[4]].words.length(); i++) {
            sum = sum * 31 + read_buffers[elements[4]].words[i];
        }
    }
    return sum;
}

// entry[i] = entry[i] * 3 + value + i
void store(uint value) {
    if (elements[5] != NONE) {
        ivec3 size = imageSize(written_images[elements[5]]);
        for (int i = 0; i < count(size); i++) {
            uvec4 old = imageLoad(written_images[elements[5]], place(i, size));
            imageStore(written_images[elements[5]], place(i, size), old * 3 + value + i);
        }
    } else if (elements[6] != NONE) {
        for (int i = 0; i < written_buffers[elements[6]].words.length(); i++) {
            written_buffers[elements[6]].words[i] = written_buffers[elements[6]].words[i] * 3 + value + i;
        }
    }
}
