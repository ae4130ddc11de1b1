#include "common.glsl"

layout(binding = 0) uniform accelerationStructureEXT scene;
layout(binding = 1) readonly buffer Rays { Ray rays[]; };
layout(binding = 2) writeonly buffer Hits { Hit hits[]; };
