// Turns a segment in clip space into a quad on the screen. `Stroke` in gfx/debug/src/record.rs
// describes the bits of `stroke`.

#include "../overlay.glsl"

// Pixels along the segment, across it, and along its pattern of dashes.
layout(location = 0) out vec3 place;
layout(location = 1) flat out vec4 ink;
// Where the round caps have their centres, and the radius.
layout(location = 2) flat out vec3 body;
// A dash's length, and the period.
layout(location = 3) flat out vec2 dashes;

// A cap this far away is never reached.
const float NO_CAP = 1e9;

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

// The direction in which the curve goes on from `end` to `neighbour`, if the two segments can share
// a mitre. Both come to the same answer, so they neither overlap nor leave a gap. Otherwise zero.
vec2 joint(vec4 end, vec4 neighbour, vec2 outward) {
    if (neighbour.w <= 0.0) return vec2(0.0);
    vec2 onward = to_pixels(neighbour) - to_pixels(end);
    float size = length(onward);
    return size > 1e-2 && dot(onward, outward) > 0.5 * size ? onward / size : vec2(0.0);
}

// Bit 0 of `corner` chooses the end, and bit 1 the side. `before` and `after` are the next points
// of a curve, or zero.
void emit(vec4 before, vec4 a, vec4 b, vec4 after, vec4 color, uint stroke, int corner) {
    gl_Position = NOWHERE;
    place = body = vec3(0.0);
    ink = vec4(0.0);
    dashes = vec2(0.0);
    float width = float(stroke & 0x3ff) / 16.0;
    if (width == 0.0 || is_hidden(stroke) || !is_finite(a) || !is_finite(b)) return;

    // Clipping at the sides too keeps all pixel positions small, and so exact.
    float radius = max(width, 1.0) * 0.5;
    float reach = radius + 1.0;
    vec2 bounds = 1.0 + 2.0 * reach / viewport;
    bvec2 cut = bvec2(false);
    bool visible = clip(a, b, cut, vec4(0, 0, 1, 0)) && clip(a, b, cut, vec4(0, 0, -1, 1))
        && clip(a, b, cut, vec4(1, 0, 0, bounds.x)) && clip(a, b, cut, vec4(-1, 0, 0, bounds.x))
        && clip(a, b, cut, vec4(0, 1, 0, bounds.y)) && clip(a, b, cut, vec4(0, -1, 0, bounds.y));
    if (!visible || min(a.w, b.w) <= 0.0) return;
    vec2 from = to_pixels(a), to = to_pixels(b);
    if (!is_finite(vec4(from, to))) return;

    bool at_end = (corner & 1) != 0;
    float size = distance(from, to);
    vec2 along = size > 1e-2 ? (to - from) / size : vec2(1.0, 0.0);
    vec2 across = vec2(-along.y, along.x);
    vec2 pixel = at_end ? to : from;
    body = vec3(-NO_CAP, NO_CAP, NO_CAP);
    if (!has(NATIVE_LINES)) {
        vec2 back = cut.x || size <= 1e-2 ? vec2(0.0) : -joint(a, before, -along);
        vec2 forth = cut.y || size <= 1e-2 ? vec2(0.0) : joint(b, after, along);
        body = vec3(back == vec2(0.0) ? 0.0 : -NO_CAP, forth == vec2(0.0) ? size : NO_CAP, radius);
        vec2 other = at_end ? forth : back;
        float side = (corner & 2) != 0 ? reach : -reach;
        pixel += other == vec2(0.0)
            ? across * side + along * (at_end ? reach : -reach)
            : (across + vec2(-other.y, other.x)) * (side / (1.0 + dot(along, other)));
    }

    float dash = float((stroke >> 10) & 0x7f);
    dashes = vec2(dash, dash + float((stroke >> 17) & 0x7f));
    place = vec3(dot(pixel - from, along), dot(pixel - from, across), dot(pixel - from, along));
    if (dash > 0.0 && size < 2.0 * dashes.y) {
        // Begun afresh on each short piece, the dashes of a curve would run together. Measured on
        // the screen along the nearest of eight directions, they carry on from piece to piece.
        place.z = dot(pixel, normalize(round(along * 1.3066)));
    }
    ink = paint(color) * (has(NATIVE_LINES) ? 1.0 : min(width, 1.0));
    gl_Position = from_pixels(pixel, at_end ? b : a);
}
