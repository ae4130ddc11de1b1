// What a ray has met. The sky has no distance.
struct Hit {
    vec3 color;
    float distance;
    vec3 normal;
};
