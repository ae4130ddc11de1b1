#version 450
// Uses bindings 0, 2 and 3 of a set that others share, with run-time offsets if the layout says so.

layout(local_size_x = 1) in;
layout(binding = 0) uniform View { uvec4 view; };
layout(binding = 2) buffer Output { uint sum; };
layout(binding = 3) uniform usampler2D table;

void main() {
    sum += view.w + texelFetch(table, ivec2(0), 0).x;
}
