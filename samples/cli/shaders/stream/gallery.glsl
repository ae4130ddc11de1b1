// What both stages of the gallery share.

#define STREAMING_SET 0
#define STREAMING_BINDING 0
#include "streaming.glsl"

layout(push_constant) uniform Gallery {
    mat4 view_projection;
    // From the middle of the hall to the middle of a wall.
    float radius;
    float wall_width;
    float columns;
    float pictures;
} gallery;
