#version 450
// Averages squares of premultiplied pixels in linear light, and gives straight alpha.

#extension GL_EXT_samplerless_texture_functions : require

layout(set = 0, binding = 0) uniform texture2D large;

layout(push_constant) uniform Constants {
    int factor;
};

layout(location = 0) out vec4 result;

vec4 mean(ivec2 pixel) {
    ivec2 corner = clamp(pixel * factor, ivec2(0), textureSize(large, 0) - factor);
    vec4 sum = vec4(0.0);
    for (int i = 0; i < factor * factor; i++) {
        sum += texelFetch(large, corner + ivec2(i % factor, i / factor), 0);
    }
    return sum / float(factor * factor);
}

void main() {
    ivec2 pixel = ivec2(gl_FragCoord.xy);
    vec4 own = mean(pixel), color = own;
    // An empty pixel takes the colour of its neighbours, so that filtering leaves no dark fringe.
    for (int i = 0; i < 9 && own.a == 0.0; i++) {
        color += mean(pixel + ivec2(i % 3, i / 3) - 1);
    }
    result = vec4(color.rgb / max(color.a, 1e-6), own.a);
}
