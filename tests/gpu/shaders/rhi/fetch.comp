#version 450
// Copies the first mip of a view, layer after layer, as far as the buffer reaches.
layout(local_size_x = 16) in;
layout(binding = 0) uniform usampler2DArray picture;
layout(binding = 1) buffer To { uint to[]; };

void main() {
    ivec3 size = textureSize(picture, 0);
    int i = int(gl_GlobalInvocationID.x);
    ivec3 at = ivec3(i % size.x, i / size.x % size.y, i / (size.x * size.y));
    if (i < to.length() && at.z < size.z) to[i] = texelFetch(picture, at, 0).r;
}
