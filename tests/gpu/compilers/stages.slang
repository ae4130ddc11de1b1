// Four entry points in one module. The compute shaders put other things at the same bindings.

struct Tint { float4 color; };

[vk::binding(0)] ConstantBuffer<Tint> tint;
[vk::binding(1)] Texture2D picture;
[vk::binding(2)] SamplerState nearest;
[vk::binding(0)] RWStructuredBuffer<uint> words;
[vk::binding(1)] StructuredBuffer<uint> terms;

struct Varyings {
    float4 position : SV_Position;
    float4 color : COLOR;
};

[shader("vertex")]
Varyings place(float2 position : POSITION) {
    return { float4(position, 0.0, 1.0), tint.color };
}

[shader("fragment")]
float4 shade(Varyings varyings) : SV_Target {
    return varyings.color + picture.Sample(nearest, float2(0.5));
}

[shader("compute")]
[numthreads(2, 1, 1)]
void twice(uint3 id : SV_DispatchThreadID) {
    words[id.x] *= 2;
}

[shader("compute")]
[numthreads(4, 1, 1)]
void add(uint3 id : SV_DispatchThreadID) {
    words[id.x] += terms[id.x];
}
