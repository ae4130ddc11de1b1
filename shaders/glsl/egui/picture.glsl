// An image of the application's. The including shader declares it, and defines LEVELS, SIZE(level)
// and FETCH(texel, level), and INTEGERS if it holds those. Their fourth channel is no opacity.
//
// It is filtered here, because a sampler would mix in the colour of transparent texels, and cannot
// filter every format.

#include "common.glsl"

layout(location = 0) in vec2 uv;
layout(location = 1) in vec4 tint;
layout(location = 0) out vec4 color;

// The chosen channels of a texel, premultiplied.
vec4 shown(vec4 texel) {
    vec4 mask = vec4((uvec4(channels) >> uvec4(0, 1, 2, 3)) & 1u);
    // By their bits, since a driver may assume that there are none.
    uvec4 magnitude = (floatBitsToUint(texel) & 0x7fffffffu) * uvec4(mask);
    bvec4 is_nan = greaterThan(magnitude, uvec4(0x7f800000u));
    if (has(MARK_NON_FINITE) && any(greaterThanEqual(magnitude, uvec4(0x7f800000u)))) {
        return any(is_nan) ? vec4(1.0, 0.0, 1.0, 1.0) : vec4(0.0, 1.0, 1.0, 1.0);
    }
    texel = mix(mix(vec4(0.0), texel, bvec4(mask)), vec4(0.0), is_nan);
    vec4 ranged = clamp((texel - black) * scale * vec4(gain, gain, gain, 1.0), 0.0, 1.0);
    ranged = mix(ranged, vec4(0.0), is_nan);
    if (bitCount(channels) == 1) {
        return vec4(vec3(dot(ranged, mask)), 1.0);
    }
    texel = vec4(ranged.rgb, clamp(texel.a, 0.0, 1.0));
#ifdef INTEGERS
    texel.a = 1.0;
#endif
    float alpha = mix(1.0, texel.a, mask.a);
    return vec4(texel.rgb * mask.rgb * (has(STRAIGHT_ALPHA) ? alpha : 1.0), alpha);
}

void main() {
    vec2 size = vec2(SIZE(0));
    vec2 across = dFdx(uv), down = dFdy(uv);
    float footprint = max(length(across * size), length(down * size));
    float lod = clamp(log2(footprint), 0.0, float(LEVELS - 1));
    bool nearest = has(NEAREST) && footprint < 1.001;

    vec4 sum = vec4(0.0);
    int taps = nearest ? 1 : fract(lod) > 0.0 ? 8 : 4;
    // Where the mips end too soon, a grid of texels stands for all that the pixel covers.
    if (log2(footprint) > float(LEVELS)) {
        taps = 0;
        ivec2 extent = SIZE(LEVELS - 1);
        for (int tap = 0; tap < 16; tap++) {
            // Sheared, so that no two share a row or a column.
            vec2 step = (vec2(tap, (tap & 3) * 4 + (tap >> 2)) - 7.5) / 16.0;
            vec2 at = (uv + step.x * across + step.y * down) * vec2(extent);
            ivec2 texel = clamp(ivec2(floor(at)), ivec2(0), extent - 1);
            sum += shown(vec4(FETCH(texel, LEVELS - 1))) / 16.0;
        }
    }
    for (int tap = 0; tap < taps; tap++) {
        int level = int(lod) + (tap >> 2);
        ivec2 extent = SIZE(level);
        ivec2 corner = ivec2(tap, tap >> 1) & 1;
        vec2 at = uv * vec2(extent) - (nearest ? 0.0 : 0.5);
        vec3 weights = abs(vec3(1 - corner, 1 - (tap >> 2)) - fract(vec3(at, lod)));
        ivec2 texel = clamp(ivec2(floor(at)) + corner, ivec2(0), extent - 1);
        sum += shown(vec4(FETCH(texel, level))) * (nearest ? 1.0 : weights.x * weights.y * weights.z);
    }

    // Alpha by itself is no colour, and is shown as stored.
    if (has(LINEAR_IMAGE) && channels != 8) {
        sum.rgb = to_srgb(sum.rgb / max(sum.a, 1e-6)) * sum.a;
    }
    color = for_target(tint * sum);
}
