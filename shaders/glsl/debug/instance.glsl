// Places the vertices of a unit mesh. gfx/debug/src/mesh.rs says what they mean.

layout(location = 0) in vec4 x_axis_and_radius;
layout(location = 1) in vec4 y_axis_and_extent;
layout(location = 2) in vec3 z_axis;
layout(location = 3) in vec4 color;
layout(location = 4) in vec3 origin;
layout(location = 5) in uint stroke;

vec4 to_clip(vec4 vertex) {
    float radius = x_axis_and_radius.w, extent = y_axis_and_extent.w;
    vec3 local = vertex.xyz * radius + vec3(0.0, vertex.w * extent, 0.0);
    if (has(ARC)) {
        // A whole circle goes on past its ends. Angles stay within a half turn, where sin is exact.
        bool whole = abs(extent) > 6.2831;
        float angle = (whole ? fract(vertex.w) : clamp(vertex.w, 0.0, 1.0)) * extent;
        angle -= 6.2831853 * round(angle / 6.2831853);
        local = vec3(cos(angle), 0.0, -sin(angle)) * vertex.x * radius;
    }
    mat3 axes = mat3(x_axis_and_radius.xyz, y_axis_and_extent.xyz, z_axis);
    return view_projection * vec4(origin + axes * local, 1.0);
}
