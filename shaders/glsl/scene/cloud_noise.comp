#version 450

// Bakes the noise that clouds are carved from. It repeats along every axis.
// Red is billows, green is finer billows, and blue is the smooth noise that places the clouds.

#include "random.glsl"

layout(local_size_x = 4, local_size_y = 4, local_size_z = 4) in;
layout(set = 0, binding = 0, rgba8) uniform writeonly image3D noise;

vec3 at_cell(vec3 cell, uint cells) {
    return random3(uvec3(cell + float(cells)) % cells + cells * 131);
}

// Worley noise, as round bumps: 1 at each cell's point, and about 0 in the creases between them.
float bumps(vec3 uvw, uint cells) {
    vec3 p = uvw * float(cells);
    float nearest = 1.0;
    for (int i = 0; i < 27; i++) {
        vec3 cell = floor(p) + vec3(i % 3, i / 3 % 3, i / 9) - 1.0;
        vec3 apart = cell + at_cell(cell, cells) - p;
        nearest = min(nearest, dot(apart, apart));
    }
    return 1.0 - nearest;
}

// Perlin noise, from about -1 to 1.
float waves(vec3 uvw, uint cells) {
    vec3 p = uvw * float(cells);
    float sum = 0.0;
    for (int i = 0; i < 8; i++) {
        vec3 cell = floor(p) + vec3(i & 1, (i >> 1) & 1, i >> 2);
        vec3 weight = 1.0 - smoothstep(0.0, 1.0, abs(p - cell));
        sum += dot(at_cell(cell, cells) * 4.0 - 2.0, p - cell) * weight.x * weight.y * weight.z;
    }
    return sum;
}

void main() {
    vec3 uvw = (vec3(gl_GlobalInvocationID) + 0.5) / vec3(imageSize(noise));
    float billows = bumps(uvw, 4) * 0.62 + bumps(uvw, 9) * 0.27 + bumps(uvw, 17) * 0.11;
    float fine = bumps(uvw, 5) * 0.55 + bumps(uvw, 11) * 0.3 + bumps(uvw, 21) * 0.15;
    float places = waves(uvw, 6) * 0.7 + waves(uvw, 13) * 0.3;
    vec3 centred = vec3((vec2(billows, fine) - 0.7) * 1.6, places * 0.8);
    imageStore(noise, ivec3(gl_GlobalInvocationID), vec4(centred + 0.5, 1.0));
}
