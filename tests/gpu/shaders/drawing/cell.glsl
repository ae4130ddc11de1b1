// One cell of a grid of 4 by 2, in the colour of its column.
#extension GL_EXT_mesh_shader : require

layout(local_size_x_id = 0) in;
layout(triangles, max_vertices = 4, max_primitives = 2) out;

layout(binding = 0) readonly buffer Colors { uint colors[]; };
layout(location = 0) perprimitiveEXT out vec4 shade[];

void cell(uint column, uint row) {
    SetMeshOutputsEXT(4, 2);
    for (uint corner = 0; corner < 4; corner++) {
        vec2 place = vec2(column + (corner & 1), row + (corner >> 1));
        gl_MeshVerticesEXT[corner].gl_Position = vec4(place / vec2(2.0, 1.0) - 1.0, 0.0, 1.0);
    }
    for (uint side = 0; side < 2; side++) {
        gl_PrimitiveTriangleIndicesEXT[side] = uvec3(0, 1, 2) + side;
        shade[side] = unpackUnorm4x8(colors[column]);
    }
}
