#version 450

// BC4, and BC5, which is a block of BC4 for red and another for green.
//
// A block has eight steps between its ends, or six and codes for 0 and 255. Both are fitted by least
// squares, as in line.glsl.

#include "strip.glsl"

layout(constant_id = 0) const uint CHANNEL_COUNT = 1;
layout(set = 0, binding = 1) writeonly buffer Blocks { uvec2 blocks[]; };

const uint PASSES = 3;

uvec2 encode(float values[16]) {
    uvec2 best = uvec2(0);
    float least = 1e30;
    [[dont_unroll]] for (uint last = 7; last >= 5 && least > 0.0; last -= 2) {
        bool has_extremes = last == 5;
        float low = 255.0;
        float high = 0.0;
        [[unroll]] for (uint i = 0; i < 16; i++) {
            if (!has_extremes || values[i] > 0.0 && values[i] < 255.0) {
                low = min(low, values[i]);
                high = max(high, values[i]);
            }
        }
        [[dont_unroll]] for (uint pass = 0; pass < PASSES; pass++) {
            // The order of the ends tells the two kinds apart, so they may not be equal.
            low = clamp(round(low), 0.0, 254.0);
            high = clamp(round(high), low + 1.0, 255.0);
            float a = has_extremes ? low : high;
            float b = has_extremes ? high : low;
            float size = (b - a) / float(last);

            put(uint(a) | uint(b) << 8, 16);
            float error = 0.0;
            // The count, and the sums of positions, of their squares and of values.
            vec4 sums = vec4(0);
            float products = 0.0;
            [[unroll]] for (uint i = 0; i < 16; i++) {
                float value = values[i];
                float position = clamp(round((value - a) / size), 0.0, float(last));
                float miss = abs(a + position * size - value);
                uint code = position == 0.0 ? 0 : position == float(last) ? 1 : uint(position) + 1;
                if (has_extremes && min(value, 255.0 - value) < miss) {
                    miss = min(value, 255.0 - value);
                    code = value < 128.0 ? 6 : 7;
                } else {
                    sums += vec4(1.0, position, position * position, value);
                    products += position * value;
                }
                put(code, 3);
                error += miss * miss;
            }
            if (error < least) {
                least = error;
                best = written.zw;
            }

            float spread = sums.x * sums.z - sums.y * sums.y;
            if (spread < 0.5) {
                break;
            }
            size = (sums.x * products - sums.y * sums.w) / spread;
            a = (sums.w - size * sums.y) / sums.x;
            low = min(a, a + size * float(last));
            high = max(a, a + size * float(last));
        }
    }
    return best;
}

void main() {
    if (gl_GlobalInvocationID.x >= block_count) {
        return;
    }
    [[dont_unroll]] for (uint channel = 0; channel < CHANNEL_COUNT; channel++) {
        float values[16];
        [[unroll]] for (uint y = 0; y < 4; y++) {
            uvec4 row = read_row(y) >> 8 * channel & 255u;
            [[unroll]] for (uint x = 0; x < 4; x++) {
                values[y * 4 + x] = float(row[x]);
            }
        }
        blocks[gl_GlobalInvocationID.x * CHANNEL_COUNT + channel] = encode(values);
    }
}
