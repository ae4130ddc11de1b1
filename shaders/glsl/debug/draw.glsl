// Debug drawing from any shader. Say where `ShaderDrawer::binding` is bound, and include this:
//
//     #define DEBUG_DRAW_SET 0
//     #define DEBUG_DRAW_BINDING 3
//     #include "debug/draw.glsl"
//
// Colours are sRGB with alpha. A vec3 is a place in the world, and a vec2 is a pixel, counted from
// the top left corner of the view.
//
// With NO_DEBUG_DRAW defined, the calls and the binding are left out. For SPIR-V that serves every
// build, set the specialization constant `ShaderDrawer::CONSTANT` to `debug::ENABLED` instead.

#ifndef KELSON_DEBUG_DRAW_GLSL
#define KELSON_DEBUG_DRAW_GLSL

const uint DEBUG_TESTED = 0;
const uint DEBUG_DIMMED = 1;
const uint DEBUG_ON_TOP = 2;

// The style of this invocation's later calls. Widths are in pixels.
uint debug_depth = DEBUG_ON_TOP;
float debug_width = 1.5;
float debug_point_width = 6.0;

#ifdef NO_DEBUG_DRAW

#define debug_line(from, to, color)
#define debug_point(position, color)
#define debug_box(low, high, color)
#define debug_oriented_box(cube_to_world, color)
#define debug_sphere(center, radius, color)
#define debug_arrow(from, to, color)
#define debug_print(position, value, color)

#else

layout(constant_id = 4660) const bool DEBUG_DRAW = true;

// debug/collect.comp describes the words.
layout(set = DEBUG_DRAW_SET, binding = DEBUG_DRAW_BINDING, std430) buffer KelsonDebug {
    uint kelson_debug_words[];
};

const uint KELSON_DEBUG_SCREEN = 3;

void kelson_debug_add(uint layer, uint kind, uint room, uvec3 data[4], vec4 color, float width) {
    if (!DEBUG_DRAW) return;
    uint capacity = uint(kelson_debug_words.length()) / 16 - 2;
    // Looking first keeps the count from wrapping round.
    uint slot = kelson_debug_words[1] < capacity ? atomicAdd(kelson_debug_words[1], room) : capacity;
    if (slot + room > capacity) {
        atomicAdd(kelson_debug_words[0], 1u);
        return;
    }
    uint bucket = layer * 6 + kind;
    uint at = (slot + 2) * 16;
    for (uint i = 0; i < 12; i++) kelson_debug_words[at + i] = data[i / 3][i % 3];
    kelson_debug_words[at + 12] = packUnorm4x8(color);
    kelson_debug_words[at + 13] = floatBitsToUint(width);
    kelson_debug_words[at + 14] = bucket + 1;
    kelson_debug_words[at + 15] = atomicAdd(kelson_debug_words[2 + bucket], room);
}

uint kelson_debug_layer(vec3 position) { return min(debug_depth, DEBUG_ON_TOP); }
uint kelson_debug_layer(vec2 pixel) { return KELSON_DEBUG_SCREEN; }
uvec3 kelson_debug_bits(vec3 position) { return floatBitsToUint(position); }
uvec3 kelson_debug_bits(vec2 pixel) { return uvec3(floatBitsToUint(pixel), 0); }

void kelson_debug_shape(uint kind, vec3 a, vec3 b, vec3 c, vec3 d, vec4 color) {
    uvec3 data[4] = uvec3[](floatBitsToUint(a), floatBitsToUint(b), floatBitsToUint(c), floatBitsToUint(d));
    kelson_debug_add(kelson_debug_layer(a), kind, 1, data, color, debug_width);
}

void kelson_debug_print(uint layer, uvec3 position, uvec4 bits, uint type, uint count, vec4 color) {
    uvec3 data[4] = uvec3[](position, bits.xyz, uvec3(bits.w, type, count), uvec3(0));
    kelson_debug_add(layer, 5, 6 * count, data, color, 0.0);
}

#define KELSON_DEBUG_PRINT(Place, Value, bits, type, count) \
    void debug_print(Place position, Value value, vec4 color) { \
        kelson_debug_print(kelson_debug_layer(position), kelson_debug_bits(position), bits, type, count, color); \
    }

#define KELSON_DEBUG_CALLS(Place) \
    void debug_line(Place from, Place to, vec4 color) { \
        uvec3 data[4] = uvec3[](kelson_debug_bits(from), kelson_debug_bits(to), uvec3(0), uvec3(0)); \
        kelson_debug_add(kelson_debug_layer(from), 0, 1, data, color, debug_width); \
    } \
    void debug_point(Place position, vec4 color) { \
        uvec3 data[4] = uvec3[](kelson_debug_bits(position), kelson_debug_bits(position), uvec3(0), uvec3(0)); \
        kelson_debug_add(kelson_debug_layer(position), 4, 1, data, color, debug_point_width); \
    } \
    KELSON_DEBUG_PRINT(Place, float, uvec4(floatBitsToUint(value)), 0, 1) \
    KELSON_DEBUG_PRINT(Place, vec2, floatBitsToUint(value).xyxy, 0, 2) \
    KELSON_DEBUG_PRINT(Place, vec3, floatBitsToUint(value).xyzz, 0, 3) \
    KELSON_DEBUG_PRINT(Place, vec4, floatBitsToUint(value), 0, 4) \
    KELSON_DEBUG_PRINT(Place, int, uvec4(value), 1, 1) \
    KELSON_DEBUG_PRINT(Place, ivec2, uvec2(value).xyxy, 1, 2) \
    KELSON_DEBUG_PRINT(Place, ivec3, uvec3(value).xyzz, 1, 3) \
    KELSON_DEBUG_PRINT(Place, ivec4, uvec4(value), 1, 4) \
    KELSON_DEBUG_PRINT(Place, uint, uvec4(value), 2, 1) \
    KELSON_DEBUG_PRINT(Place, uvec2, value.xyxy, 2, 2) \
    KELSON_DEBUG_PRINT(Place, uvec3, value.xyzz, 2, 3) \
    KELSON_DEBUG_PRINT(Place, uvec4, value, 2, 4)

// debug_line(from, to, color), debug_point(position, color) and debug_print(position, value, color),
// whose value is a float, an int, a uint or a vector of them.
KELSON_DEBUG_CALLS(vec3)
KELSON_DEBUG_CALLS(vec2)

// The cube from -1 to 1, under an affine transform.
void debug_oriented_box(mat4 cube_to_world, vec4 color) {
    mat4x3 frame = mat4x3(cube_to_world);
    kelson_debug_shape(2, frame[3], frame[0], frame[1], frame[2], color);
}

void debug_box(vec3 low, vec3 high, vec4 color) {
    if (any(greaterThan(low, high))) return;
    vec4 sides = vec4((high - low) * 0.5, 0.0);
    kelson_debug_shape(2, (low + high) * 0.5, sides.xww, sides.wyw, sides.wwz, color);
}

void debug_sphere(vec3 center, float radius, vec4 color) {
    if (radius >= 0.0) kelson_debug_shape(1, center, vec3(radius), vec3(0.0), vec3(0.0), color);
}

void debug_arrow(vec3 from, vec3 to, vec4 color) {
    kelson_debug_shape(3, from, to, vec3(0.0), vec3(0.0), color);
}

#endif
#endif
