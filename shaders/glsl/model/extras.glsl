// What few vertices have: further texture coordinates and morph targets. gfx/models/src/gpu/pack.rs
// lays them out. The including shader declares the array `matrices`, which also holds the weights.

layout(set = 3, binding = 0) readonly buffer Extras { uint words[]; };

vec2 extra_uv(uint vertex, uint index) {
    uint at = material.first_uv + (vertex * material.uv_sets + index) * 2;
    return index < material.uv_sets ? uintBitsToFloat(uvec2(words[at], words[at + 1])) : vec2(0.0);
}

vec3 vector_at(uint at) {
    return uintBitsToFloat(uvec3(words[at], words[at + 1], words[at + 2]));
}

// The weights fill matrices, from `first_matrix` on.
void morph(uint vertex, uint first_matrix, inout vec3 position, inout vec3 normal, inout vec4 tangent) {
    if (material.first_start == 0) {
        return;
    }
    uint end = words[material.first_start + vertex + 1];
    for (uint at = words[material.first_start + vertex]; at < end; at += 10) {
        uint target = words[at];
        float weight = matrices[first_matrix + target / 16][target / 4 % 4][target % 4];
        if (weight != 0.0) {
            position += vector_at(at + 1) * weight;
            normal += vector_at(at + 4) * weight;
            tangent.xyz += vector_at(at + 7) * weight;
        }
    }
}
