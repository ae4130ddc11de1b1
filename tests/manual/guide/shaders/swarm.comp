#version 460
layout(local_size_x = 64) in;
layout(set = 0, binding = 0) writeonly buffer Places { vec4 places[]; };
layout(push_constant) uniform Constants { float seconds; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i >= places.length()) return;
    float radius = 2.2 + 1.8 * i / places.length();
    float angle = 2.4 * i + seconds / radius;
    places[i] = vec4(radius * cos(angle), 0.2 * sin(3.0 * angle) - 0.7, radius * sin(angle), 0.07);
}
