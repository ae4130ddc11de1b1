// Turns a segment into a quad on the screen, for stroke.frag.

#include "segment.glsl"

layout(constant_id = 0) const bool NATIVE = false;
layout(constant_id = 1) const bool JOINED = false;
// How far a quad goes beyond the pixel centres that it must cover.
layout(constant_id = 2) const float MARGIN = 0.0;

// From the top left corner.
layout(location = 0) out vec2 place;
layout(location = 1) flat out vec4 ink;
layout(location = 2) flat out vec4 ends;
layout(location = 3) flat out vec4 neighbours;
layout(location = 4) flat out uint style;

void skip() {
    gl_Position = NOWHERE;
    place = vec2(0.0);
    ink = ends = neighbours = vec4(0.0);
    style = 0;
}

// How far past an end a segment may draw, as a share of its reach. The outside of a turn belongs to
// the earlier segment.
float cap_share(bool at_end, vec2 outward, vec2 onward) {
    if (!JOINED || onward == vec2(0.0)) return 1.0;
    if (!at_end) return 0.0;
    if (dot(outward, onward) <= 0.0) return 1.0;
    return abs(outward.x * onward.y - outward.y * onward.x) * inversesqrt(dot(onward, onward));
}

// Bit 0 of `corner` chooses the end, and bit 1 the side.
void emit(Segment segment, vec4 color, uint stroke, int corner) {
    bool at_end = (corner & 1) != 0;
    vec2 pixel = at_end ? segment.ends.zw : segment.ends.xy;
    if (!NATIVE) {
        vec2 along = segment.ends.zw - segment.ends.xy;
        along = along == vec2(0.0) ? vec2(1.0, 0.0) : normalize(along);
        vec2 outward = at_end ? along : -along;
        vec2 onward = (at_end ? segment.neighbours.zw : segment.neighbours.xy) - pixel;
        float reach = stroke_reach(stroke);
        float side = (corner & 2) != 0 ? reach + MARGIN : -reach - MARGIN;
        float past = reach * cap_share(at_end, outward, onward) + MARGIN;
        pixel += vec2(-along.y, along.x) * side + outward * past;
    }
    place = pixel + viewport * 0.5;
    ink = NATIVE ? paint(color) : stroke_ink(color, stroke);
    ends = segment.ends;
    neighbours = segment.neighbours;
    style = stroke;
    gl_Position = vec4(pixel * 2.0 / viewport, at_end ? segment.depths.y : segment.depths.x, 1.0);
}
