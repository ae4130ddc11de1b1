#version 450
// Counts its invocations. The workgroup's width is a specialization constant.
layout(local_size_x = 2, local_size_x_id = 7) in;
layout(binding = 0) buffer Count { uint count; };

void main() {
    atomicAdd(count, 1);
}
