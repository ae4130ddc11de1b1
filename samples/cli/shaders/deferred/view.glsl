// Set 2 belongs to one pass, and starts with the camera or the sun's cascade. Depth is reversed.

layout(set = 2, binding = 0) uniform View {
    mat4 to_clip;
    mat4 from_clip;
    vec3 eye;
    // A pixel is `pixel_base + pixel_growth * distance` wide.
    float pixel_base;
    vec3 to_sun;
    float pixel_growth;
    vec2 size;
    bool culls;
} view;

float pixel_width(float distance) {
    return view.pixel_base + view.pixel_growth * distance;
}

vec3 position_at(ivec2 pixel, float depth) {
    vec4 world = view.from_clip * vec4((pixel + 0.5) / view.size * 2.0 - 1.0, depth, 1.0);
    return world.xyz / world.w;
}

// Whether a box lies wholly beyond one side of the view, or before its near plane.
bool is_outside(mat4 to_clip, vec3 center, vec3 half_size) {
    mat4 rows = transpose(to_clip);
    for (int side = 0; side < 5; side++) {
        vec4 plane = rows[3] + (side % 2 == 0 ? -1.0 : 1.0) * rows[side / 2];
        if (dot(plane, vec4(center, 1.0)) + dot(abs(plane.xyz), half_size) < 0.0) return true;
    }
    return false;
}
