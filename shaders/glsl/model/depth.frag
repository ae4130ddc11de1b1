#version 450

#include "material.glsl"

void main() {
    if (MASKED && is_cut_out(base_color().a)) {
        discard;
    }
}
