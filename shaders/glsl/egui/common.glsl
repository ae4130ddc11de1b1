// What the egui shaders share. egui's colours are sRGB-encoded, and premultiplied after encoding.

const uint LINEAR_TARGET = 1;
const uint LINEAR_IMAGE = 2;
const uint STRAIGHT_ALPHA = 4;
const uint NEAREST = 8;
const uint MARK_NON_FINITE = 16;

layout(push_constant) uniform Constants {
    // The size of the target in points.
    vec2 screen;
    uint flags;
    // One bit for each channel to show, red first.
    uint channels;
    // Of a volume.
    int slice;
    // The value that is shown as 0, and the factor that brings the other end of the range to 1.
    float black;
    float scale;
    float gain;
};

bool has(uint flag) {
    return (flags & flag) != 0;
}

vec3 to_linear(vec3 c) {
    return mix(c / 12.92, pow((c + 0.055) / 1.055, vec3(2.4)), greaterThan(c, vec3(0.04045)));
}

vec3 to_srgb(vec3 c) {
    return mix(c * 12.92, 1.055 * pow(c, vec3(1.0 / 2.4)) - 0.055, greaterThan(c, vec3(0.0031308)));
}

// One of egui's colours as the target stores it.
vec4 for_target(vec4 color) {
    if (has(LINEAR_TARGET)) {
        // Additive colours are brighter than their alpha.
        float cover = max(max(color.r, color.g), max(color.b, color.a));
        color.rgb = to_linear(color.rgb / max(cover, 1e-6)) * cover;
    }
    return color;
}
