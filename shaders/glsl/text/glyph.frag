#version 450

// Coverage from the signed distance to the glyph's outline.

#include "font.glsl"

layout(location = 0) in vec2 point;
layout(location = 1) flat in uvec2 curves;
layout(location = 2) flat in vec4 ink;
layout(location = 3) flat in vec4 halo_ink;
layout(location = 4) flat in vec2 size_and_halo;

layout(location = 0) out vec4 result;

void main() {
    float nearest = 1e9;
    int winding = 0;
    for (uint i = curves.x; i < curves.y; i++) {
        uvec4 curve = font[i];
        vec2 start = unpack_point(curve.x), control = unpack_point(curve.y);
        vec2 end = unpack_point(curve.z);
        // Seen from the pixel, the curve is (a t + 2 b) t + c.
        vec2 b = control - start, a = end - control - b, c = start - point;

        // A font's curves are shallow, so two steps from the chord find the nearest point.
        vec2 chord = end - start;
        float t = clamp(-dot(c, chord) / max(dot(chord, chord), 1e-12), 0.0, 1.0);
        for (int n = 0; n < 2; n++) {
            vec2 at = (a * t + 2.0 * b) * t + c, slope = 2.0 * (a * t + b);
            t = clamp(t - dot(at, slope) / max(dot(slope, slope), 1e-12), 0.0, 1.0);
        }
        vec2 at = (a * t + 2.0 * b) * t + c;
        nearest = min(nearest, dot(at, at));

        // Does a ray to the right cross the curve?
        if ((start.y > point.y) != (end.y > point.y)) {
            float root = abs(b.y) + sqrt(max(b.y * b.y - a.y * c.y, 0.0));
            t = min(abs(c.y) / max(root, 1e-12), 1.0);
            if ((a.x * t + 2.0 * b.x) * t + c.x > 0.0) winding += chord.y > 0.0 ? 1 : -1;
        }
    }
    float inside = sqrt(nearest) * (winding != 0 ? size_and_halo.x : -size_and_halo.x);
    float coverage = clamp(inside + 0.5, 0.0, 1.0);
    float rim = clamp(inside + size_and_halo.y + 0.5, 0.0, 1.0);
    result = ink * coverage + halo_ink * (rim - coverage);
}
