#version 460
layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec2 uv;
layout(location = 3) in vec4 place;
layout(push_constant) uniform Constants { mat4 view_projection; };
layout(location = 0) out vec2 out_uv;
layout(location = 1) out float light;

void main() {
    gl_Position = view_projection * vec4(place.xyz + place.w * position, 1.0);
    out_uv = uv;
    light = 0.6 + 0.4 * dot(normal, normalize(vec3(1, 3, 2)));
}
