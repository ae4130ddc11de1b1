#version 460
// Adds the light of the sun and the sky to what each pixel emits, and then haze.

#include "scene/random.glsl"
#include "view.glsl"

layout(local_size_x = 8, local_size_y = 8) in;
layout(set = 2, binding = 1) uniform sampler2D depths;
layout(set = 2, binding = 2) uniform sampler2D normals;
layout(set = 2, binding = 3) uniform sampler2D albedos;
layout(set = 2, binding = 4) uniform sampler2D sunlight;
layout(set = 2, binding = 5, rgba16f) uniform image2D hdr;

const vec3 SUN = vec3(2.9, 1.6, 0.7);

vec3 sky(vec3 direction) {
    float sunward = dot(direction, view.to_sun) * 0.5 + 0.5;
    float height = max(direction.y, 0.0);
    vec3 horizon = mix(vec3(0.42, 0.27, 0.3), vec3(1.5, 0.62, 0.2), sunward * sunward);
    vec3 blue = mix(vec3(0.1, 0.2, 0.4), vec3(0.02, 0.07, 0.2), sqrt(height));
    return mix(blue, horizon, exp(-7.5 * height)) + SUN * 0.25 * pow(sunward, 200.0);
}

// How much of a high, thin layer of cloud lies in a direction.
float cloud(vec3 direction) {
    vec2 at = direction.xz / (abs(direction.y) + 0.08) * vec2(0.7, 1.1) + 40.0;
    float sum = 0.0;
    for (float weight = 0.5; weight > 0.02; weight *= 0.55, at *= 2.1) {
        for (int i = 0; i < 4; i++) {
            vec2 corner = floor(at) + vec2(i & 1, i >> 1), near = smoothstep(0.0, 1.0, 1.0 - abs(at - corner));
            sum += weight * near.x * near.y * random3(uvec3(corner, 0)).x;
        }
    }
    return smoothstep(0.52, 0.9, sum) * smoothstep(0.0, 0.12, direction.y);
}

// glTF's metallic-roughness model: GGX facets, and Schlick's Fresnel term.
vec3 reflected(ivec2 pixel, vec3 to_eye, float occlusion) {
    vec4 albedo = texelFetch(albedos, pixel, 0), surface = texelFetch(normals, pixel, 0);
    vec3 normal = surface.xyz, halfway = normalize(to_eye + view.to_sun);
    float roughness = clamp(surface.w, 0.1, 1.0), a = roughness * roughness;
    float nl = max(dot(normal, view.to_sun), 0.0), nv = clamp(dot(normal, to_eye), 1e-3, 0.999);
    float nh = clamp(dot(normal, halfway), 0.0, 1.0);
    float lobe = a / (nh * nh * (a * a - 1.0) + 1.0);
    float highlight = min(lobe * lobe * 0.5 / mix(2.0 * nl * nv, nl + nv, a), 60.0);
    vec3 diffuse = albedo.rgb * (1.0 - albedo.a), specular = mix(vec3(0.04), albedo.rgb, albedo.a);
    vec3 sun = SUN * (diffuse + specular * highlight) * nl * texelFetch(sunlight, pixel, 0).r;

    vec3 ambient = sky(normalize(normal + vec3(0.0, 1.01, 0.0))) * (0.95 + 0.4 * normal.y) + vec3(0.06, 0.045, 0.03);
    vec3 mirrored = mix(sky(reflect(-to_eye, normal)), ambient, roughness);
    vec3 fresnel = mix(specular, vec3(1.0), pow(1.0 - nv, 5.0) * (1.0 - roughness) * (1.0 - roughness));
    return sun + mix(diffuse * ambient, mirrored, fresnel) * occlusion;
}

void main() {
    ivec2 pixel = ivec2(gl_GlobalInvocationID.xy);
    if (any(greaterThanEqual(pixel, view.size))) return;
    vec3 direction = normalize(position_at(pixel, 0.01) - view.eye);
    vec3 light = sky(direction);
    float depth = texelFetch(depths, pixel, 0).r;
    if (depth > 0.0) {
        vec4 emitted = imageLoad(hdr, pixel);
        float clear = exp(-0.0022 * distance(position_at(pixel, depth), view.eye));
        light = mix(light, emitted.rgb + reflected(pixel, -direction, emitted.a), clear);
    } else {
        light = mix(light, 0.26 * SUN + 0.7 * light, cloud(direction));
        light += SUN * 20.0 * smoothstep(0.99985, 0.9999, dot(direction, view.to_sun));
    }
    imageStore(hdr, pixel, vec4(light, 1.0));
}
