#version 450

// Skins into a buffer. `Vertex` and `Influence` in gfx/models/src/gpu/mesh.rs mirror the structs.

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

#include "skin.glsl"
#include "transform.glsl"

void main() {
    uint index = gl_GlobalInvocationID.y * gl_NumWorkGroups.x * 64 + gl_GlobalInvocationID.x;
    if (index >= count) {
        return;
    }
    Vertex vertex = rest[index];
    vec3 p = vec3(vertex.px, vertex.py, vertex.pz);
    vec3 n = vec3(vertex.nx, vertex.ny, vertex.nz);
    vec4 tangent = vertex.tangent;
    transform(skin_matrix(influences[index].joints, influences[index].weights), p, n, tangent);
    skinned[index] = Vertex(p.x, p.y, p.z, n.x, n.y, n.z, vertex.uv, tangent, vertex.color);
}
