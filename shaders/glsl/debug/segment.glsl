// Takes a segment from clip space to the screen.

#include "../overlay.glsl"
#include "coverage.glsl"

struct Segment {
    // From and to, in pixels.
    vec4 ends;
    // The points before and after, on a curve. An end without a neighbour has itself.
    vec4 neighbours;
    vec2 depths;
    // Which ends were moved by clipping.
    bvec2 cut;
};

bool is_drawn(uint stroke) {
    return (stroke & 0x3ff) != 0 && !is_hidden(stroke);
}

vec4 stroke_ink(vec4 color, uint stroke) {
    return paint(color) * min(stroke_width(stroke), 1.0);
}

// The view, grown by all that a stroke can reach into it from, in device coordinates.
vec2 view_bounds(uint stroke) {
    return 1.0 + (2.0 * stroke_reach(stroke) + 1.0) / viewport;
}

bool is_inside(vec4 point, vec2 bounds) {
    return all(lessThanEqual(vec4(abs(point.xy), point.z, -point.z), vec4(bounds, 1, 0) * point.w));
}

// Keeps the part where the distance is positive, and notes in `cut` which end moved. The weighted
// sum stays exact when the other end is very far away, which `mix` would not.
bool clip(inout vec4 a, inout vec4 b, inout bvec2 cut, vec4 plane) {
    float da = dot(a, plane), db = dot(b, plane);
    if (da < 0.0 && db < 0.0) return false;
    if (da < 0.0 || db < 0.0) {
        vec4 crossing = a * (db / (db - da)) + b * (da / (da - db));
        if (da < 0.0) { a = crossing; cut.x = true; } else { b = crossing; cut.y = true; }
    }
    return true;
}

// Clipping at the sides too keeps all pixel positions small, and so exact.
bool clip_to_view(inout vec4 a, inout vec4 b, inout bvec2 cut, vec2 bounds) {
    if (is_inside(a, bounds) && is_inside(b, bounds)) return true;
    return is_finite(a) && is_finite(b)
        && clip(a, b, cut, vec4(0, 0, 1, 0)) && clip(a, b, cut, vec4(0, 0, -1, 1))
        && clip(a, b, cut, vec4(1, 0, 0, bounds.x)) && clip(a, b, cut, vec4(-1, 0, 0, bounds.x))
        && clip(a, b, cut, vec4(0, 1, 0, bounds.y)) && clip(a, b, cut, vec4(0, -1, 0, bounds.y));
}

// On a fine grid, so that two segments agree on a point that each has worked out for itself.
vec2 snapped_pixel(vec4 point) {
    return round(to_pixels(point) * 256.0) / 256.0;
}

// Whether any of it can be seen.
bool project(vec4 a, vec4 b, uint stroke, out Segment segment) {
    segment = Segment(vec4(0.0), vec4(0.0), vec2(0.0), bvec2(false));
    if (!clip_to_view(a, b, segment.cut, view_bounds(stroke)) || min(a.w, b.w) <= 0.0) return false;
    segment.ends = segment.neighbours = vec4(snapped_pixel(a), snapped_pixel(b));
    segment.depths = clamp(vec2(biased_z(a) / a.w, biased_z(b) / b.w), 0.0, 1.0);
    return is_finite(segment.ends);
}

// Where the segment from `joint` to `other` ends on the screen, or `own` if it is not drawn.
vec2 neighbour(vec4 joint, vec4 other, uint stroke, vec2 own) {
    bvec2 cut = bvec2(false);
    if (!clip_to_view(joint, other, cut, view_bounds(stroke)) || other.w <= 0.0) return own;
    vec2 pixel = snapped_pixel(other);
    return is_finite(pixel.xyxy) ? pixel : own;
}

// The same for a piece of a curve.
bool project(vec4 before, vec4 a, vec4 b, vec4 after, uint stroke, out Segment segment) {
    if (!project(a, b, stroke, segment)) return false;
    if (!segment.cut.x) segment.neighbours.xy = neighbour(a, before, stroke, segment.ends.xy);
    if (!segment.cut.y) segment.neighbours.zw = neighbour(b, after, stroke, segment.ends.zw);
    return true;
}
