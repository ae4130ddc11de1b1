// `Instance` in gfx/debug/src/record.rs, as vertex attributes.

layout(location = 0) in vec4 x_axis_and_radius;
layout(location = 1) in vec4 y_axis_and_extent;
layout(location = 2) in vec3 z_axis;
layout(location = 3) in vec4 color;
layout(location = 4) in vec3 origin;
layout(location = 5) in uint stroke;
