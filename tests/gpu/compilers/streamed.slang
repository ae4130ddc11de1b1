// Samples one image of a table over the whole viewport, through the streaming include.

#define STREAMING_SET 0
#define STREAMING_BINDING 0
#include "../../../shaders/glsl/streaming.slang"

[[vk::binding(0, 1)]] Texture2D pictures[];
[[vk::binding(1, 1)]] SamplerState linear_sampler;
struct Probe {
    uint index;
};
[[vk::push_constant]] ConstantBuffer<Probe> probe;

[shader("fragment")]
[earlydepthstencil]
float4 main([[vk::location(0)]] float2 uv, float4 position : SV_Position) : SV_Target {
    uint index = probe.index;
    return pictures[index].SampleBias(linear_sampler, uv, stream(index, uv, position.xy));
}
