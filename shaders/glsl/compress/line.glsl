// Fitting a line through texels, which is what BC1, BC6H and BC7 store: two ends, and for each texel
// one of a few steps between them.
//
// The first guess is the principal axis. Each pass then rounds the ends to what the format can hold,
// gives each texel its nearest step, and solves for the ends that suit those steps best.
//
// Every loop over texels is unrolled, so that they stay in registers. Call `fit_line` from one place
// only, in a loop, or the code grows beyond the instruction cache.
//
// Before including this, define CHANNELS as 3 or 4, PASSES, and the type Precision.

#if CHANNELS == 3
#define Color vec3
#define NEXT yzx
#define PREVIOUS zxy
#else
#define Color vec4
#define NEXT yzwx
#define PREVIOUS wxyz
#endif

const uint ALL_TEXELS = 0xffffu;

// Whole numbers, relative to `origin` so that sums of their squares stay exact enough.
Color texels[16];
Color origin;

// Moves both ends to values that the format can hold. The includer defines it.
void quantize(inout Color a, inout Color b, Color channels, Precision precision_of_ends);

// The entries of a symmetric matrix: sums of products of channels.
struct Products {
    Color own;
    Color with_next;
    // Red with blue, and green with alpha. Three channels have no such pairs.
    vec2 opposite;
};

struct Moments {
    Color sum;
    Products products;
};

const Moments NO_MOMENTS = Moments(Color(0), Products(Color(0), Color(0), vec2(0)));

// Adds `weight` times the products of `color`.
void add_products(inout Products products, Color color, float weight) {
    Color weighted = color * weight;
    products.own += weighted * color;
    products.with_next += weighted * color.NEXT;
#if CHANNELS == 4
    products.opposite += weighted.xy * color.zw;
#endif
}

void add_texel(inout Moments moments, Color texel) {
    moments.sum += texel;
    add_products(moments.products, texel, 1.0);
}

bool has(uint mask, uint texel) {
    return (mask & 1u << texel) != 0;
}

Moments moments_of(uint mask) {
    Moments moments = NO_MOMENTS;
    [[unroll]] for (uint i = 0; i < 16; i++) {
        if (has(mask, i)) {
            add_texel(moments, texels[i]);
        }
    }
    return moments;
}

// The products of the distances of `count` texels from their mean.
Products scatter_of(Moments moments, float count) {
    add_products(moments.products, moments.sum, -1.0 / count);
    return moments.products;
}

// Leaves out the channels that are 0 in `channels`.
Products only(Products products, Color channels) {
    products.own *= channels;
    products.with_next *= channels * channels.NEXT;
#if CHANNELS == 4
    products.opposite *= channels.xy * channels.zw;
#endif
    return products;
}

Color transform(Products matrix, Color v) {
    Color result = matrix.own * v + matrix.with_next * v.NEXT + (matrix.with_next * v).PREVIOUS;
#if CHANNELS == 4
    result += matrix.opposite.xyxy * v.zwxy;
#endif
    return result;
}

// The scatter along the principal axis, and the rest, which no line can remove. This is the larger
// root of a quadratic, and exact if the texels lie in a plane.
vec2 along_and_across(Products scatter) {
    float trace = dot(scatter.own, Color(1));
    float mixed = dot(scatter.with_next, scatter.with_next) + dot(scatter.opposite, scatter.opposite);
    float squares = dot(scatter.own, scatter.own) + 2.0 * mixed;
    float along = 0.5 * (trace + sqrt(max(2.0 * squares - trace * trace, 0.0)));
    return vec2(along, trace - along);
}

// Of unit length, or 0 if all texels are alike.
Color principal_axis(Products scatter) {
    // The channel that varies most is never at right angles to the axis. The factors break ties.
    Color varying_by = scatter.own * Color(vec4(1.0, 1.001, 0.999, 1.002));
    Color most = max(varying_by, varying_by.NEXT);
    Color axis = step(max(most, most.NEXT.NEXT), varying_by);
    float scale = 1.0 / max(dot(scatter.own, Color(1)), 1e-3);
    [[unroll]] for (uint i = 0; i < 4; i++) {
        axis = transform(scatter, axis) * scale;
    }
    return axis * inversesqrt(max(dot(axis, axis), 1e-20));
}

struct Line {
    // As a decoder will expand them.
    Color a;
    Color b;
    // Four bits for each texel: its step from `a` to `b`.
    uvec2 steps;
    // The sum of squares.
    float error;
};

uint step_of(Line line, uint texel) {
    return (texel < 8 ? line.steps.x : line.steps.y) >> (texel % 8 * 4) & 15u;
}

// Fits the `channels` of the texels in `mask`, which is not empty, with steps from 0 to `last`.
Line fit_line(uint mask, Color channels, Precision precision_of_ends, float last) {
    float count = float(bitCount(mask));
    Moments moments = moments_of(mask);
    Color mean = moments.sum / count;
    Color axis = principal_axis(only(scatter_of(moments, count), channels));
    float low = 1e30;
    float high = -1e30;
    [[unroll]] for (uint i = 0; i < 16; i++) {
        float along = dot(texels[i], axis);
        low = has(mask, i) ? min(low, along) : low;
        high = has(mask, i) ? max(high, along) : high;
    }
    Color a = origin + mean + axis * (low - dot(mean, axis));
    Color b = origin + mean + axis * (high - dot(mean, axis));

    Line best = Line(a, b, uvec2(0), 1e30);
    [[dont_unroll]] for (uint pass = 0; pass < PASSES; pass++) {
        quantize(a, b, channels, precision_of_ends);
        Line line = Line(a, b, uvec2(0), 0.0);
        Color span = b - a;
        Color direction = span * channels / max(dot(span * channels, span), 1e-3);
        float start = -dot(a - origin, direction);
        precise Color first = a - origin + ROUNDER;

        Color squares = Color(0);
        float weights = 0.0;
        float squared_weights = 0.0;
        Color weighted = Color(0);
        [[unroll]] for (uint i = 0; i < 16; i++) {
            if (has(mask, i)) {
                float along = clamp(dot(texels[i], direction) + start, 0.0, 1.0);
                precise float rounded = fma(along, last, ROUNDER);
                line.steps[i / 8] |= (floatBitsToUint(rounded) & 15u) << (i % 8 * 4);
                // Decoders weigh the ends in 64ths, and round the result.
                precise float weight = fma(rounded - ROUNDER, 64.0 / last, ROUNDER) - ROUNDER;
                precise Color decoded = fma(span / 64.0, Color(weight), first) - ROUNDER;
                Color miss = decoded - texels[i];
                squares += miss * miss;
                weights += weight;
                squared_weights += weight * weight;
                weighted += weight * texels[i];
            }
        }
        line.error = dot(squares, channels);
        if (line.error < best.error) {
            best = line;
        }

        // Least squares, unless all texels took the same step.
        float spread = count * squared_weights - weights * weights;
        Color slope = spread > 0.5 ? (count * weighted - weights * moments.sum) / spread : Color(0);
        a = origin + mean - slope * weights / count;
        b = a + 64.0 * slope;
    }
    return best;
}

// BC6H and BC7 leave out the top bit of one texel's step, so that must be in the lower half.
void anchor_line(inout Line line, uint texel, uint last) {
    if (step_of(line, texel) > last / 2) {
        line = Line(line.b, line.a, line.steps ^ last * 0x11111111u, line.error);
    }
}
