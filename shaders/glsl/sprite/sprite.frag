#version 450
#include "sprite.glsl"

layout(set = 0, binding = 0) uniform sampler2D image;

layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;

void main() {
    vec2 pixel = vec2(dFdx(uv.x), dFdy(uv.y));
    color = vec4(0.0);
    for (uint i = 0; i < taps * taps; i++) {
        vec2 offset = (vec2(i % taps, i / taps) + 0.5) / float(taps) - 0.5;
        vec4 texel = texture(image, uv + offset * pixel) * tint;
        color += vec4(texel.rgb, 1.0) * texel.a;
    }
    color /= float(taps * taps);

    if ((flags & CHECKERBOARD) != 0) {
        uvec2 square = uvec2(abs((uv - region.xy) / pixel)) / 8;
        float grey = ((square.x ^ square.y) & 1) == 0 ? 0.045 : 0.075;
        color += vec4(vec3(grey), 1.0) * (1.0 - color.a);
    }
    if ((flags & ENCODE_SRGB) != 0 && color.a > 0.0) {
        vec3 light = max(color.rgb / color.a, 0.0);
        vec3 curve = 1.055 * pow(light, vec3(1.0 / 2.4)) - 0.055;
        color.rgb = mix(curve, light * 12.92, lessThanEqual(light, vec3(0.0031308))) * color.a;
    }
}
