#version 450
// Cuts a patch of one point into as many columns as a buffer says.
layout(vertices = 1) out;
layout(binding = 0) readonly buffer Level { uint columns; };
layout(location = 0) patch out float level;

void main() {
    level = columns;
    gl_TessLevelOuter = float[](1, level, 1, level);
    gl_TessLevelInner = float[](level, 2);
}
