// Linear blend skinning. The including shader declares the array `matrices`.

mat4 skin_matrix(uvec4 joints, vec4 weights) {
    mat4 blend = mat4(0.0);
    for (int slot = 0; slot < 4; slot++) {
        if (weights[slot] > 0.0) {
            blend += matrices[joints[slot]] * weights[slot];
        }
    }
    return blend;
}
