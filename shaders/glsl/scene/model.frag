#version 450

// glTF's metallic-roughness model, under the sun and the sky.

#include "material.glsl"
#include "view.glsl"

layout(set = 0, binding = 1) uniform sampler2DShadow shadow_map;

layout(set = 1, binding = 1) uniform sampler2D metallic_roughness_map;
layout(set = 1, binding = 2) uniform sampler2D normal_map;
layout(set = 1, binding = 3) uniform sampler2D occlusion_map;
layout(set = 1, binding = 4) uniform sampler2D emissive_map;

layout(location = 2) in vec3 position;
layout(location = 3) in vec3 vertex_normal;
layout(location = 4) flat in vec4 tint;
layout(location = 5) flat in vec2 finish;
layout(location = 6) in vec4 tangent;

layout(location = 0) out vec4 color;

vec3 unit(vec3 v) {
    return v * inversesqrt(max(dot(v, v), 1e-36));
}

// Where a mesh has no tangents, they come from how the texture lies on the triangle. The map's
// green points up the picture, against V.
vec3 mapped_normal(vec3 normal) {
    vec3 dx = dFdx(position), dy = dFdy(position);
    vec2 uv_dx = dFdx(uv), uv_dy = dFdy(uv);
    float turn = sign(uv_dx.x * uv_dy.y - uv_dx.y * uv_dy.x);
    vec3 right = (dx * uv_dy.y - dy * uv_dx.y) * turn;
    vec3 up = (dx * uv_dy.x - dy * uv_dx.x) * turn;
    if (tangent.w != 0.0) {
        right = tangent.xyz;
        up = cross(vertex_normal, right) * tangent.w;
    }
    vec2 xy = texture(normal_map, uv).xy * 2.0 - 1.0;
    // Z is derived, since two-channel formats have none.
    float z = sqrt(max(1.0 - dot(xy, xy), 1e-4));
    vec3 lean = unit(right - normal * dot(normal, right)) * xy.x + unit(up - normal * dot(normal, up)) * xy.y;
    return unit(lean * material.normal_scale + normal * z);
}

float sunshine(vec3 normal) {
    vec3 at = (view.to_shadow * vec4(position + normal * view.shadow_texel * 2.0, 1.0)).xyz;
    vec2 center = at.xy * 0.5 + 0.5;
    vec2 reach = 0.6 / vec2(textureSize(shadow_map, 0));
    float lit = 0.0;
    for (int corner = 0; corner < 4; corner++) {
        vec2 side = vec2(corner & 1, corner >> 1) * 2.0 - 1.0;
        lit += 0.25 * textureLod(shadow_map, vec3(center + side * reach, at.z + 1.5e-4), 0.0);
    }
    float edge = max(max(abs(at.x), abs(at.y)), abs(at.z * 2.0 - 1.0));
    return view.shadow_texel > 0.0 ? mix(lit, 1.0, smoothstep(0.85, 1.0, edge)) : 1.0;
}

vec3 shade(vec3 albedo, vec3 normal, vec3 smooth_normal, float metallic, float roughness, float occlusion) {
    vec3 to_eye = -ray_direction(gl_FragCoord.xy / view.size);
    vec3 halfway = unit(to_eye + view.to_sun);
    float nv = clamp(dot(normal, to_eye), 1e-3, 1.0);
    float nl = max(dot(normal, view.to_sun), 0.0);
    float nh = clamp(dot(normal, halfway), 0.0, 1.0);
    float a2 = pow(roughness, 4.0);
    vec3 f0 = mix(vec3(0.04), albedo, metallic);
    vec3 diffuse = albedo * (1.0 - metallic);

    // GGX facets, Smith's correlated masking and Schlick's Fresnel term.
    float lobe = nh * nh * a2 + (1.0 - nh * nh);
    float facets = a2 / (PI * lobe * lobe);
    float masking = 0.5 / (nl * sqrt(nv * nv * (1.0 - a2) + a2) + nv * sqrt(nl * nl * (1.0 - a2) + a2));
    vec3 fresnel = mix(f0, vec3(1.0), pow(1.0 - clamp(dot(to_eye, halfway), 0.0, 0.9999), 5.0));
    vec3 direct = mix(diffuse / PI, vec3(min(facets * masking, 200.0)), fresnel) * nl * view.sunlight;

    vec3 mirror = reflect(-to_eye, normal);
    float blur = 0.02 + roughness * roughness;
    vec3 sharp = mix(view.ground, sky(mirror), smoothstep(-blur, blur, mirror.y));
    float rim = pow(1.0 - min(nv, 0.9999), 5.0) * (1.0 - roughness) * (1.0 - roughness);
    vec3 reflected = mix(f0, vec3(1.0), rim);
    vec3 around = mix(diffuse * ambient(normal), mix(sharp, ambient(mirror), roughness), reflected);
    return direct * sunshine(smooth_normal) + around * occlusion;
}

void main() {
    vec4 base = base_color();
    vec3 smooth_normal = unit(gl_FrontFacing ? vertex_normal : -vertex_normal);
    vec3 normal = smooth_normal;
    vec2 surface = vec2(material.metallic, material.roughness);
    vec3 light = material.emissive;
    float occlusion = 1.0;
    if (TEXTURED) {
        normal = mapped_normal(normal);
        surface *= texture(metallic_roughness_map, uv).bg;
        occlusion = mix(1.0, texture(occlusion_map, uv).r, material.occlusion_strength);
        light *= texture(emissive_map, uv).rgb;
    }
    if (MASKED && base.a < material.cutoff) {
        discard;
    }
    surface = clamp(mix(finish, surface, lessThan(finish, vec2(0.0))), vec2(0.0, 0.06), vec2(1.0));
    vec3 albedo = base.rgb * tint.rgb;
    light += shade(albedo, normal, smooth_normal, surface.x, surface.y, occlusion);
    light = clamp(material.unlit != 0 ? albedo : light, 0.0, 6e4);
    color = vec4(hazed(light, position), 1.0) * clamp(base.a, material.opacity, 1.0) * tint.a;
}
