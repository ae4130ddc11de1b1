// Streamed textures: tells the streamer how sharp each is needed, and fades new mips in.
//
//     #define STREAMING_SET 0
//     #define STREAMING_BINDING 0    // and the next: the two of `StreamedTable::buffers`
//     #include "streaming.glsl"
//     layout(early_fragment_tests) in;
//
//     color = texture(textures[nonuniformEXT(index)], uv, stream(index, uv));
//
// `streaming.slang` is the same for Slang and HLSL. Keep the two alike.

#ifndef KELSON_STREAMING_GLSL
#define KELSON_STREAMING_GLSL

// `Record` in gfx/core/src/textures/streaming/table.rs mirrors it.
struct StreamedTexture {
    // Of mip 0, resident or not. It is 1 by 1 until the source has been read.
    vec2 size;
    // Counted from mip 0. It is 0 unless a mip is fading in.
    float min_lod;
    float anisotropy;
};

// `Feedback` in gfx/core/src/textures/streaming/need.rs mirrors it.
struct StreamingFeedback {
    uint sharpness;
    uint samples;
};

layout(set = STREAMING_SET, binding = STREAMING_BINDING, std430) readonly buffer StreamedTextures {
    StreamedTexture streamed_textures[];
};

layout(set = STREAMING_SET, binding = STREAMING_BINDING + 1, std430) buffer StreamingFeedbacks {
    StreamingFeedback streaming_feedback[];
};

StreamedTexture streamed_texture(uint index) {
    if (index >= uint(streamed_textures.length())) {
        return StreamedTexture(vec2(1.0), 0.0, 1.0);
    }
    return streamed_textures[index];
}

// The level of detail that sampling would choose if every mip were resident.
float stream_lod(StreamedTexture streamed, vec2 uv_dx, vec2 uv_dy) {
    vec2 dx = uv_dx * streamed.size;
    vec2 dy = uv_dy * streamed.size;
    float longer = sqrt(max(max(dot(dx, dx), dot(dy, dy)), 1e-12));
    float across = abs(dx.x * dy.y - dx.y * dy.x) / longer;
    return log2(max(across, longer / streamed.anisotropy));
}

// The bias that holds back a mip which is fading in. It reports nothing. For `textureGrad`,
// multiply the derivatives by `exp2` of it.
float stream_fade_grad(uint index, vec2 uv_dx, vec2 uv_dy) {
    StreamedTexture streamed = streamed_texture(index);
    if (streamed.min_lod == 0.0) {
        return 0.0;
    }
    return max(streamed.min_lod - stream_lod(streamed, uv_dx, uv_dy), 0.0);
}

// Reports that `pixel` samples the texture with these derivatives, and gives the same bias.
float stream_grad(uint index, vec2 uv_dx, vec2 uv_dy, uvec2 pixel) {
    if (index < uint(streaming_feedback.length())) {
        StreamedTexture streamed = streamed_texture(index);
        float longer_side = max(streamed.size.x, streamed.size.y);
        float across = log2(longer_side) - stream_lod(streamed, uv_dx, uv_dy);
        uint sharpness = 1 + uint(clamp(across, 0.0, 20.0) * 32.0 + 0.5);
        // Every pixel counts, so that nothing small is missed, but few get as far as the atomic.
        if (sharpness > streaming_feedback[index].sharpness) {
            atomicMax(streaming_feedback[index].sharpness, sharpness);
        }
        // Always the same 1 in 64, so that a still camera gives the same figure.
        if (((pixel.x | pixel.y) & 7) == 0) {
            atomicAdd(streaming_feedback[index].samples, 1);
        }
    }
    return stream_fade_grad(index, uv_dx, uv_dy);
}

#ifdef GL_FRAGMENT_SHADER

// Reports the need, and gives the bias to sample with.
float stream(uint index, vec2 uv) {
    return stream_grad(index, dFdx(uv), dFdy(uv), uvec2(gl_FragCoord.xy));
}

// Gives the bias alone, for a pass that should not count or that cannot write.
float stream_fade(uint index, vec2 uv) {
    return stream_fade_grad(index, dFdx(uv), dFdy(uv));
}

#endif
#endif
