#version 460
#extension GL_EXT_nonuniform_qualifier : require
#define STREAMING_SET 0
#define STREAMING_BINDING 0
#include "streaming.glsl"
layout(early_fragment_tests) in;
layout(set = 1, binding = 0) uniform sampler2D textures[];
layout(location = 0) in vec2 uv;
layout(location = 1) flat in uint index;
layout(location = 0) out vec4 color;

void main() {
    color = vec4(texture(textures[nonuniformEXT(index)], uv, stream(index, uv)).rgb, 1.0);
}
