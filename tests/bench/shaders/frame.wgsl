// The frame's GLSL shaders, for wgpu.

@group(0) @binding(0) var first: texture_2d<u32>;
@group(0) @binding(1) var second: texture_2d<u32>;
@group(0) @binding(2) var result: texture_storage_2d<r32uint, write>;

struct Drawn {
    @builtin(position) position: vec4f,
    @location(0) @interpolate(flat) round: u32,
}

@vertex
fn draw_vertex(@builtin(vertex_index) vertex: u32, @builtin(instance_index) instance: u32) -> Drawn {
    let index = instance % 8192;
    let cell = vec2f(vec2u(index % 50, index / 50 % 50));
    let corner = 1.5 * vec2f(vec2u(vertex & 1, vertex >> 1));
    return Drawn(vec4f(((cell + corner) / 25.0 - 1.0) * vec2f(1.0, -1.0), 0.5, 1.0), instance / 8192);
}

@fragment
fn draw_fragment(drawn: Drawn) -> @location(0) u32 {
    return textureLoad(first, vec2u(0), 0).x + drawn.round;
}

fn combine(place: vec2f, is_corner: bool) -> u32 {
    let uv = select(place, vec2f(0.0), is_corner);
    let a = textureLoad(first, vec2u(uv * vec2f(textureDimensions(first))), 0).x;
    let b = textureLoad(second, vec2u(uv * vec2f(textureDimensions(second))), 0).x;
    return a + b + 1;
}

struct Screen {
    @builtin(position) position: vec4f,
    @location(0) uv: vec2f,
}

@vertex
fn screen_vertex(@builtin(vertex_index) vertex: u32) -> Screen {
    let uv = 2.0 * vec2f(vec2u(vertex & 1, vertex >> 1));
    return Screen(vec4f((2.0 * uv - 1.0) * vec2f(1.0, -1.0), 0.0, 1.0), uv);
}

@fragment
fn screen_fragment(screen: Screen) -> @location(0) u32 {
    return combine(screen.uv, all(screen.position.xy < vec2f(1.0)));
}

@compute @workgroup_size(8, 8)
fn filter_compute(@builtin(global_invocation_id) id: vec3u) {
    let size = textureDimensions(result);
    if all(id.xy < size) {
        textureStore(result, id.xy, vec4u(combine((vec2f(id.xy) + 0.5) / vec2f(size), all(id.xy == vec2u(0)))));
    }
}
