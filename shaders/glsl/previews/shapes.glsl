// Signed distances in pixels: negative inside.

float box(vec2 p, vec4 rect, float radius) {
    vec2 beyond = max(rect.xy - p, p - rect.zw) + radius;
    return length(max(beyond, 0.0)) + min(max(beyond.x, beyond.y), 0.0) - radius;
}

// To a line with no width.
float segment(vec2 p, vec2 a, vec2 b) {
    vec2 along = b - a;
    return distance(p, a + along * clamp(dot(p - a, along) / dot(along, along), 0.0, 1.0));
}

// How much of a pixel at this distance a shape covers.
float cover(float distance) {
    return clamp(0.5 - distance, 0.0, 1.0);
}
