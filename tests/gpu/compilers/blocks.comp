#version 450
// Blocks whose end is easy to get wrong. blocks.hlsl and blocks.wgsl compute the same.

layout(local_size_x = 1) in;

layout(push_constant) uniform Constants {
    layout(offset = 16, MAJOR) mat4x3 transform;
    layout(offset = 0) float scale;
};
layout(binding = 0) uniform Input {
    layout(offset = 16) float bias;
    layout(offset = 0) vec4 point;
};
layout(binding = 1) uniform sampler2D unused;
layout(binding = 2) writeonly buffer Output { float result[]; };

void main() {
    vec3 moved = transform * point * scale + bias;
    for (int axis = 0; axis < 3; axis++) {
        result[axis] = moved[axis];
    }
}
