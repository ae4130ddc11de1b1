// glslc --target-env=vulkan1.1 points.vert -o points.vert.spv
#version 450

layout(location = 0) in vec4 position;
layout(location = 1) in vec4 instance;
layout(binding = 1) uniform Uniforms { vec4 value; } uniforms;

void main() {
    gl_Position = position + instance + uniforms.value;
    gl_PointSize = 1;
}
