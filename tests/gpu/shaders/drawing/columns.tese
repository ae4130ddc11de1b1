#version 450
// Gives each column a width from a buffer, in clip space, from the left.
layout(quads, equal_spacing) in;
layout(binding = 1) uniform Width { float width; };
layout(location = 0) patch in float level;

void main() {
    float column = round(gl_TessCoord.x * level);
    gl_Position = vec4(column * width - 1, 2 * gl_TessCoord.y - 1, 0.5, 1);
}
