#version 450
#extension GL_EXT_buffer_reference : require
// Doubles the words at an address.
layout(local_size_x = 1) in;
layout(buffer_reference) buffer Words { uint at[]; };
layout(push_constant) uniform Constants { Words words; };

void main() {
    words.at[gl_GlobalInvocationID.x] *= 2;
}
