#version 450
// to[i] = from[i] * FACTOR + add
layout(local_size_x = 16) in;
layout(constant_id = 0) const uint FACTOR = 3;
layout(push_constant) uniform Constants { uint add; };
layout(binding = 0) readonly buffer From { uint from[]; };
layout(binding = 1) buffer To { uint to[]; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i < to.length()) to[i] = from[i] * FACTOR + add;
}
