// Both kinds of shadow fill the same image: how much of the sun each pixel sees.

#include "view.glsl"

layout(set = 2, binding = 1) uniform sampler2D depths;
layout(set = 2, binding = 2) uniform sampler2D normals;
layout(set = 2, binding = 3, r32f) uniform writeonly image2D sunlight;

float sun_seen_from(vec3 position, vec3 normal);

void shade(ivec2 pixel) {
    float depth = texelFetch(depths, pixel, 0).r;
    vec3 normal = texelFetch(normals, pixel, 0).xyz;
    float seen = 0.0;
    if (depth > 0.0 && dot(normal, view.to_sun) > 0.0) {
        vec3 position = position_at(pixel, depth);
        // What the camera drew may lie a pixel inside what casts the shadow, at a finer level of detail.
        seen = sun_seen_from(position + normal * 1.5 * pixel_width(distance(position, view.eye)), normal);
    }
    imageStore(sunlight, pixel, vec4(seen));
}
