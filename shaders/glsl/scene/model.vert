#version 450

#include "view.glsl"

layout(constant_id = 0) const bool SHADOW = false;

layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec2 uv;
layout(location = 3) in vec4 tangent;
layout(location = 4) in vec4 color;

// For each instance: the rows of its matrix, its tint, and its metalness and roughness, which are
// negative where the material's own apply.
layout(location = 5) in vec4 row_x;
layout(location = 6) in vec4 row_y;
layout(location = 7) in vec4 row_z;
layout(location = 8) in vec4 tint;
layout(location = 9) in vec2 finish;

layout(location = 0) out vec2 out_uv;
layout(location = 1) out vec4 out_color;
layout(location = 2) out vec3 out_position;
layout(location = 3) out vec3 out_normal;
layout(location = 4) flat out vec4 out_tint;
layout(location = 5) flat out vec2 out_finish;
layout(location = 6) out vec4 out_tangent;

void main() {
    mat4x3 to_world = transpose(mat3x4(row_x, row_y, row_z));
    vec3 x = to_world[0], y = to_world[1], z = to_world[2];
    // Cofactors turn normals rightly under uneven scales, and turn them over in a mirror.
    vec3 turned = mat3(cross(y, z), cross(z, x), cross(x, y)) * normal;
    float hand = dot(x, cross(y, z)) < 0.0 ? -1.0 : 1.0;
    out_normal = turned * hand / max(length(turned), 1e-18);
    out_tangent = vec4(mat3(x, y, z) * tangent.xyz, tangent.w * hand);
    out_position = to_world * vec4(position, 1.0);
    out_uv = uv;
    out_color = color;
    out_tint = tint;
    out_finish = finish;
    gl_Position = (SHADOW ? view.to_shadow : view.to_clip) * vec4(out_position, 1.0);
}
