#version 450
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
// A constant of 64 bits, and shared memory of any size.

layout(constant_id = 0) const uint64_t WIDE = 0ul;
layout(constant_id = 1) const int WORDS = 1;
layout(local_size_x = 1) in;
layout(binding = 0) writeonly buffer Output { uint64_t result; };

shared uint words[WORDS];

void main() {
    words[WORDS - 1] = 1;
    result = WIDE + words[WORDS - 1];
}
