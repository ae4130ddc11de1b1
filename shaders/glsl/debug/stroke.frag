#version 450

// Coverage from the distance to the segment, which gives round caps and smooth edges.

layout(location = 0) in vec3 place;
layout(location = 1) flat in vec4 ink;
layout(location = 2) flat in vec3 body;
layout(location = 3) flat in vec2 dashes;

layout(location = 0) out vec4 result;

void main() {
    float beyond = place.x - clamp(place.x, body.x, body.y);
    float coverage = clamp(body.z + 0.5 - length(vec2(beyond, place.y)), 0.0, 1.0);
    if (dashes.x > 0.0) {
        float period = dashes.y;
        float from_middle = abs(mod(place.z + (period - dashes.x) * 0.5, period) - period * 0.5);
        coverage *= clamp(dashes.x * 0.5 + 0.5 - from_middle, 0.0, 1.0);
    }
    result = ink * coverage;
}
