// The calls of ../shaders/debug/shapes.glsl.

#define DEBUG_DRAW_SET 0
#define DEBUG_DRAW_BINDING 0
#include "debug/draw.slang"

[shader("compute")]
[numthreads(1, 1, 1)]
void main() {
    const float4 WHITE = float4(1.0), RED = float4(1, 0, 0, 1);
    debug_line(float3(-2.5, 1.8, -2), float3(-1, 1.2, -2), RED);
    debug_point(float3(0, 1.5, -2), WHITE);
    debug_print(float3(1.5, 1.5, -2), float2(1.5, -20), WHITE);
    debug_width = 3.0;
    debug_depth = DEBUG_DIMMED;
    debug_sphere(float3(-1.5, 0, -2), 0.5, WHITE);
    debug_arrow(float3(-0.5, -0.5, -2), float3(0.5, 0.5, -2), RED);
    debug_depth = DEBUG_TESTED;
    debug_box(float3(1, -0.5, -2.5), float3(2, 0.25, -2), WHITE);
    debug_oriented_box(float4x4(0.2, 0, 0, 0, 0.1, 0.2, 0, -1.1, 0, 0, 0.1, -2, 0, 0, 0, 1), WHITE);
    debug_line(float2(100, 110), float2(150, 100), WHITE);
    debug_point(float2(80, 112), RED);
    debug_print(float2(4, 100), int2(-7, 42), RED);
}
