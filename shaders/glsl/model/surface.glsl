// The fragment shader of the mesh pass: glTF's metallic-roughness model, without the lights.
//
// A shader includes this, keeps its own bindings in set 0, and defines `lighting` and `display`.

#include "material.glsl"

// `Layer` in gfx/models/src/pass/variant.rs, which says how glass is drawn.
layout(constant_id = 3) const uint LAYER = 0;
const uint SOLID = 1, FILTER = 2, REFLECTION = 3;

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

// The share of the light from all around that the surface itself reflects.
vec3 mean_fresnel(Surface surface) {
    float gloss = 1.0 - surface.roughness;
    float grazing = pow(1.0 - clamp(dot(surface.normal, surface.to_eye), 1e-3, 0.9999), 5.0);
    return mix(surface.specular, vec3(1.0), grazing * gloss * gloss);
}

// `ambient` is the mean light around the normal. `sharp` is the light from `mirror_direction`, and
// `blurred` the mean around that.
vec3 from_surroundings(Surface surface, vec3 ambient, vec3 sharp, vec3 blurred) {
    float gloss = 1.0 - surface.roughness;
    vec3 fresnel = mean_fresnel(surface);
    return mix(surface.diffuse * ambient, mix(blurred, sharp, gloss), fresnel) * surface.occlusion;
}

// The normals of a map average to one that points out, or in two channels to (0.5, 0.5, 0).
bool holds_normals(vec3 mean) {
    return all(lessThan(abs(mean.xy - 0.5), vec2(0.15))) && (mean.z > 0.75 || mean.z < 0.01);
}

// The X and Y of the normal that a map of heights gives. From black to white it rises by a hundredth
// of its width. `reach` is how far a pixel spans in its coordinates.
vec2 from_heights(vec2 reach) {
    reach = max(reach, 1.0 / vec2(textureSize(normal_map, 0)));
    vec2 u = vec2(reach.x / 2.0, 0.0), v = vec2(0.0, reach.y / 2.0);
    vec2 fall = vec2(
        brightness(texel(2, normal_map, -u)) - brightness(texel(2, normal_map, u)),
        brightness(texel(2, normal_map, v)) - brightness(texel(2, normal_map, -v)));
    return normalize(vec3(fall / reach * 0.01, 1.0)).xy;
}

// Where a mesh has no tangents, they come from how the texture lies on the triangle. The map's
// green points up the picture, against V.
vec3 mapped(vec3 normal) {
    vec3 dx = dFdx(position), dy = dFdy(position);
    vec2 uv_dx = dFdx(coordinates(2)), uv_dy = dFdy(coordinates(2));
    float winding = sign(uv_dx.x * uv_dy.y - uv_dx.y * uv_dy.x);
    vec3 right = (dx * uv_dy.y - dy * uv_dx.y) * winding;
    vec3 up = (dx * uv_dy.x - dy * uv_dx.x) * winding;
    if (tangent.w != 0.0) {
        right = tangent.xyz;
        up = cross(normal, right) * tangent.w;
    }
    vec2 xy = texel(2, normal_map).xy * 2.0 - 1.0;
    if (RARE && material.normal_may_be_height && !holds_normals(mean_texel(normal_map).xyz)) {
        xy = from_heights(max(abs(uv_dx), abs(uv_dy)));
    }
    // Z is derived, since two-channel formats have none.
    float z = sqrt(max(1.0 - dot(xy, xy), 1e-4));
    vec3 lean = unit(right - normal * dot(normal, right)) * xy.x + unit(up - normal * dot(normal, up)) * xy.y;
    return unit(lean * material.normal_scale + normal * z);
}

void main() {
    vec4 base = base_color();
    vec3 albedo = base.rgb * tint.rgb;
    vec2 chosen = metalness_and_roughness();
    vec3 normal = unit(vertex_normal);
    float side = gl_FrontFacing != material.mirrored ? 1.0 : -1.0;
    if (RARE && material.normals == NORMALS_OF_FACES) {
        normal = unit(cross(unit(dFdx(position)), unit(dFdy(position))));
        normal *= dot(normal, to_eye) < 0.0 ? -side : side;
    }
    // What is behind rough glass cannot be blurred, so the glass turns milky instead.
    float clear = transmission() * (1.0 - 0.5 * chosen.y * chosen.y);

    Surface surface;
    surface.position = position;
    surface.to_eye = unit(to_eye);
    surface.normal = (has_map(2) ? mapped(normal) : normal) * side;
    surface.unmapped_normal = normal * side;
    surface.diffuse = albedo * (1.0 - chosen.x) * (1.0 - clear);
    surface.specular = mix(vec3(0.04), albedo, chosen.x);
    surface.roughness = chosen.y;
    surface.occlusion = mix(1.0, texel(3, occlusion_map).r, material.occlusion_strength);
    vec3 emitted = material.emissive * texel(4, emissive_map).rgb;
    // After the last map is read, since that takes derivatives.
    if (is_cut_out(base.a) || (LAYER == SOLID && clear * (1.0 - chosen.x) > 0.01)) {
        discard;
    }
    float alpha = clamp(base.a, material.least_alpha, 1.0) * tint.a;
    vec3 through = min(albedo, 1.0) * material.transmission_color * (1.0 - chosen.x) * clear
        * (1.0 - mean_fresnel(surface));
    vec3 kept = mix(vec3(1.0), through, alpha);
    if (LAYER == FILTER) {
        result = vec4(kept, 0.5 * (brightness(vec4(kept, 0.0)) - min(kept.r, min(kept.g, kept.b))));
        return;
    }
    vec3 lit = material.normals == NORMALS_NONE ? albedo : lighting(surface);
    vec3 light = clamp(material.unlit ? albedo : lit + emitted, 0.0, 6e4);
    result = vec4(display(light, position), 1.0) * alpha;
    if (LAYER == REFLECTION) {
        // What shows through already has the haze that lies before the glass.
        result.rgb -= display(vec3(0.0), position) * through * alpha;
        result.a = clamp(brightness(result), 1.0 - dot(kept, vec3(1.0 / 3.0)), 1.0);
    }
}
