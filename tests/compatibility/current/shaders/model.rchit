#version 460
#extension GL_EXT_ray_tracing : require
#extension GL_EXT_nonuniform_qualifier : require
#include "hit.glsl"

// `model::Vertex`, in floats, since a `vec3` would be padded.
struct Vertex {
    float position[3];
    float normal[3];
    float uv[2];
    float tangent[4];
    float color[4];
};

layout(set = 1, binding = 0) readonly buffer Vertices { Vertex at[]; } vertex_buffers[];
layout(set = 1, binding = 1) readonly buffer Indices { uint at[]; } index_buffers[];
layout(set = 1, binding = 2) uniform sampler2D textures[];
layout(shaderRecordEXT) buffer Surface {
    vec4 color;
    uint vertices;
    uint indices;
    uint first_index;
    uint texture;
} surface;
hitAttributeEXT vec2 weights;
layout(location = 0) rayPayloadInEXT Hit hit;

void main() {
    vec3 shares = vec3(1.0 - weights.x - weights.y, weights);
    vec3 normal = vec3(0.0);
    vec2 uv = vec2(0.0);
    for (int corner = 0; corner < 3; corner++) {
        uint place = surface.first_index + 3 * gl_PrimitiveID + corner;
        uint index = index_buffers[nonuniformEXT(surface.indices)].at[place];
        Vertex vertex = vertex_buffers[nonuniformEXT(surface.vertices)].at[index];
        normal += shares[corner] * vec3(vertex.normal[0], vertex.normal[1], vertex.normal[2]);
        uv += shares[corner] * vec2(vertex.uv[0], vertex.uv[1]);
    }
    vec3 color = surface.color.rgb;
    if (surface.texture != ~0u) {
        color *= textureLod(textures[nonuniformEXT(surface.texture)], uv, 0.0).rgb;
    }
    hit = Hit(color, gl_HitTEXT, normalize((normal * gl_WorldToObjectEXT).xyz));
}
