#version 460

layout(set = 2, binding = 0) uniform Camera { mat4 view_projection; };
layout(set = 2, binding = 1) readonly buffer Places { vec4 places[]; };
layout(set = 2, binding = 2) readonly buffer Indices { uint indices[]; };
layout(location = 0) out vec2 uv;
layout(location = 1) flat out uint index;

void main() {
    uv = vec2(gl_VertexIndex % 2, gl_VertexIndex / 2);
    index = indices[gl_InstanceIndex];
    vec4 place = places[gl_InstanceIndex];
    gl_Position = view_projection * vec4(place.xy + (uv - 0.5) * vec2(1, -1) * place.zw, 0, 1);
}
