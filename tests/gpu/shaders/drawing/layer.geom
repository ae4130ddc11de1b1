#version 450
// Turns a point into a triangle over the layer that a texel buffer names for it.
layout(points) in;
layout(triangle_strip, max_vertices = 3) out;
layout(binding = 0) uniform usamplerBuffer layers;
layout(location = 0) in uint index[];

void main() {
    for (int corner = 0; corner < 3; corner++) {
        gl_Layer = int(texelFetch(layers, int(index[0])).x);
        gl_Position = vec4(corner == 1 ? 3 : -1, corner == 2 ? 3 : -1, 0.5, 1);
        EmitVertex();
    }
}
