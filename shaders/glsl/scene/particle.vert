#version 450

// Six vertices for each particle make a quad that faces the camera.

#include "view.glsl"

layout(set = 0, binding = 1) readonly buffer Clocks { vec2 clocks[]; };
layout(set = 0, binding = 2) readonly buffer Motion { vec2 motion[]; };

layout(push_constant) uniform Look {
    vec4 colors[3];
    vec3 sizes;
    float glow;
    float stretch;
};

layout(location = 0) out vec2 corner;
layout(location = 1) flat out vec4 tint;
// The distance from the eye, and that over which it fades into a surface.
layout(location = 2) flat out vec2 fade;

void main() {
    uint index = gl_VertexIndex / 6;
    uint vertex = gl_VertexIndex % 6;
    corner = vec2((0x32u >> vertex) & 1, (0x2cu >> vertex) & 1) * 2.0 - 1.0;
    float life = clocks[index].x / max(clocks[index].y, 1e-9);
    uint plane = motion.length() / 3;
    vec2 a = motion[index], b = motion[index + plane], c = motion[index + 2 * plane];
    vec3 position = vec3(a, b.x);

    vec3 weights = max(1.0 - abs(life * 2.0 - vec3(0.0, 1.0, 2.0)), 0.0);
    vec4 color = mat3x4(colors[0], colors[1], colors[2]) * weights;
    float radius = max(dot(sizes, weights) * 0.5, 0.0);

    // A quad smaller than a pixel would twinkle, so it is drawn larger and fainter.
    float w = (view.to_clip * vec4(position, 1.0)).w;
    float pixel = 2.0 * w * abs(view.clip_to_camera[1][1]) / view.size.y;
    float shown = max(radius, 1.2 * pixel);
    color.a = clamp(color.a, 0.0, 1.0) * radius * radius / (shown * shown);

    mat3x2 screen = transpose(mat2x3(view.camera_to_world[0].xyz, view.camera_to_world[1].xyz));
    vec2 streak = screen * vec3(b.y, c) * stretch * 0.5;
    vec2 along = length(streak) > 1e-6 ? normalize(streak) : vec2(1.0, 0.0);
    vec2 offset = (along * shown + streak) * corner.x + vec2(-along.y, along.x) * shown * corner.y;
    bool hidden = !(life < 1.0 && w > 0.0 && color.a > 0.0);
    gl_Position = hidden ? vec4(2.0, 2.0, 2.0, 1.0) : view.to_clip * vec4(position + offset * screen, 1.0);

    float reach = distance(position, eye());
    vec3 light = mix(ambient(vec3(0.0, 1.0, 0.0)) + view.sunlight * 0.15, vec3(1.0), glow);
    tint = vec4(max(color.rgb, 0.0) * light, 1.0 - glow) * color.a * exp(-view.haze * reach);
    fade = vec2(reach, shown);
}
