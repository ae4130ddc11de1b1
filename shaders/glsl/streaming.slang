// Streamed textures: tells the streamer how sharp each is needed, and fades new mips in.
//
//     #define STREAMING_SET 0
//     #define STREAMING_BINDING 0    // and the next: the two of `StreamedTable::buffers`
//     #include "streaming.slang"
//
//     [earlydepthstencil]
//     ...
//     float bias = stream(index, uv, position.xy);
//     color = textures[NonUniformResourceIndex(index)].SampleBias(linear_sampler, uv, bias);
//
// `streaming.glsl` is the same for GLSL, and explains each step. Keep the two alike.

#ifndef KELSON_STREAMING_SLANG
#define KELSON_STREAMING_SLANG

struct StreamedTexture {
    float2 size;
    float min_lod;
    float anisotropy;
};

struct StreamingFeedback {
    uint sharpness;
    uint samples;
};

[[vk::binding(STREAMING_BINDING, STREAMING_SET)]]
StructuredBuffer<StreamedTexture> streamed_textures;

[[vk::binding(STREAMING_BINDING + 1, STREAMING_SET)]]
RWStructuredBuffer<StreamingFeedback> streaming_feedback;

StreamedTexture streamed_texture(uint index) {
    uint count;
    uint stride;
    streamed_textures.GetDimensions(count, stride);
    if (index >= count) {
        StreamedTexture unknown = { float2(1.0, 1.0), 0.0, 1.0 };
        return unknown;
    }
    return streamed_textures[index];
}

// The level of detail that sampling would choose if every mip were resident.
float stream_lod(StreamedTexture streamed, float2 uv_dx, float2 uv_dy) {
    float2 dx = uv_dx * streamed.size;
    float2 dy = uv_dy * streamed.size;
    float longer = sqrt(max(max(dot(dx, dx), dot(dy, dy)), 1e-12));
    float across = abs(dx.x * dy.y - dx.y * dy.x) / longer;
    return log2(max(across, longer / streamed.anisotropy));
}

// The bias that holds back a mip which is fading in. It reports nothing. For `SampleGrad`,
// multiply the derivatives by `exp2` of it.
float stream_fade_grad(uint index, float2 uv_dx, float2 uv_dy) {
    StreamedTexture streamed = streamed_texture(index);
    if (streamed.min_lod == 0.0) {
        return 0.0;
    }
    return max(streamed.min_lod - stream_lod(streamed, uv_dx, uv_dy), 0.0);
}

// Reports that `pixel` samples the texture with these derivatives, and gives the same bias.
float stream_grad(uint index, float2 uv_dx, float2 uv_dy, uint2 pixel) {
    uint count;
    uint stride;
    streaming_feedback.GetDimensions(count, stride);
    if (index < count) {
        StreamedTexture streamed = streamed_texture(index);
        float longer_side = max(streamed.size.x, streamed.size.y);
        float across = log2(longer_side) - stream_lod(streamed, uv_dx, uv_dy);
        uint sharpness = 1 + uint(clamp(across, 0.0, 20.0) * 32.0 + 0.5);
        if (sharpness > streaming_feedback[index].sharpness) {
            InterlockedMax(streaming_feedback[index].sharpness, sharpness);
        }
        if (((pixel.x | pixel.y) & 7) == 0) {
            InterlockedAdd(streaming_feedback[index].samples, 1);
        }
    }
    return stream_fade_grad(index, uv_dx, uv_dy);
}

// In a fragment shader: reports the need, and gives the bias to sample with. `position` is that of
// `SV_Position`.
float stream(uint index, float2 uv, float2 position) {
    return stream_grad(index, ddx(uv), ddy(uv), uint2(position));
}

// Gives the bias alone, for a pass that should not count or that cannot write.
float stream_fade(uint index, float2 uv) {
    return stream_fade_grad(index, ddx(uv), ddy(uv));
}

#endif
