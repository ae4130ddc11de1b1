#version 460
// Instance `n` stands at (4n, 0, 0). Every third is hidden, and the rest alternate.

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
    // Whether a hidden one is inactive, or only has no mask.
    bool deactivates;
};

void main() {
    uint n = gl_GlobalInvocationID.x;
    vec4 rows[3] = {vec4(1, 0, 0, 4 * n), vec4(0, 1, 0, 0), vec4(0, 0, 1, depth)};
    bool hidden = n % 3 == 2;
    uint mask = hidden && !deactivates ? 0 : 0xff000000u;
    instances[n] = Instance(rows, mask, 0, hidden && deactivates ? uvec2(0) : blases[n % 2]);
}
