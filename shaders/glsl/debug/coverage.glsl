// How much of a pixel a stroke covers. Quads and tiles both ask here, so they give one picture.
// Pixels count from the middle of the viewport. `Stroke` in gfx/debug/src/record.rs describes the
// bits of `stroke`.

float stroke_width(uint stroke) {
    return float(stroke & 0x3ff) / 16.0;
}

// Nothing is covered this far from the segment. A line under one pixel is one wide, and fainter.
float stroke_reach(uint stroke) {
    return max(stroke_width(stroke), 1.0) * 0.5 + 0.5;
}

float distance_to(vec2 pixel, vec4 ends) {
    vec2 along = ends.zw - ends.xy, offset = pixel - ends.xy;
    float share = clamp(dot(offset, along) / max(dot(along, along), 1e-12), 0.0, 1.0);
    return length(offset - along * share);
}

// How much nearer `pixel` is to the segment from `joint` to `other` than to the joint, in squares.
// The two segments of a joint must get the same bits, so that exactly one of them wins.
float nearness(vec2 pixel, vec2 joint, vec2 other) {
    precise vec2 along = other - joint, offset = pixel - joint;
    precise float ahead = offset.x * along.x + offset.y * along.y;
    precise float square = along.x * along.x + along.y * along.y;
    precise float share = clamp(ahead / max(square, 1e-12), 0.0, 1.0);
    precise float gain = share * (2.0 * ahead - share * square);
    return gain;
}

// Where segments of a curve overlap, the nearest one draws the pixel, and the earlier one in a tie.
// That rounds each joint and covers it once. An end without a neighbour has itself.
bool is_nearest(vec2 pixel, vec4 ends, vec4 neighbours) {
    bool first = neighbours.xy == ends.xy;
    return (first || nearness(pixel, ends.xy, ends.zw) > nearness(pixel, ends.xy, neighbours.xy))
        && nearness(pixel, ends.zw, ends.xy) >= nearness(pixel, ends.zw, neighbours.zw);
}

float dash_coverage(vec2 pixel, vec4 ends, uint stroke) {
    if ((stroke & (0x7f << 10)) == 0) return 1.0;
    float dash = float((stroke >> 10) & 0x7f);
    float period = dash + float((stroke >> 17) & 0x7f);
    float size = distance(ends.xy, ends.zw);
    vec2 along = size > 1e-2 ? (ends.zw - ends.xy) / size : vec2(1.0, 0.0);
    // Begun afresh on each short piece, the dashes of a curve would run together. Measured on the
    // screen along the nearest of eight directions, they carry on from piece to piece.
    float place = size < 2.0 * period
        ? dot(pixel, normalize(round(along * 1.3066)))
        : dot(pixel - ends.xy, along);
    float from_middle = abs(mod(place + (period - dash) * 0.5, period) - period * 0.5);
    return clamp(dash * 0.5 + 0.5 - from_middle, 0.0, 1.0);
}

// The distance to the segment gives round caps and smooth edges.
float coverage(vec2 pixel, vec4 ends, bool joined, vec4 neighbours, uint stroke) {
    float covered = min(stroke_reach(stroke) - distance_to(pixel, ends), 1.0);
    if (covered <= 0.0 || (joined && !is_nearest(pixel, ends, neighbours))) return 0.0;
    return covered * dash_coverage(pixel, ends, stroke);
}
