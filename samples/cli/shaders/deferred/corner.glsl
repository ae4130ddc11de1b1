// What the vertex shader and the mesh shader give the fragment shader. Both call `place`, so both
// draw the same picture.

#include "scene.glsl"
#include "view.glsl"

struct Corner { vec3 position, normal; vec4 color, uvs; };

vec4 place(uint object, uint index, out Corner corner) {
    Vertex vertex = vertices[index];
    mat4 to_world = objects[object].to_world;
    precise vec4 position = to_world * vec4(vertex.position, 1.0);
    precise vec4 clip = view.to_clip * position;
    corner = Corner(position.xyz, mat3(to_world) * vertex.normal, color_of(vertex), vec4(vertex.uvs[0], vertex.uvs[1]));
    return clip;
}
