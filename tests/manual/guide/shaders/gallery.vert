#version 460
layout(location = 0) in uint index;
layout(push_constant) uniform Constants { mat4 view_projection; };
layout(location = 0) out vec2 uv;
layout(location = 1) flat out uint out_index;

// Rows of six pictures, on a wall behind the cubes.
void main() {
    uv = vec2(gl_VertexIndex % 2, gl_VertexIndex / 2);
    vec2 corner = vec2(gl_InstanceIndex % 6 - 3, gl_InstanceIndex / 6) * 1.6 + vec2(0.0, 1.4);
    gl_Position = view_projection * vec4(corner + vec2(1.5, -1.5) * uv, -5.0, 1.0);
    out_index = index;
}
