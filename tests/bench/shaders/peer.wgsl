// The GLSL shaders of this folder, for wgpu.

@group(0) @binding(0) var picture: texture_2d<f32>;

@vertex
fn pixel(@builtin(vertex_index) vertex: u32, @builtin(instance_index) instance: u32) -> @builtin(position) vec4f {
    let pixel = vec2f(vec2u(instance % 40, instance / 40 % 25));
    let corner = 1.2 * vec2f(vec2u(vertex & 1, vertex >> 1));
    return vec4f(((pixel + corner) / vec2f(20.0, 12.5) - 1.0) * vec2f(1.0, -1.0), 0.0, 1.0);
}

@fragment
fn fetch() -> @location(0) vec4f {
    return textureLoad(picture, vec2u(0), 0);
}

@group(0) @binding(0) var<storage, read> before: u32;
@group(0) @binding(1) var<storage, read_write> after: u32;

@compute @workgroup_size(1)
fn step() {
    after = before + 1;
}

@compute @workgroup_size(64)
fn busy(@builtin(global_invocation_id) id: vec3u) {
    var state = id.x;
    for (var round = 0u; round < before; round++) {
        state = (state ^ (state >> 13)) * 1664525u + round;
    }
    if state == 1 {
        after = before;
    }
}
