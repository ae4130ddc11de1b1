#version 450
layout(push_constant) uniform Constants { vec4 tint; };
layout(location = 0) out vec4 first;
layout(location = 1) out vec4 second;

void main() {
    first = tint;
    second = tint.bgra;
}
