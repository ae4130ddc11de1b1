#version 450
// Expressions of specialization constants, in all the places where they decide a size.

layout(constant_id = 0) const bool FLAG = true;
layout(constant_id = 1) const int MODE = 1;
layout(constant_id = 2) const int COUNT = 1;
layout(local_size_x = 2, local_size_x_id = 3) in;

const int WEIGHTS = MODE > 3 ? 16 : 4;
const uvec2 TURNED = gl_WorkGroupSize.yx;

layout(push_constant) uniform Constants { uint weights[WEIGHTS]; };
layout(binding = 0) writeonly buffer Output { uint result[]; };
layout(binding = 1) readonly buffer Term { uint value; } terms[COUNT * 2 - 1];
layout(binding = 2) uniform Lanes { uvec4 lanes[TURNED.y]; };

shared uint tile[gl_WorkGroupSize.x];

void main() {
    uint me = gl_LocalInvocationIndex;
    tile[me] = lanes[me].x;
    barrier();
    if (me == 0) {
        result[0] = 0;
        if (!FLAG) {
            result[0] = 1;
        }
        result[1] = weights[WEIGHTS - 1];
        result[2] = terms[COUNT * 2 - 2].value;
        result[3] = tile[gl_WorkGroupSize.x - 1];
    }
}
