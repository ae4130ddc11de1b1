#version 450

// The fill of an instanced shape.

#include "../overlay.glsl"
#include "instance.glsl"
#include "instance_inputs.glsl"

layout(location = 6) in vec4 vertex;

layout(location = 0) flat out vec4 ink;

void main() {
    // Both sides of a closed shape are drawn, and together they give the opacity asked for.
    float alpha = color.a * opacity;
    ink = paint(vec4(color.rgb, (has(CLOSED) ? 1.0 - sqrt(1.0 - alpha) : alpha) / opacity));
    vec4 clip = to_clip(place_instance(x_axis_and_radius, y_axis_and_extent, z_axis, origin), vertex);
    clip.z = biased_z(clip);
    gl_Position = is_hidden(stroke) || !is_finite(clip) ? NOWHERE : clip;
}
