#version 450

// The outline of an instanced shape: four vertices for each edge, of which a native line takes two.

#include "stroke.glsl"
#include "outline.glsl"
#include "instance_inputs.glsl"

void main() {
    skip();
    Instance instance = place_instance(x_axis_and_radius, y_axis_and_extent, z_axis, origin);
    Segment segment;
    if (is_drawn(stroke) && project_edge(instance, gl_VertexIndex >> 2, stroke, segment)) {
        emit(segment, color, stroke, gl_VertexIndex);
    }
}
