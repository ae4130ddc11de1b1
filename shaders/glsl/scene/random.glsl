// Three numbers from 0 to 1 that depend on all of `seed`: the PCG3D hash of Jarzynski and Olano.
vec3 random3(uvec3 seed) {
    uvec3 v = seed * 1664525u + 1013904223u;
    for (int turn = 0; turn < 2; turn++) {
        v.x += v.y * v.z;
        v.y += v.z * v.x;
        v.z += v.x * v.y;
        v ^= v >> 16;
    }
    return vec3(v >> 8) / 16777216.0;
}

// From 0 to 1, and far apart in neighbouring pixels: Jimenez's interleaved gradient noise.
float dither(vec2 pixel) {
    return fract(52.9829189 * fract(dot(pixel, vec2(0.06711056, 0.00583715))));
}
