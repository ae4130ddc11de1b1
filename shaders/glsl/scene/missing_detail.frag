#version 450

// Models coloured by how many mips their streamed textures lack for each pixel.

// What follows the surface's `discard` has no derivatives, so this has a `main` that comes first.
#define main shade
#include "model/surface.glsl"
#undef main
#include "view.glsl"

// As `Shading::sampler` has it.
const float ANISOTROPY = 8.0;

vec3 paint;

// The mips between the one that this pixel would sample and the first that is resident.
float missing(uint binding, sampler2D map) {
    if (!has_map(binding)) {
        return 0.0;
    }
    vec2 texels = coordinates(binding) * vec2(textureSize(map, 0));
    vec2 steps = vec2(length(dFdx(texels)), length(dFdy(texels)));
    float footprint = max(min(steps.x, steps.y), max(steps.x, steps.y) / ANISOTROPY);
    float absent = float(material.absent_mips >> (4 * binding) & 15);
    return absent == 15.0 ? absent : clamp(-log2(max(footprint, 1e-6)), 0.0, absent);
}

vec3 lighting(Surface surface) {
    paint *= 0.4 + 0.6 * abs(dot(surface.unmapped_normal, surface.to_eye));
    return paint;
}

vec3 display(vec3 light, vec3 position) {
    return paint / max(view.exposure, 1e-4);
}

void main() {
    float mips = max(missing(0, base_color_map), missing(1, metallic_roughness_map));
    mips = max(mips, max(missing(2, normal_map), missing(3, occlusion_map)));
    mips = max(mips, max(missing(4, emissive_map), missing(5, transmission_map)));
    mips = max(mips, missing(6, alpha_map));
    paint = mix(vec3(0.0, 0.3, 0.02), vec3(0.6, 0.5, 0.0), clamp(mips, 0.0, 1.0));
    paint = mix(paint, vec3(0.7, 0.14, 0.0), clamp(mips - 1.0, 0.0, 1.0));
    paint = mix(paint, vec3(0.5, 0.0, 0.0), clamp(mips - 2.0, 0.0, 1.0));
    paint = TEXTURED ? paint : vec3(0.12);
    shade();
}
