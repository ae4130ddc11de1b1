// Moving a vertex, for meshes of any size.

// Scales first, so that the squares neither overflow nor vanish.
vec3 direction(vec3 v) {
    float largest = max(abs(v.x), max(abs(v.y), abs(v.z)));
    return largest > 0.0 ? normalize(v / largest) : vec3(0.0);
}

// `matrix` is affine. It may mirror, and scale unevenly.
void transform(mat4 matrix, inout vec3 position, inout vec3 normal, inout vec4 tangent) {
    mat3 m = mat3(matrix);
    vec3 largest = max(abs(m[0]), max(abs(m[1]), abs(m[2])));
    m /= max(max(largest.x, largest.y), max(largest.z, 1e-37));
    // Cofactors turn normals as the inverse transpose does, but turn them over in a mirror.
    mat3 cofactors = mat3(cross(m[1], m[2]), cross(m[2], m[0]), cross(m[0], m[1]));
    float handedness = dot(m[0], cofactors[0]) < 0.0 ? -1.0 : 1.0;
    position = (matrix * vec4(position, 1.0)).xyz;
    normal = direction(cofactors * normal) * handedness;
    tangent = vec4(direction(m * tangent.xyz), tangent.w * handedness);
}
