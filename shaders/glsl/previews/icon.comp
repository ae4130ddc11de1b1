#version 450
// Bakes a file type's icon. It works on sRGB values, as the drawing was made.

#extension GL_EXT_samplerless_texture_functions : require

#include "shapes.glsl"

layout(local_size_x = 8, local_size_y = 8) in;

layout(set = 0, binding = 0) uniform texture2D paper;
layout(set = 0, binding = 1, rgba8) uniform writeonly image2D icon;

// Parts of the drawing: left, top, right and bottom.
layout(push_constant) uniform Constants {
    vec4 label;
    vec4 backing;
    vec4 dog_ear;
    vec4 emblem;
    float hue;
    uint figure;
};

const uint LINES = 1, LANDSCAPE = 2, BOX = 3, WAVE = 4, FOLDER = 5;
const vec3 INK = vec3(36.0 / 255.0);
const vec3 LUMINANCE = vec3(0.2126, 0.7152, 0.0722);

// The hue at a given luminance, so that a label reads as well on yellow as on blue.
vec3 shade(float luminance, float saturation) {
    vec3 pure = clamp(abs(mod(hue / 60.0 + vec3(0.0, 4.0, 2.0), 6.0) - 3.0) - 1.0, 0.0, 1.0);
    vec3 light = pow(mix(vec3(1.0), pure, saturation), vec3(2.2));
    float own = dot(light, LUMINANCE);
    light = own > luminance ? light * luminance / own
                            : mix(light, vec3(1.0), (luminance - own) / (1.0 - own));
    return pow(light, vec3(1.0 / 2.2));
}

void paint(inout vec3 color, vec3 with, float distance) {
    color = mix(color, with, cover(distance));
}

// An emblem is drawn round the origin, in an area of 248 by 192.

void lines(inout vec3 color, vec2 p, vec3 pale, vec3 deep) {
    const float ends[] = float[](30.0, 112.0, 112.0, 64.0);
    for (int i = 0; i < 4; i++) {
        float y = -76.0 + 48.0 * i;
        paint(color, i == 0 ? deep : pale, segment(p, vec2(-112.0, y), vec2(ends[i], y)) - 12.0);
    }
}

float mountain(vec2 p, vec2 peak) {
    return (length(vec2(p.x - peak.x, 7.0)) * 1.25 - (p.y - peak.y)) / 1.6;
}

void landscape(inout vec3 color, vec2 p, vec3 pale, vec3 deep) {
    float frame = box(p, vec4(-124.0, -96.0, 124.0, 92.0), 16.0);
    paint(color, pale, distance(p, vec2(-88.0, -70.0)) - 27.0);
    paint(color, pale, max(frame, mountain(p, vec2(42.0, -62.0))));
    paint(color, deep, max(frame, mountain(p, vec2(-40.0, -22.0))));
}

void wireframe(inout vec3 color, vec2 p, vec3 pale, vec3 deep) {
    // The top corners, starting with the one at the back.
    const vec2 top[] = vec2[](vec2(16, -98), vec2(98, -64), vec2(-16, -30), vec2(-98, -64));
    const vec2 down = vec2(0.0, 120.0);
    float seen = 1e3, hidden = 1e3;
    for (int i = 0; i < 4; i++) {
        vec2 a = top[i], b = top[(i + 1) % 4];
        float upright = segment(p, a, a + down), bottom = segment(p, a + down, b + down);
        hidden = min(hidden, min(upright, bottom));
        seen = min(seen, segment(p, a, b));
        seen = min(seen, min(i == 0 ? 1e3 : upright, i == 0 || i == 3 ? 1e3 : bottom));
    }
    paint(color, mix(color, pale, 0.7), hidden - 4.5);
    paint(color, deep, seen - 7.5);
}

void wave(inout vec3 color, vec2 p, vec3 pale, vec3 deep) {
    const float heights[] = float[](12.0, 46.0, 84.0, 36.0, 62.0, 30.0, 8.0);
    for (int i = 0; i < 7; i++) {
        vec2 end = vec2(37.0 * (i - 3), heights[i]);
        paint(color, i % 2 == 0 ? deep : pale, segment(p, end, end * vec2(1, -1)) - 11.0);
    }
}

vec4 sheet(vec2 p) {
    vec3 pale = shade(0.42, 0.6), deep = shade(0.19, 0.82);
    vec3 color = shade(0.88, 0.12);
    vec2 room = emblem.zw - emblem.xy;
    vec2 within = (p - emblem.xy - room / 2.0) / min(room.x / 248.0, room.y / 192.0);
    switch (figure) {
        case LINES: lines(color, within, pale, deep); break;
        case LANDSCAPE: landscape(color, within, pale, deep); break;
        case BOX: wireframe(color, within, pale, deep); break;
        case WAVE: wave(color, within, pale, deep); break;
    }
    paint(color, pale, box(p, dog_ear, 0.0));
    paint(color, deep, box(p, backing, 0.0));

    // Multiplying keeps the drawing's shading, and what is as dark as ink stays as it is.
    vec4 drawn = texelFetch(paper, ivec2(p), 0);
    return vec4(drawn.rgb * mix(vec3(1.0), color, smoothstep(0.2, 0.5, drawn.g)), drawn.a);
}

// Fills a shape, inside a line of ink as wide as the drawing's.
void outlined(inout vec4 color, vec3 fill, float distance) {
    paint(color.rgb, INK, distance - 4.0);
    paint(color.rgb, fill, distance + 4.0);
    color.a = max(color.a, cover(distance - 4.0));
}

vec4 folder(vec2 p) {
    float tab = max(box(p, vec4(28, 68, 300, 200), 24.0), (p.x - p.y - 116.0) * 0.7071);
    float back = min(tab, box(p, vec4(28, 116, 484, 452), 24.0));
    vec4 color = vec4(INK, 0.0);
    outlined(color, shade(0.33, 0.85), back);
    outlined(color, shade(0.92, 0.06), box(p, vec4(68, 148, 444, 400), 12.0));
    outlined(color, shade(mix(0.68, 0.5, (p.y - 188.0) / 264.0), 0.68),
             box(p, vec4(28, 188, 484, 452), 24.0));
    return color;
}

void main() {
    vec2 p = vec2(gl_GlobalInvocationID.xy) + 0.5;
    // Where it is transparent it has the colour of the outline, so filtering leaves no fringe.
    imageStore(icon, ivec2(p), figure == FOLDER ? folder(p) : sheet(p));
}
