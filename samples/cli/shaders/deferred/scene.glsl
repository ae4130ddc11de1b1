// Set 0: the whole scene. The structures mirror those of geometry.rs, materials.rs and scene.rs.

struct Vertex { vec3 position; uint color; vec3 normal; vec2 uvs[2]; };
// `words` has the meshlet's vertices from `first_word`, and then its triangles, a byte for each corner.
struct Meshlet { vec3 center; float radius; vec3 cone_axis; float cone_cutoff; uint first_word, vertex_count, triangle_count; };
struct Level { uint first_index, index_count, first_meshlet, meshlet_count; float error; };
struct Part { vec3 center; uint level_count; vec3 half_size; Level levels[8]; };
struct Map { uint slot, uv_set; };
struct Material {
    vec4 base_color;
    vec3 emissive;
    float cutoff, metallic, roughness, normal_scale, occlusion_strength;
    Map maps[7];
    bool double_sided, unlit, may_have_heights;
    float transmission;
};
struct Object { mat4 to_world; float scale; uint part, material; };

layout(set = 0, binding = 0) readonly buffer Objects { Object objects[]; };
layout(set = 0, binding = 1) readonly buffer Parts { Part parts[]; };
layout(set = 0, binding = 2) readonly buffer Materials { Material materials[]; };
layout(set = 0, binding = 3) readonly buffer Vertices { Vertex vertices[]; };
layout(set = 0, binding = 4) readonly buffer Indices { uint indices[]; };
layout(set = 0, binding = 5) readonly buffer Meshlets { Meshlet meshlets[]; };
layout(set = 0, binding = 6) readonly buffer Words { uint words[]; };

// What culling leaves for each indirect command.
struct Draw { uint object, level; };

const uint MESHLETS_PER_TASK = 32;
// What a task shader leaves for its mesh shaders.
struct Task { uint object; uint meshlets[MESHLETS_PER_TASK]; };

// The colour is stored as its square root, to keep dark ones apart.
vec4 color_of(Vertex vertex) {
    vec4 root = unpackUnorm4x8(vertex.color);
    return root * root;
}
