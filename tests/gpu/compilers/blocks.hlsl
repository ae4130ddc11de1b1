// As blocks.comp, for glslang and for Slang.

[[vk::push_constant]] cbuffer Constants {
    float scale;
    MAJOR float3x4 transform;
};
struct Input {
    float4 point_;
    float bias;
};

[[vk::binding(0)]] ConstantBuffer<Input> input;
[[vk::binding(1)]] Texture2D unused;
[[vk::binding(2)]] RWStructuredBuffer<float> result;

[numthreads(1, 1, 1)]
void main() {
    float3 moved = mul(transform, input.point_) * scale + input.bias;
    for (int axis = 0; axis < 3; axis++) {
        result[axis] = moved[axis];
    }
}
