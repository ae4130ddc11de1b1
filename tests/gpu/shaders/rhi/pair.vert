#version 450
// An array takes a location for each element.
layout(location = 0) in vec2 pair[2];

void main() {
    gl_Position = vec4(pair[0], pair[1]);
}
