#version 450

layout(location = 0) in vec2 point;
// Half its width, half its height and the radius of its corners.
layout(location = 1) flat in vec3 box;
layout(location = 2) flat in vec4 ink;

layout(location = 0) out vec4 result;

void main() {
    vec2 beyond = abs(point) - box.xy + box.z;
    float outside = length(max(beyond, 0.0)) + min(max(beyond.x, beyond.y), 0.0) - box.z;
    result = ink * clamp(0.5 - outside, 0.0, 1.0);
}
