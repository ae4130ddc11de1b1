// The gallery's fragment shader. Define `PICTURE` as the texture to sample.

#include "gallery.glsl"

// Off for a gallery whose textures are all resident, to compare with.
layout(constant_id = 0) const bool FEEDBACK = true;

layout(early_fragment_tests) in;

layout(location = 0) in vec2 uv;
layout(location = 1) in vec2 offset;
layout(location = 2) flat in vec2 half_size;
layout(location = 3) flat in uint index;
layout(location = 4) flat in uint is_picture;

layout(location = 0) out vec4 color;

const vec3 FRAME = vec3(0.012, 0.011, 0.01);

void main() {
    if (is_picture != 0) {
        vec4 texel = texture(PICTURE, uv, FEEDBACK ? stream(index, uv) : 0.0);
        vec2 inside = clamp(min(uv, 1.0 - uv) / fwidth(uv), 0.0, 1.0);
        color = vec4(mix(FRAME, texel.rgb, texel.a * inside.x * inside.y), 1.0);
        return;
    }
    vec2 beyond = abs(offset) - half_size;
    float outside = max(beyond.x, beyond.y);
    float shadow = smoothstep(0.0, 0.07, length(max(abs(offset + vec2(0.0, 0.02)) - half_size, 0.0)));
    float light = 1.0 - smoothstep(0.65, 1.1, abs(offset.y));
    vec3 wall = mix(vec3(0.007, 0.008, 0.014), vec3(0.2, 0.19, 0.18), light) * (0.4 + 0.6 * shadow);
    color = vec4(mix(FRAME, wall, clamp((outside - 0.02) / max(fwidth(outside), 1e-6), 0.0, 1.0)), 1.0);
}
