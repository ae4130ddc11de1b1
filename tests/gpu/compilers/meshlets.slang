// A task, a mesh and a fragment shader in one module. They cover the viewport with a colour that
// passes through the payload.

struct Payload { uint color; }
struct Vertex { float4 position : SV_Position; float4 shade : COLOR; }

[[vk::binding(0)]] StructuredBuffer<uint> colors;
groupshared Payload payload;

[shader("amplification")]
[numthreads(1, 1, 1)]
void launch() {
    payload.color = colors[0];
    DispatchMesh(1, 1, 1, payload);
}

[shader("mesh")]
[numthreads(1, 1, 1)]
[outputtopology("triangle")]
void cover(in payload Payload given, OutputVertices<Vertex, 3> vertices, OutputIndices<uint3, 1> triangles) {
    SetMeshOutputCounts(3, 1);
    float4 shade = float4((given.color >> uint4(0, 8, 16, 24)) & 255) / 255.0;
    for (uint corner = 0; corner < 3; corner++) {
        vertices[corner] = { float4(float2(corner & 1, corner >> 1) * 4.0 - 1.0, 0.0, 1.0), shade };
    }
    triangles[0] = uint3(0, 1, 2);
}

[shader("fragment")]
float4 paint(Vertex vertex) : SV_Target {
    return vertex.shade;
}
