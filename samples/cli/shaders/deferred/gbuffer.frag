#version 460
// A material's values, for lighting to read.

#include "corner.glsl"
#include "maps.glsl"

// Without a discard, the depth test can come first.
layout(constant_id = 0) const bool DISCARDS = false;
layout(location = 0) flat in uint material;
layout(location = 1) in Corner corner;
layout(location = 0) out vec4 albedo_metallic;
layout(location = 1) out vec4 normal_roughness;
layout(location = 2) out vec4 emitted_occlusion;

vec3 unit(vec3 v) {
    return v * inversesqrt(max(dot(v, v), 1e-36));
}

// The tangents come from how the map lies on the triangle. Its green points against V.
vec3 mapped(vec3 normal, Map map, float scale, bool may_have_heights) {
    vec2 uv = uv_of(map, corner.uvs);
    mat2 per_pixel = mat2(dFdx(uv), dFdy(uv));
    vec3 dx = dFdx(corner.position), dy = dFdy(corner.position);
    vec3 right = unit(dx * per_pixel[1].y - dy * per_pixel[0].y);
    vec3 up = unit(dx * per_pixel[1].x - dy * per_pixel[0].x);
    vec3 stored = texel(map, corner.uvs).rgb;
    // Heights are grey, and are left out.
    if (may_have_heights && distance(stored, stored.gbr) < 0.02) return normal;
    vec2 lean = stored.xy * 2.0 - 1.0;
    vec3 across = (right * lean.x + up * lean.y) * scale * sign(determinant(per_pixel));
    return unit(across + normal * sqrt(max(1.0 - dot(lean, lean), 1e-4)));
}

void main() {
    Material own = materials[material];
    vec4 base = base_color(material, corner.color, corner.uvs);
    vec2 finish = vec2(own.metallic, own.roughness) * texel(own.maps[METALLIC_ROUGHNESS], corner.uvs).bg;
    vec3 normal = unit(corner.normal);
    if (own.maps[NORMAL].slot != NO_SLOT) normal = mapped(normal, own.maps[NORMAL], own.normal_scale, own.may_have_heights);
    float occlusion = mix(1.0, texel(own.maps[OCCLUSION], corner.uvs).r, own.occlusion_strength);
    vec3 emitted = own.emissive * texel(own.maps[EMISSIVE], corner.uvs).rgb;

    // A black metal reflects nothing.
    albedo_metallic = own.unlit ? vec4(0.0, 0.0, 0.0, 1.0) : vec4(base.rgb, finish.x);
    normal_roughness = vec4(gl_FrontFacing ? normal : -normal, finish.y);
    emitted_occlusion = own.unlit ? vec4(base.rgb, 0.0) : vec4(min(emitted, 1e4), occlusion);
    if (DISCARDS && (is_cut_out(material, base.a, gl_FragCoord.xy) || !(gl_FrontFacing || own.double_sided))) discard;
}
