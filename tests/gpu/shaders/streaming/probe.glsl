// Samples one texture over the whole viewport. Define `PICTURE` as that texture.

#define STREAMING_SET 0
#define STREAMING_BINDING 0
#include "streaming.glsl"

layout(push_constant) uniform Probe {
    uint index;
};

layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;

void main() {
    color = texture(PICTURE, uv, stream(index, uv));
}
