// The fragment shader of the mesh pass: glTF's metallic-roughness model, without the lights.
//
// A shader includes this, keeps its own bindings in set 0, and defines `lighting` and `display`.

#include "material.glsl"

layout(set = 2, binding = 1) uniform sampler2D metallic_roughness_map;
layout(set = 2, binding = 2) uniform sampler2D normal_map;
layout(set = 2, binding = 3) uniform sampler2D occlusion_map;
layout(set = 2, binding = 4) uniform sampler2D emissive_map;

layout(location = 0) out vec4 result;

// In the world's space. The normals are those of the side that is seen.
struct Surface {
    vec3 position;
    vec3 to_eye;
    vec3 normal;
    vec3 unmapped_normal;
    vec3 diffuse;
    // What it reflects like a mirror when seen head on.
    vec3 specular;
    float roughness;
    float occlusion;
};

// The light that a surface reflects to the eye: a sum of `from_light` and `from_surroundings`.
vec3 lighting(Surface surface);
// What the target stores for the light that leaves a point.
vec3 display(vec3 light, vec3 position);

vec3 unit(vec3 v) {
    return v * inversesqrt(max(dot(v, v), 1e-36));
}

// Under a light in which white paint that faces it gives 1: GGX facets, Smith's correlated masking
// and Schlick's Fresnel term.
vec3 from_light(Surface surface, vec3 to_light) {
    vec3 halfway = unit(surface.to_eye + to_light);
    float nv = clamp(dot(surface.normal, surface.to_eye), 1e-3, 1.0);
    float nl = max(dot(surface.normal, to_light), 0.0);
    float nh = clamp(dot(surface.normal, halfway), 0.0, 1.0);
    float a2 = pow(surface.roughness, 4.0);
    float lobe = nh * nh * a2 + (1.0 - nh * nh);
    float masking = 0.5 / (nl * sqrt(nv * nv * (1.0 - a2) + a2) + nv * sqrt(nl * nl * (1.0 - a2) + a2));
    float grazing = pow(1.0 - clamp(dot(surface.to_eye, halfway), 0.0, 0.9999), 5.0);
    vec3 fresnel = mix(surface.specular, vec3(1.0), grazing);
    return mix(surface.diffuse, vec3(min(a2 / (lobe * lobe) * masking, 628.0)), fresnel) * nl;
}

vec3 mirror_direction(Surface surface) {
    return reflect(-surface.to_eye, surface.normal);
}

// `ambient` is the mean light around the normal. `sharp` is the light from `mirror_direction`, and
// `blurred` the mean around that.
vec3 from_surroundings(Surface surface, vec3 ambient, vec3 sharp, vec3 blurred) {
    float gloss = 1.0 - surface.roughness;
    float grazing = pow(1.0 - clamp(dot(surface.normal, surface.to_eye), 1e-3, 0.9999), 5.0);
    vec3 fresnel = mix(surface.specular, vec3(1.0), grazing * gloss * gloss);
    return mix(surface.diffuse * ambient, mix(blurred, sharp, gloss), fresnel) * surface.occlusion;
}

// Where a mesh has no tangents, they come from how the texture lies on the triangle. The map's
// green points up the picture, against V.
vec3 mapped(vec3 normal) {
    vec3 dx = dFdx(position), dy = dFdy(position);
    vec2 uv_dx = dFdx(uv), uv_dy = dFdy(uv);
    float winding = sign(uv_dx.x * uv_dy.y - uv_dx.y * uv_dy.x);
    vec3 right = (dx * uv_dy.y - dy * uv_dx.y) * winding;
    vec3 up = (dx * uv_dy.x - dy * uv_dx.x) * winding;
    if (tangent.w != 0.0) {
        right = tangent.xyz;
        up = cross(normal, right) * tangent.w;
    }
    vec2 xy = texel(2, normal_map).xy * 2.0 - 1.0;
    // Z is derived, since two-channel formats have none.
    float z = sqrt(max(1.0 - dot(xy, xy), 1e-4));
    vec3 lean = unit(right - normal * dot(normal, right)) * xy.x + unit(up - normal * dot(normal, up)) * xy.y;
    return unit(lean * material.normal_scale + normal * z);
}

void main() {
    vec4 base = base_color();
    vec3 albedo = base.rgb * tint.rgb;
    vec2 own = vec2(material.metallic, material.roughness) * texel(1, metallic_roughness_map).bg;
    vec2 chosen = clamp(mix(finish, own, lessThan(finish, vec2(0.0))), vec2(0.0, 0.06), vec2(1.0));
    vec3 normal = unit(vertex_normal);
    float side = gl_FrontFacing != material.mirrored ? 1.0 : -1.0;

    Surface surface;
    surface.position = position;
    surface.to_eye = unit(to_eye);
    surface.normal = (has_map(2) ? mapped(normal) : normal) * side;
    surface.unmapped_normal = normal * side;
    surface.diffuse = albedo * (1.0 - chosen.x);
    surface.specular = mix(vec3(0.04), albedo, chosen.x);
    surface.roughness = chosen.y;
    surface.occlusion = mix(1.0, texel(3, occlusion_map).r, material.occlusion_strength);
    vec3 emitted = material.emissive * texel(4, emissive_map).rgb;
    // After the last map is read, since that takes derivatives.
    if (is_cut_out(base.a)) {
        discard;
    }
    vec3 light = clamp(material.unlit ? albedo : lighting(surface) + emitted, 0.0, 6e4);
    result = vec4(display(light, position), 1.0) * clamp(base.a, material.least_alpha, 1.0) * tint.a;
}
