#version 450
#extension GL_EXT_shader_realtime_clock : require
// Needs an extension that Kelson does not enable by itself.

layout(local_size_x = 1) in;
layout(binding = 0) writeonly buffer Output { uvec2 now; };

void main() {
    now = clockRealtime2x32EXT();
}
