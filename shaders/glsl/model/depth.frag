#version 450

#include "material.glsl"

void main() {
    if (MASKED) {
        float alpha = base_color().a;
        float through = RARE ? transmission() * (1.0 - metalness_and_roughness().x) : 0.0;
        if (is_cut_out(alpha) || through > 0.5) {
            discard;
        }
    }
}
