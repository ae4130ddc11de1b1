// The edges of an instance that is in view, at the level of detail that suits its size there.
// Include segment.glsl first.

#include "instance.glsl"

// An edge and its neighbours. One that its level does without has no length.
struct Edge {
    vec4 before, from, to, after;
};

// The edges of all meshes, each at all levels. A level has half the segments of the one before.
layout(set = 0, binding = 0, std430) readonly buffer Edges {
    Edge edges[];
};

const uint LEVELS = 4;
// The radii in pixels up to which 16, 8 and 4 segments stay within a quarter pixel of a circle.
const vec3 LEVEL_RADII = vec3(13.0, 3.3, 0.85);

// LEVELS if it is out of view.
uint level_of_detail(Instance instance, uint stroke) {
    mat4 frame = instance.frame;
    if (has(ARC)) frame[1] = vec4(0.0);
    vec4 center = frame[3];
    vec4 spread = (abs(frame[0]) + abs(frame[2])) * instance.radius
        + abs(frame[1]) * (instance.radius + abs(instance.extent));
    vec2 limit = view_bounds(stroke) * (center.w + spread.w);
    if (any(greaterThan(abs(center.xy) - spread.xy, limit))) return LEVELS;

    float nearest = center.w - spread.w;
    if (nearest <= 0.0) return 0;
    vec2 middle = center.xy / center.w;
    float longest = 0.0;
    for (int axis = 0; axis < 3; axis++) {
        vec2 pixels = (frame[axis].xy - middle * frame[axis].w) * viewport;
        longest = max(longest, dot(pixels, pixels));
    }
    float radius = 0.5 * sqrt(longest) * instance.radius / nearest;
    return uint(dot(step(vec3(radius), LEVEL_RADII), vec3(1.0)));
}

// Whether any of edge number `index` can be seen.
bool project_edge(Instance instance, uint index, uint stroke, out Segment segment) {
    segment = Segment(vec4(0.0), vec4(0.0), vec2(0.0), bvec2(false));
    uint level = level_of_detail(instance, stroke);
    if (level >= LEVELS) return false;
    Edge edge = edges[index * LEVELS + level];
    if (edge.from == edge.to) return false;
    vec4 a = to_clip(instance, edge.from), b = to_clip(instance, edge.to);
    vec4 before = to_clip(instance, edge.before), after = to_clip(instance, edge.after);
    return project(before, a, b, after, stroke, segment);
}
