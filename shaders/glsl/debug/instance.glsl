// Places the vertices of a unit mesh. gfx/debug/src/mesh.rs says what they mean.

struct Instance {
    // The three axes and the origin, in clip space.
    mat4 frame;
    float radius;
    float extent;
};

Instance place_instance(vec4 x_axis_and_radius, vec4 y_axis_and_extent, vec3 z_axis, vec3 origin) {
    mat4 frame = mat4(x_axis_and_radius.xyz, 0, y_axis_and_extent.xyz, 0, z_axis, 0, origin, 1);
    return Instance(view_projection * frame, x_axis_and_radius.w, y_axis_and_extent.w);
}

vec4 to_clip(Instance instance, vec4 vertex) {
    vec3 local = vertex.xyz * instance.radius + vec3(0.0, vertex.w * instance.extent, 0.0);
    if (has(ARC)) {
        // A whole circle goes on past its ends. Angles stay within a half turn, where sin is exact.
        bool whole = abs(instance.extent) > 6.2831;
        float angle = (whole ? fract(vertex.w) : clamp(vertex.w, 0.0, 1.0)) * instance.extent;
        angle -= 6.2831853 * round(angle / 6.2831853);
        local = vec3(cos(angle), 0.0, -sin(angle)) * vertex.x * instance.radius;
    }
    return instance.frame * vec4(local, 1.0);
}
