#version 450
layout(local_size_x = 1) in;

layout(binding = 0) readonly buffer Before { uint before; };
layout(binding = 1) buffer After { uint after; };

void main() {
    after = before + 1;
}
