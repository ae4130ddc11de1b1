#version 460
#extension GL_EXT_ray_tracing : require
#include "common.glsl"

layout(location = 0) rayPayloadInEXT Hit hit;
layout(location = 1) callableDataEXT uint number;
layout(shaderRecordEXT) buffer Record { uint data; };

void main() {
    number = data;
    executeCallableEXT(0, 1);
    hit = Hit(gl_HitTEXT, gl_InstanceID, gl_InstanceCustomIndexEXT, gl_GeometryIndexEXT, gl_PrimitiveID, number);
}
