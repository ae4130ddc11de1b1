#version 450

// Linear blend skinning. `Vertex` and `Influence` in gfx/models/src/gpu/mesh.rs mirror the structs.

layout(local_size_x = 64) in;

// Scalars, since a vec3 would be padded.
struct Vertex {
    float px, py, pz;
    float nx, ny, nz;
    vec2 uv;
    vec4 tangent;
    vec4 color;
};

struct Influence {
    uvec4 joints;
    vec4 weights;
};

layout(binding = 0) readonly buffer Rest { Vertex rest[]; };
layout(binding = 1) readonly buffer Influences { Influence influences[]; };
layout(binding = 2) readonly buffer Matrices { mat4 matrices[]; };
layout(binding = 3) writeonly buffer Skinned { Vertex skinned[]; };

layout(push_constant) uniform Constants {
    uint count;
};

// Scales first, so that the squares neither overflow nor vanish.
vec3 direction(vec3 v) {
    float largest = max(abs(v.x), max(abs(v.y), abs(v.z)));
    return largest > 0.0 ? normalize(v / largest) : vec3(0.0);
}

void main() {
    uint index = gl_GlobalInvocationID.y * gl_NumWorkGroups.x * 64 + gl_GlobalInvocationID.x;
    if (index >= count) {
        return;
    }
    Influence influence = influences[index];
    mat4 blend = mat4(0.0);
    for (int slot = 0; slot < 4; slot++) {
        if (influence.weights[slot] > 0.0) {
            blend += matrices[influence.joints[slot]] * influence.weights[slot];
        }
    }
    mat3 m = mat3(blend);
    mat3 cofactors = mat3(cross(m[1], m[2]), cross(m[2], m[0]), cross(m[0], m[1]));
    float handedness = dot(m[0], cofactors[0]) < 0.0 ? -1.0 : 1.0;

    Vertex vertex = rest[index];
    vec3 p = (blend * vec4(vertex.px, vertex.py, vertex.pz, 1.0)).xyz;
    vec3 n = direction(cofactors * vec3(vertex.nx, vertex.ny, vertex.nz)) * handedness;
    vec4 tangent = vec4(direction(m * vertex.tangent.xyz), vertex.tangent.w * handedness);
    skinned[index] = Vertex(p.x, p.y, p.z, n.x, n.y, n.z, vertex.uv, tangent, vertex.color);
}
