// As constants.comp.

[vk::constant_id(0)] const bool FLAG = true;
[vk::constant_id(1)] const int MODE = 1;
[vk::constant_id(2)] const int COUNT = 1;
[vk::constant_id(3)] const int SIZE = 2;

struct Constants { uint weights[16]; };

[vk::push_constant] ConstantBuffer<Constants> constants;
[vk::binding(0)] RWStructuredBuffer<uint> result;
[vk::binding(1)] StructuredBuffer<uint> terms[COUNT * 2 - 1];
[vk::binding(2)] StructuredBuffer<uint4> lanes;

groupshared uint tile[SIZE];

[shader("compute")]
[numthreads(SIZE, 1, 1)]
void main(uint me : SV_GroupIndex) {
    tile[me] = lanes[me].x;
    GroupMemoryBarrierWithGroupSync();
    if (me == 0) {
        result[0] = !FLAG ? 1 : 0;
        result[1] = constants.weights[MODE > 3 ? 15 : 3];
        result[2] = terms[COUNT * 2 - 2][0];
        result[3] = tile[SIZE - 1];
    }
}
