// One of each call. `suite/debug/from_shaders.rs` draws the same on the CPU.

#define DEBUG_DRAW_SET 0
#define DEBUG_DRAW_BINDING 0
#include "debug/draw.glsl"

void shapes() {
    const vec4 WHITE = vec4(1.0), RED = vec4(1, 0, 0, 1);
    debug_line(vec3(-2.5, 1.8, -2), vec3(-1, 1.2, -2), RED);
    debug_point(vec3(0, 1.5, -2), WHITE);
    debug_print(vec3(1.5, 1.5, -2), vec2(1.5, -20), WHITE);
    debug_width = 3.0;
    debug_depth = DEBUG_DIMMED;
    debug_sphere(vec3(-1.5, 0, -2), 0.5, WHITE);
    debug_arrow(vec3(-0.5, -0.5, -2), vec3(0.5, 0.5, -2), RED);
    debug_depth = DEBUG_TESTED;
    debug_box(vec3(1, -0.5, -2.5), vec3(2, 0.25, -2), WHITE);
    debug_oriented_box(mat4(0.2, 0.1, 0, 0, 0, 0.2, 0, 0, 0, 0, 0.1, 0, 0, -1.1, -2, 1), WHITE);
    debug_line(vec2(100, 110), vec2(150, 100), WHITE);
    debug_point(vec2(80, 112), RED);
    debug_print(vec2(4, 100), ivec2(-7, 42), RED);
}
