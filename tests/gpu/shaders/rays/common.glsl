// What the ray pipeline and the ray queries have in common, so that both give the same hits.

struct Ray {
    vec3 origin;
    uint mask;
    vec3 direction;
    uint unused;
};

// `t` is -1 for a miss.
struct Hit {
    float t;
    uint instance;
    uint custom_index;
    uint geometry;
    uint primitive;
    uint data;
};

const Hit MISS = Hit(-1.0, 0, 0, 0, 0, 0);
const float FAR = 1000.0;

// Of a geometry that is not opaque, only the even primitives count.
bool is_solid(int primitive) {
    return primitive % 2 == 0;
}

// Box `n` holds a sphere of radius 1 around (3n, 0, 0). Negative for a miss.
float sphere(int primitive, vec3 origin, vec3 direction) {
    vec3 to_center = vec3(3 * primitive, 0, 0) - origin;
    float nearest = dot(to_center, direction) / dot(direction, direction);
    vec3 gap = to_center - nearest * direction;
    float depth = 1.0 - dot(gap, gap);
    return depth < 0.0 ? -1.0 : nearest - sqrt(depth / dot(direction, direction));
}
