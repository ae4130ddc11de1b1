#version 450
#extension GL_EXT_nonuniform_qualifier : require

layout(set = 1, binding = 0) uniform sampler2D pictures[];

#define PICTURE pictures[nonuniformEXT(index)]
#include "shade.glsl"
