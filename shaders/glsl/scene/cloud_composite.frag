#version 450

// Enlarges a marched layer. Depth is compared at full size, so the edges of models stay sharp.

#include "view.glsl"

layout(set = 0, binding = 1) uniform sampler2D light;
layout(set = 0, binding = 2) uniform sampler2D spans;
layout(set = 0, binding = 3) uniform sampler2D depth;

layout(push_constant) uniform Layer { float thickness; };

layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;

// A tent filter, which hides the march's dither.
vec4 soft(sampler2D image) {
    vec2 reach = 0.45 / vec2(textureSize(image, 0));
    return 0.25 * (textureLod(image, uv + reach, 0.0) + textureLod(image, uv - reach, 0.0)
        + textureLod(image, uv + vec2(reach.x, -reach.y), 0.0)
        + textureLod(image, uv - vec2(reach.x, -reach.y), 0.0));
}

void main() {
    color = soft(light);
    float surface = texelFetch(depth, ivec2(gl_FragCoord.xy), 0).r;
    if (surface > 0.0 && color.a > 0.0) {
        vec2 span = soft(spans).xy / color.a;
        float inside = (distance_at(uv, surface) / thickness - span.x) / max(span.y - span.x, 1e-3);
        float hidden = 1.0 - clamp(inside, 0.0, 1.0);
        color *= color.a < 1e-3 ? 0.0 : 1.0 - hidden * hidden;
    }
}
