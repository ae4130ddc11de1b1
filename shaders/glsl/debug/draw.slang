// Debug drawing from any shader. Say where `ShaderDrawer::binding` is bound, and include this:
//
//     #define DEBUG_DRAW_SET 0
//     #define DEBUG_DRAW_BINDING 3
//     #include "debug/draw.slang"
//
// It has the calls of draw.glsl. A float3 is a place in the world, and a float2 is a pixel.

#pragma once

static const uint DEBUG_TESTED = 0;
static const uint DEBUG_DIMMED = 1;
static const uint DEBUG_ON_TOP = 2;

// The style of this invocation's later calls. Widths are in pixels.
static uint debug_depth = DEBUG_ON_TOP;
static float debug_width = 1.5;
static float debug_point_width = 6.0;

#ifdef NO_DEBUG_DRAW

#define debug_line(from, to, color)
#define debug_point(position, color)
#define debug_box(low, high, color)
#define debug_oriented_box(cube_to_world, color)
#define debug_sphere(center, radius, color)
#define debug_arrow(from, to, color)
#define debug_print(position, value, color)

#else

[[vk::constant_id(4660)]] const bool DEBUG_DRAW = true;

namespace kelson_debug {

// debug/collect.comp describes the words.
[[vk::binding(DEBUG_DRAW_BINDING, DEBUG_DRAW_SET)]] RWStructuredBuffer<uint> words;

static const uint SCREEN = 3;

uint claim(uint counter, uint room) {
    uint before;
    InterlockedAdd(words[counter], room, before);
    return before;
}

void add(uint layer, uint kind, uint room, uint3 data[4], float4 color, float width) {
    if (!DEBUG_DRAW) return;
    uint length, stride;
    words.GetDimensions(length, stride);
    uint capacity = length / 16 - 2;
    uint slot = capacity;
    // Looking first keeps the count from wrapping round.
    if (words[1] < capacity) slot = claim(1, room);
    if (slot + room > capacity) {
        claim(0, 1);
        return;
    }
    uint bucket = layer * 6 + kind;
    uint at = (slot + 2) * 16;
    for (uint i = 0; i < 12; i++) words[at + i] = data[i / 3][i % 3];
    uint4 bytes = uint4(round(saturate(color) * 255.0));
    words[at + 12] = bytes.r | bytes.g << 8 | bytes.b << 16 | bytes.a << 24;
    words[at + 13] = asuint(width);
    words[at + 14] = bucket + 1;
    words[at + 15] = claim(2 + bucket, room);
}

uint layer(float3 position) { return min(debug_depth, DEBUG_ON_TOP); }
uint layer(float2 pixel) { return SCREEN; }
uint3 bits(float3 position) { return asuint(position); }
uint3 bits(float2 pixel) { return uint3(asuint(pixel), 0); }

void shape(uint kind, float3 a, float3 b, float3 c, float3 d, float4 color) {
    uint3 data[4] = { asuint(a), asuint(b), asuint(c), asuint(d) };
    add(layer(a), kind, 1, data, color, debug_width);
}

void print(uint layer, uint3 position, uint4 bits, uint type, uint count, float4 color) {
    uint3 data[4] = { position, bits.xyz, uint3(bits.w, type, count), uint3(0) };
    add(layer, 5, 6 * count, data, color, 0.0);
}

}

#define KELSON_DEBUG_PRINT(Place, Value, spread, type, count) \
    void debug_print(Place position, Value value, float4 color) { \
        kelson_debug::print( \
            kelson_debug::layer(position), kelson_debug::bits(position), asuint(value).spread, type, count, color); \
    }

#define KELSON_DEBUG_PRINTS(Place, Scalar, type) \
    KELSON_DEBUG_PRINT(Place, Scalar, xxxx, type, 1) \
    KELSON_DEBUG_PRINT(Place, Scalar##2, xyxy, type, 2) \
    KELSON_DEBUG_PRINT(Place, Scalar##3, xyzz, type, 3) \
    KELSON_DEBUG_PRINT(Place, Scalar##4, xyzw, type, 4)

#define KELSON_DEBUG_CALLS(Place) \
    void debug_line(Place from, Place to, float4 color) { \
        uint3 data[4] = { kelson_debug::bits(from), kelson_debug::bits(to), uint3(0), uint3(0) }; \
        kelson_debug::add(kelson_debug::layer(from), 0, 1, data, color, debug_width); \
    } \
    void debug_point(Place position, float4 color) { \
        uint3 data[4] = { kelson_debug::bits(position), kelson_debug::bits(position), uint3(0), uint3(0) }; \
        kelson_debug::add(kelson_debug::layer(position), 4, 1, data, color, debug_point_width); \
    } \
    KELSON_DEBUG_PRINTS(Place, float, 0) \
    KELSON_DEBUG_PRINTS(Place, int, 1) \
    KELSON_DEBUG_PRINTS(Place, uint, 2)

// debug_line(from, to, color), debug_point(position, color) and debug_print(position, value, color),
// whose value is a float, an int, a uint or a vector of them.
KELSON_DEBUG_CALLS(float3)
KELSON_DEBUG_CALLS(float2)

// The cube from -1 to 1, under an affine transform that is applied as mul(cube_to_world, point).
void debug_oriented_box(float4x4 cube_to_world, float4 color) {
    float4x4 columns = transpose(cube_to_world);
    kelson_debug::shape(2, columns[3].xyz, columns[0].xyz, columns[1].xyz, columns[2].xyz, color);
}

void debug_box(float3 low, float3 high, float4 color) {
    if (any(low > high)) return;
    float4 sides = float4((high - low) * 0.5, 0.0);
    kelson_debug::shape(2, (low + high) * 0.5, sides.xww, sides.wyw, sides.wwz, color);
}

void debug_sphere(float3 center, float radius, float4 color) {
    if (radius >= 0.0) kelson_debug::shape(1, center, float3(radius), float3(0.0), float3(0.0), color);
}

void debug_arrow(float3 from, float3 to, float4 color) {
    kelson_debug::shape(3, from, to, float3(0.0), float3(0.0), color);
}

#endif
