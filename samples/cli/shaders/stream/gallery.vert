#version 450

// Each instance is one place on the wall: 6 vertices of wall, then 6 of the picture in front of it.

#include "gallery.glsl"

const float TAU = 6.2831853;
const float ROW_HEIGHT = 1.2;
const float WALL_HEIGHT = 1.7;
const vec2 CORNERS[6] = {{0, 0}, {0, 1}, {1, 0}, {1, 0}, {0, 1}, {1, 1}};

layout(location = 0) out vec2 uv;
// From the middle of the picture.
layout(location = 1) out vec2 offset;
layout(location = 2) flat out vec2 half_size;
layout(location = 3) flat out uint index;
layout(location = 4) flat out uint is_picture;

void main() {
    index = uint(gl_InstanceIndex) % uint(gallery.pictures);
    is_picture = uint(gl_VertexIndex / 6);
    uv = CORNERS[gl_VertexIndex % 6];
    vec2 size = streamed_texture(index).size;
    half_size = 0.5 * size / max(size.x, size.y);

    float up = gl_InstanceIndex % 2 == 0 ? 1.0 : -1.0;
    float middle = up * ROW_HEIGHT / 2.0;
    vec2 on_wall = vec2((uv.x - 0.5) * gallery.wall_width, up * uv.y * WALL_HEIGHT - middle);
    offset = is_picture != 0 ? (uv * 2.0 - 1.0) * vec2(1.0, -1.0) * half_size : on_wall;

    float angle = float(gl_InstanceIndex / 2) / gallery.columns * TAU;
    vec3 outward = vec3(sin(angle), 0.0, -cos(angle));
    vec3 right = vec3(cos(angle), 0.0, sin(angle));
    vec3 position = outward * gallery.radius + right * offset.x + vec3(0.0, middle + offset.y, 0.0);
    gl_Position = gallery.view_projection * vec4(position, 1.0);
}
