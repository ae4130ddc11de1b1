#version 450

// From the HDR picture to the display: exposure, a film curve, smoothed edges and dither.

#include "random.glsl"

layout(set = 0, binding = 0) uniform sampler2D hdr;

layout(push_constant) uniform Constants {
    float exposure;
    uint linear_target;
};

layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;

// Narkowicz's fit of the ACES curve, after a little cross-talk that lets bright colours go white.
vec3 tone(vec2 at) {
    vec3 x = clamp(textureLod(hdr, at, 0.0).rgb * exposure, 0.0, 1e4);
    x = mix(x, vec3(dot(x, vec3(1.0 / 3.0))), 0.06);
    return min(x * (2.51 * x + 0.03) / (x * (2.43 * x + 0.59) + 0.14), 1.0);
}

float brightness(vec3 rgb) {
    return sqrt(dot(rgb, vec3(0.3, 0.6, 0.1)));
}

// Blurs along an edge, which it finds from the pixel's four corners.
vec3 smoothed() {
    vec2 texel = 1.0 / vec2(textureSize(hdr, 0));
    vec3 middle = tone(uv);
    vec4 corners = vec4(
        brightness(tone(uv + texel * vec2(-0.5, -0.5))),
        brightness(tone(uv + texel * vec2(0.5, -0.5))),
        brightness(tone(uv + texel * vec2(-0.5, 0.5))),
        brightness(tone(uv + texel * vec2(0.5, 0.5))));
    float low = min(min(min(corners.x, corners.y), min(corners.z, corners.w)), brightness(middle));
    float high = max(max(max(corners.x, corners.y), max(corners.z, corners.w)), brightness(middle));
    vec2 along = vec2(dot(corners, vec4(-1, -1, 1, 1)), dot(corners, vec4(1, -1, 1, -1)));
    if (high - low < 0.04 || length(along) < 0.01) {
        return middle;
    }
    along = normalize(along);
    vec2 near = along * 0.5 * texel;
    vec2 far = along * min(0.5 / (min(abs(along.x), abs(along.y)) + 1e-3), 2.5) * texel;
    vec3 narrow = (tone(uv - near) + tone(uv + near)) * 0.5;
    vec3 wide = narrow * 0.5 + (tone(uv - far) + tone(uv + far)) * 0.25;
    return brightness(wide) < low || brightness(wide) > high ? narrow : wide;
}

void main() {
    vec3 root = max(sqrt(smoothed()) + (dither(gl_FragCoord.xy) - 0.5) / 255.0, 0.0);
    vec3 rgb = root * root;
    if (linear_target == 0) {
        rgb = mix(1.055 * pow(rgb, vec3(1.0 / 2.4)) - 0.055, rgb * 12.92, lessThan(rgb, vec3(0.0031308)));
    }
    color = vec4(rgb, 1.0);
}
