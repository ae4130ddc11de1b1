#version 450
#extension GL_EXT_nonuniform_qualifier : require
#extension GL_EXT_samplerless_texture_functions : require
// Copies the first texel of a sampled image into a storage image and a buffer.
layout(local_size_x = 1) in;
layout(push_constant) uniform Indices { uint from; uint to_image; uint to_buffer; };
layout(binding = 0) uniform texture2D flats[];
layout(binding = 1, rgba8) writeonly uniform image2D images[];
layout(binding = 2) writeonly buffer Entry { uint word; } buffers[];

void main() {
    vec4 texel = texelFetch(flats[from], ivec2(0), 0);
    imageStore(images[to_image], ivec2(0), texel);
    buffers[to_buffer].word = packUnorm4x8(texel);
}
