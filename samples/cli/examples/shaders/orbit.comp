#version 450
// Places points on a ring that grows with time.
layout(local_size_x = 64) in;
layout(push_constant) uniform Constants { float time; };
layout(binding = 0) writeonly buffer Points { vec2 points[]; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    float turn = radians(360) * i / points.length();
    if (i < points.length()) points[i] = time * vec2(cos(turn), sin(turn));
}
