// What debug shapes and text share. `Constants` in gfx/core/src/painting.rs mirrors the block.

layout(push_constant) uniform Constants {
    mat4 view_projection;
    uvec4 hidden_channels[2];
    vec2 viewport;
    float opacity;
    // Positive for reversed depth, negative for normal.
    float depth_bias;
    uint flags;
};

const uint LINEAR_TARGET = 1;
const uint ARC = 2;
const uint CLOSED = 4;

// All vertices of a skipped shape go here, outside the view.
const vec4 NOWHERE = vec4(2.0, 2.0, 2.0, 1.0);

bool has(uint flag) {
    return (flags & flag) != 0;
}

// The channel is the top byte of `word`.
bool is_hidden(uint word) {
    uvec4 words = word >> 31 == 0 ? hidden_channels[0] : hidden_channels[1];
    return ((words[(word >> 29) & 3] >> ((word >> 24) & 31)) & 1) != 0;
}

// Looks at the bits, since a driver may assume that isnan() is never true.
bool is_finite(vec4 v) {
    return all(lessThan(floatBitsToUint(v) & 0x7fffffff, uvec4(0x7f800000)));
}

// From an sRGB colour to what the target stores, with premultiplied alpha.
vec4 paint(vec4 color) {
    vec3 rgb = color.rgb;
    if (has(LINEAR_TARGET)) {
        vec3 curve = pow((rgb + 0.055) / 1.055, vec3(2.4));
        rgb = mix(curve, rgb / 12.92, lessThanEqual(rgb, vec3(0.04045)));
    }
    return vec4(rgb, 1.0) * color.a * opacity;
}

// The depth of a clip position, a little nearer so that a shape wins over the surface it lies on.
float biased_z(vec4 clip) {
    return clip.z + depth_bias * (depth_bias > 0.0 ? clip.z : clip.w - clip.z);
}

// Pixels count from the middle of the viewport.
vec2 to_pixels(vec4 clip) {
    return clip.xy / clip.w * viewport * 0.5;
}

vec4 from_pixels(vec2 pixel, vec4 clip) {
    return vec4(pixel * 2.0 / viewport, clamp(biased_z(clip) / clip.w, 0.0, 1.0), 1.0);
}
