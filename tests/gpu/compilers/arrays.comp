#version 450
#extension GL_EXT_nonuniform_qualifier : require
// A run-time array that shares its set, which no table can serve.

layout(local_size_x = 1) in;
layout(set = 1, binding = 0) buffer Output { uint word; };
layout(set = 1, binding = 3) uniform Term { uint value; } terms[];

void main() {
    word = terms[word].value;
}
