#version 460
// From light to the display: bloom, a curve that never clips, and smoother edges.

#include "scene/random.glsl"

layout(binding = 0) uniform sampler2D hdr;
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;

// The result is about as the eye sees it: the square root of what the target is given.
vec3 tone(vec2 offset, vec3 bloom) {
    vec3 light = mix(textureLod(hdr, uv + offset / textureSize(hdr, 0), 0.0).rgb, bloom, 0.12);
    light = mix(light, vec3(dot(light, vec3(1.0 / 3.0))), 0.04);
    return sqrt(1.0 - exp(-1.9 * pow(light + 1e-6, vec3(1.2))));
}

void main() {
    vec3 bloom = textureLod(hdr, uv, 1.0).rgb;
    // Where the brightness has a slope, blur at a right angle to it.
    vec2 slope = vec2(0.0);
    for (int i = 0; i < 4; i++) {
        vec2 corner = vec2(i & 1, i >> 1) - 0.5;
        slope += corner * dot(tone(corner, bloom), vec3(0.3, 0.6, 0.1));
    }
    vec2 along = vec2(-slope.y, slope.x) / max(length(slope), 0.1);
    vec3 seen = (tone(vec2(0.0), bloom) + tone(0.8 * along, bloom) + tone(-0.8 * along, bloom)) / 3.0;
    seen = max(seen + (dither(gl_FragCoord.xy) - 0.5) / 255.0, 0.0);
    color = vec4(seen * seen, 1.0);
}
