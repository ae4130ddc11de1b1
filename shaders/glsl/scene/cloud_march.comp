#version 450

// Marches through one layer of clouds. Lengths are in thicknesses of the layer, from its base.

#include "random.glsl"
#include "view.glsl"

layout(local_size_x = 8, local_size_y = 8) in;

layout(set = 0, binding = 1) uniform sampler3D noise;
// Both are multiplied by the opacity, so that they can be filtered.
layout(set = 0, binding = 2, rgba16f) uniform writeonly image2D light_out;
// Where the ray enters the clouds, and where it has met all that it sees of them.
layout(set = 0, binding = 3, rgba16f) uniform writeonly image2D span_out;

layout(push_constant) uniform Layer {
    vec3 origin;
    float coverage;
    float density;
    // This dispatch renews one row of groups in every `bands`, starting at `band`.
    uint bands;
    uint band;
};

// Clouds end here, lost in the haze.
const float REACH = 32.0;
// The most that the fine billows add to the field.
const float DETAIL = 0.12;

// Positive inside a cloud, and roughly in proportion to the distance from its surface.
// The noise repeats every 72 thicknesses, which `PERIOD` in clouds.rs relies on.
float field(vec3 p) {
    float place = textureLod(noise, vec3(p.xz / 18.0, 0.37), 0.0).b - 0.5;
    float billows = textureLod(noise, p / 2.4, 0.0).r - 0.5;
    float dome = 0.46 * p.y * p.y + 3.0 * max(p.y - 0.85, 0.0);
    float base = 4.0 * max(0.08 - p.y, 0.0);
    return place + 0.5 * billows + (coverage - 0.48) * 0.9 - dome - base;
}

// Billows that stand clear of the cloud's body are thin, and show as wisps.
float extinction(vec3 p, float coarse) {
    float fine = textureLod(noise, p / 0.6, 0.0).g * 0.7 + textureLod(noise, p / 0.2, 0.0).g * 0.3;
    float body = smoothstep(-DETAIL, DETAIL, coarse);
    return clamp((coarse + (fine - 0.5) * 2.0 * DETAIL) * 16.0, 0.0, 1.0) * body * body * 56.0 * density;
}

float depth_to_sun(vec3 p) {
    float depth = 0.0;
    float stride = 0.022;
    for (int i = 0; i < 5; i++) {
        vec3 middle = p + view.to_sun * stride * 0.5;
        float coarse = field(middle);
        depth += stride * (i < 2 ? extinction(middle, coarse) : clamp(coarse * 8.0, 0.0, 1.0) * 56.0 * density);
        p += view.to_sun * stride;
        stride *= 2.1;
    }
    return depth;
}

void main() {
    ivec2 pixel = ivec2(gl_GlobalInvocationID.x, (gl_WorkGroupID.y * bands + band) * 8 + gl_LocalInvocationID.y);
    if (any(greaterThanEqual(pixel, imageSize(light_out)))) {
        return;
    }
    vec3 ray = ray_direction((vec2(pixel) + 0.5) / vec2(imageSize(light_out)));
    vec2 planes = (vec2(0.0, 1.0) - origin.y) / (abs(ray.y) < 1e-5 ? 1e-5 : ray.y);
    float t = max(min(planes.x, planes.y), 0.0);
    float end = min(max(planes.x, planes.y), REACH);

    // Light that was scattered once, a few times and many times: each reaches deeper and spreads wider.
    float cosine = dot(ray, view.to_sun);
    vec3 lobes = vec3(mix(phase(cosine, 0.75), phase(cosine, -0.2), 0.6), phase(cosine, 0.25), 1.0);
    lobes *= vec3(0.26, 0.19, 0.06);
    vec3 from_above = ambient(vec3(0.0, 1.0, 0.0));
    vec3 from_below = ambient(vec3(0.0, -0.1, 0.0)) * 0.75;

    vec3 light = vec3(0.0);
    float clear = 1.0;
    vec2 span = vec2(-1.0);
    float jitter = dither(vec2(pixel));
    for (int i = 0; i < 192 && t < end && clear > 0.02; i++) {
        float stride = 0.012 + 0.0035 * t + 0.0002 * float(i);
        vec3 p = origin + ray * (t + stride * jitter);
        float coarse = field(p);
        float sigma = coarse > -DETAIL ? extinction(p, coarse) : 0.0;
        if (sigma > 0.0) {
            float sun = dot(lobes, exp(-depth_to_sun(p) * vec3(1.0, 0.25, 0.05)));
            float crease = 1.0 - 0.5 * smoothstep(0.0, 0.2, coarse);
            vec3 glow = view.sunlight * sun + mix(from_below, from_above, sqrt(clamp(p.y, 0.0, 1.0))) * crease;
            float taken = clear * (1.0 - exp(-sigma * stride));
            light += taken * mix(sky(ray), glow, exp(-0.075 * t));
            clear -= taken;
            span = vec2(span.x < 0.0 ? t : span.x, t + stride);
        }
        t += max(stride, (-coarse - DETAIL) * 0.55);
    }
    // What stopped early is opaque: otherwise the sun's disc would shine through.
    vec4 result = vec4(light, 1.0 - clear) / max(1.0 - clear, 0.98);
    result *= 1.0 - smoothstep(0.5 * REACH, REACH, span.x);
    imageStore(light_out, pixel, min(result, 6e4));
    imageStore(span_out, pixel, vec4(span * result.a, 0.0, 0.0));
}
