#version 450
// Adds to every texel of a view.
layout(local_size_x = 4, local_size_y = 4) in;
layout(push_constant) uniform Constants { uint add; };
layout(binding = 0, r32ui) uniform uimage2DArray picture;

void main() {
    ivec3 at = ivec3(gl_GlobalInvocationID);
    if (all(lessThan(at, imageSize(picture)))) imageStore(picture, at, imageLoad(picture, at) + add);
}
