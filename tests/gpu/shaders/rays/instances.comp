#version 460
// Instance `n` stands at (4n, 0, 0). One is left out, and the rest alternate.

layout(local_size_x = 1) in;

struct Instance {
    vec4 rows[3];
    uint custom_index_and_mask;
    uint hit_group_and_flags;
    uvec2 blas;
};

layout(binding = 0) writeonly buffer Instances { Instance instances[]; };
layout(push_constant) uniform Constants {
    uvec2 blases[2];
    float depth;
    uint left_out;
};

void main() {
    uint n = gl_GlobalInvocationID.x;
    vec4 rows[3] = {vec4(1, 0, 0, 4 * n), vec4(0, 1, 0, 0), vec4(0, 0, 1, depth)};
    instances[n] = Instance(rows, 0xff000000u, 0, n == left_out ? uvec2(0) : blases[n % 2]);
}
