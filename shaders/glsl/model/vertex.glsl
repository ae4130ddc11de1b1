// The vertex shader of the mesh pass, with skinning if SKINNED is defined, and with morph targets and
// further texture coordinates if EXTRAS is.

#include "constants.glsl"
#include "transform.glsl"

// `Eye` in gfx/models/src/pass/draw.rs mirrors the block.
layout(set = 1, binding = 0) uniform Eye {
    mat4 to_clip;
    // A point, or with `w` of 0 the direction to an orthographic camera.
    vec4 eye;
};

layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec2 uv;
layout(location = 3) in vec4 tangent;
layout(location = 4) in vec4 color;

// `Instance` in gfx/models/src/pass/list.rs.
layout(location = 5) in mat3x4 rows;
layout(location = 8) in vec4 tint;
layout(location = 9) in vec2 finish;
// Where the instance's joints and its weights start in `matrices`.
layout(location = 10) in uvec2 first_matrices;

#if defined(SKINNED) || defined(EXTRAS)
layout(set = 1, binding = 1) readonly buffer Matrices { mat4 matrices[]; };
#endif
#ifdef SKINNED
layout(location = 11) in uvec4 joints;
layout(location = 12) in vec4 weights;
#include "skin.glsl"
#endif
#ifdef EXTRAS
#include "extras.glsl"
#endif

layout(location = 0) out vec2 out_uv;
layout(location = 1) out vec4 out_color;
layout(location = 2) out vec3 out_position;
layout(location = 3) out vec3 out_normal;
layout(location = 4) out vec4 out_tangent;
layout(location = 5) out vec3 out_to_eye;
layout(location = 6) flat out vec4 out_tint;
layout(location = 7) flat out vec2 out_finish;
layout(location = 8) out vec4 out_more_uvs[3];

void main() {
    mat4 to_world = mat4(transpose(rows));
#ifdef SKINNED
    to_world *= skin_matrix(joints + first_matrices.x, weights);
#endif
    out_position = position;
    out_normal = normal;
    out_tangent = tangent;
#ifdef EXTRAS
    uint vertex = gl_VertexIndex - material.first_vertex;
    morph(vertex, first_matrices.y, out_position, out_normal, out_tangent);
    for (uint pair = 0; pair < 3; pair++) {
        out_more_uvs[pair] = vec4(extra_uv(vertex, pair * 2), extra_uv(vertex, pair * 2 + 1));
    }
#else
    out_more_uvs = vec4[](vec4(0.0), vec4(0.0), vec4(0.0));
#endif
    transform(to_world, out_position, out_normal, out_tangent);
    out_to_eye = eye.xyz - out_position * eye.w;
    out_uv = uv;
    out_color = color;
    out_tint = tint;
    out_finish = finish;
    gl_Position = to_clip * vec4(out_position, 1.0);
    gl_Position.xy += material.shift * gl_Position.w;
    gl_PointSize = material.point_size;
}
