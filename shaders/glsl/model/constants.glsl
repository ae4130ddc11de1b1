// What each draw of the mesh pass pushes.

// `Constants` in gfx/models/src/pass/materials.rs mirrors the block.
layout(push_constant) uniform Material {
    vec4 base_color;
    vec3 emissive;
    float metallic;
    vec3 transmission_color;
    float transmission;
    float roughness;
    float normal_scale;
    float occlusion_strength;
    // Alpha is raised to `least_alpha`, after what is below `cutoff` has been dropped.
    float least_alpha;
    float cutoff;
    bool unlit;
    bool normal_may_be_height;
    // A bit for each map that is there, by its binding.
    uint maps;
    // Four bits for each map, which say what set of coordinates it takes.
    uint map_uv_sets;
    // Whether a mirror has made the fronts of triangles clockwise.
    bool mirrored;
    // Where normals come from: one of the three below.
    uint normals;
    float point_size;
    // `Extras` in gfx/models/src/gpu/pack.rs.
    uint first_vertex;
    uint uv_sets;
    uint first_uv;
    uint first_start;
    // Added to the place on the screen, whose sides are 2 long.
    vec2 shift;
    // Four bits for each streamed map: how many of its largest mips are not resident, or 15 for all.
    uint absent_mips;
} material;

const uint NORMALS_OF_VERTICES = 0;
const uint NORMALS_OF_FACES = 1;
const uint NORMALS_NONE = 2;
