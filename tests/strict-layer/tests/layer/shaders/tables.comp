// glslc --target-env=vulkan1.1 tables.comp -o tables.comp.spv
#version 450

// The layer believes `elements`. With `run` at 0 the driver touches nothing, mistakes included.
layout(push_constant) uniform Constants { uint run; uint elements[5]; };

layout(binding = 0) uniform sampler2D textures[2];
layout(binding = 1) buffer Input { uint value; } inputs[2];
layout(binding = 2) buffer Output { uint value; } outputs[2];
layout(binding = 3) uniform sampler samplers[2];
layout(binding = 4) uniform texture2D images[2];

void main() {
    if (run != 0) {
        vec4 color = textureLod(textures[0], vec2(0), 0);
        color += textureLod(sampler2D(images[0], samplers[0]), vec2(0), 0);
        atomicAdd(outputs[0].value, inputs[0].value + uint(color.r));
    }
}
