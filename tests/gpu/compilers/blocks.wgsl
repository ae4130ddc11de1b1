// As blocks.comp.

struct Constants { scale: f32, transform: mat4x3<f32> }
struct Input { point: vec4<f32>, bias: f32 }

var<immediate> constants: Constants;
@group(0) @binding(0) var<uniform> input: Input;
@group(0) @binding(1) var unused: texture_2d<f32>;
@group(0) @binding(2) var<storage, read_write> result: array<f32>;

@compute @workgroup_size(1)
fn transform() {
    let moved = constants.transform * input.point * constants.scale + input.bias;
    for (var axis = 0; axis < 3; axis++) {
        result[axis] = moved[axis];
    }
}
