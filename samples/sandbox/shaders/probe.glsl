// Reads one texel of an image as it is, or surveys all of them. The including shader declares the
// image, and defines FETCH(texel) and one of FLOATS, SIGNED and UNSIGNED.
//
// `Constants` and `Survey` in src/canvas/probe.rs mirror the two blocks.

const uint BINS = 128;
const uint CELLS = 32;
const uint GROUP = 64;

layout(local_size_x = GROUP) in;

layout(push_constant) uniform Constants {
    ivec2 size;
    // The texel to read, or -1 for a survey.
    ivec2 only;
    int slice;
    // The ends of the histogram.
    float low;
    float high;
    // Whether the histogram is of sRGB values, and so of what the image stores.
    bool encode;
};

// It starts as zeros. So every extreme is a greatest one, and places are counted from 1.
layout(binding = 1) buffer Result {
    uvec4 texel;
    // The keys of each channel's finite extremes. Those of the least are inverted.
    uint least[4];
    uint greatest[4];
    // Texels with a NaN, and other texels with an infinity.
    uint counts[2];
    // One such texel in each cell of a grid.
    uint places[2][CELLS * CELLS];
    uint bins[4 * BINS];
} result;

shared uint group_bins[4 * BINS];

#if defined(FLOATS)
uvec4 bits_at(ivec2 at) { return floatBitsToUint(FETCH(at)); }
vec4 values(uvec4 bits) { return uintBitsToFloat(bits); }
// Keys are in the order of the values.
uvec4 keys(uvec4 bits) { return bits ^ (uvec4(ivec4(bits) >> 31) | 0x80000000u); }
// Above that of infinity, it is a NaN's.
uvec4 magnitudes(uvec4 bits) { return bits & 0x7fffffffu; }
#else
uvec4 bits_at(ivec2 at) { return uvec4(FETCH(at)); }
uvec4 magnitudes(uvec4 bits) { return uvec4(0); }
#if defined(SIGNED)
vec4 values(uvec4 bits) { return vec4(ivec4(bits)); }
uvec4 keys(uvec4 bits) { return bits ^ 0x80000000u; }
#else
vec4 values(uvec4 bits) { return vec4(bits); }
uvec4 keys(uvec4 bits) { return bits; }
#endif
#endif

const uint INFINITY = 0x7f800000u;

vec3 to_srgb(vec3 c) {
    return mix(c * 12.92, 1.055 * pow(c, vec3(1.0 / 2.4)) - 0.055, greaterThan(c, vec3(0.0031308)));
}

// A group surveys every so many rows, and adds to the result once.
void survey() {
    uint thread = gl_LocalInvocationIndex;
    for (uint bin = thread; bin < 4 * BINS; bin += GROUP) {
        group_bins[bin] = 0;
    }
    barrier();

    uvec4 least = uvec4(0), greatest = uvec4(0);
    for (int y = int(gl_WorkGroupID.x); y < size.y; y += int(gl_NumWorkGroups.x)) {
        for (int x = int(thread); x < size.x; x += int(GROUP)) {
            uvec4 bits = bits_at(ivec2(x, y));
            uvec4 magnitude = magnitudes(bits);
            bvec4 finite = lessThan(magnitude, uvec4(INFINITY));
            if (!all(finite)) {
                uint kind = any(greaterThan(magnitude, uvec4(INFINITY))) ? 0 : 1;
                uvec2 cell = uvec2(x, y) * CELLS / uvec2(size);
                atomicAdd(result.counts[kind], 1);
                atomicMax(result.places[kind][cell.y * CELLS + cell.x], uint(y) * size.x + x + 1);
            }
            least = max(least, ~keys(bits) * uvec4(finite));
            greatest = max(greatest, keys(bits) * uvec4(finite));

            vec4 share = (values(bits) - low) / (high - low);
            vec4 place = clamp(share, 0.0, 1.0);
            place.rgb = encode ? to_srgb(place.rgb) : place.rgb;
            // Two values of a byte fall into each bin.
            uvec4 bin = min(uvec4(place * 255.0 + 0.5) * BINS / 256, BINS - 1);
            for (uint channel = 0; channel < 4; channel++) {
                if (finite[channel] && abs(share[channel] - 0.5) < 0.501) {
                    atomicAdd(group_bins[channel * BINS + bin[channel]], 1);
                }
            }
        }
    }
    for (uint channel = 0; channel < 4; channel++) {
        atomicMax(result.least[channel], least[channel]);
        atomicMax(result.greatest[channel], greatest[channel]);
    }
    barrier();
    for (uint bin = thread; bin < 4 * BINS; bin += GROUP) {
        if (group_bins[bin] > 0) {
            atomicAdd(result.bins[bin], group_bins[bin]);
        }
    }
}

void main() {
    if (only.x < 0) {
        survey();
    } else if (gl_GlobalInvocationID.x == 0) {
        result.texel = bits_at(only);
    }
}
