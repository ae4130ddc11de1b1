#version 450

// Prints one number for each row of the screen.

#define DEBUG_DRAW_SET 0
#define DEBUG_DRAW_BINDING 0
#include "debug/draw.glsl"

// The bits, and 0 for a float, 1 for an int or 2 for a uint.
layout(set = 0, binding = 1) readonly buffer Numbers { uvec2 numbers[]; };

void main() {
    uvec2 number = numbers[gl_WorkGroupID.x];
    vec2 pixel = vec2(4, 20 * gl_WorkGroupID.x);
    if (number.y == 0) debug_print(pixel, uintBitsToFloat(number.x), vec4(1.0));
    if (number.y == 1) debug_print(pixel, int(number.x), vec4(1.0));
    if (number.y == 2) debug_print(pixel, number.x, vec4(1.0));
}
