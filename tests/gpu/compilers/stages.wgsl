// As stages.slang.

@group(0) @binding(0) var<uniform> tint: vec4<f32>;
@group(0) @binding(1) var picture: texture_2d<f32>;
@group(0) @binding(2) var nearest: sampler;
@group(0) @binding(0) var<storage, read_write> words: array<u32>;
@group(0) @binding(1) var<storage, read> terms: array<u32>;

struct Varyings {
    @builtin(position) position: vec4<f32>,
    @location(0) color: vec4<f32>,
}

@vertex
fn place(@location(0) position: vec2<f32>) -> Varyings {
    return Varyings(vec4(position, 0.0, 1.0), tint);
}

@fragment
fn shade(varyings: Varyings) -> @location(0) vec4<f32> {
    return varyings.color + textureSample(picture, nearest, vec2(0.5));
}

@compute @workgroup_size(2)
fn twice(@builtin(global_invocation_id) id: vec3<u32>) {
    words[id.x] *= 2;
}

@compute @workgroup_size(4)
fn add(@builtin(global_invocation_id) id: vec3<u32>) {
    words[id.x] += terms[id.x];
}
