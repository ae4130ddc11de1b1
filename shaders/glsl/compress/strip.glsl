// What every block encoder shares. One invocation encodes one block of a strip: `block_count`
// blocks side by side, so that neighbouring invocations read and write neighbouring bytes.

#extension GL_EXT_control_flow_attributes : require

layout(local_size_x = 64) in;

layout(set = 0, binding = 0) readonly buffer Strip { uvec4 strip[]; };
layout(push_constant) uniform Constants { uint block_count; };

// Row `y` of this invocation's block, from a strip of RGBA8.
uvec4 read_row(uint y) {
    return strip[y * block_count + gl_GlobalInvocationID.x];
}

// From 0 to 255.
vec4 bytes_of(uint texel) {
    return vec4(uvec4(texel, texel >> 8, texel >> 16, texel >> 24) & 255u);
}

// A sum with this has no fraction, and its lowest bits are the other term, rounded. That is several
// times faster than `round` and a conversion to an integer.
const float ROUNDER = 12582912.0;

// The block so far. Fields enter at the top, and are in place once all 128 bits have been put.
uvec4 written = uvec4(0);

// Appends the lowest `count` bits of `value`, from none to 31.
void put(uint value, uint count) {
    written = written >> count | uvec4(written.yzw, value) << 1 << (31 - count);
}
