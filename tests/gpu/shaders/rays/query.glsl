#extension GL_EXT_ray_query : require
#include "bindings.glsl"

void cast_ray(uint index) {
    Ray ray = rays[index];
    rayQueryEXT query;
    rayQueryInitializeEXT(query, scene, gl_RayFlagsNoneEXT, ray.mask, ray.origin, 0.0, ray.direction, FAR);
    float nearest = FAR;
    while (rayQueryProceedEXT(query)) {
        int primitive = rayQueryGetIntersectionPrimitiveIndexEXT(query, false);
        if (rayQueryGetIntersectionTypeEXT(query, true) != gl_RayQueryCommittedIntersectionNoneEXT) {
            nearest = rayQueryGetIntersectionTEXT(query, true);
        }
        if (rayQueryGetIntersectionTypeEXT(query, false) == gl_RayQueryCandidateIntersectionTriangleEXT) {
            if (is_solid(primitive)) {
                rayQueryConfirmIntersectionEXT(query);
            }
        } else {
            vec3 origin = rayQueryGetIntersectionObjectRayOriginEXT(query, false);
            float t = sphere(primitive, origin, rayQueryGetIntersectionObjectRayDirectionEXT(query, false));
            if (t >= 0.0 && t < nearest) {
                rayQueryGenerateIntersectionEXT(query, t);
            }
        }
    }
    if (rayQueryGetIntersectionTypeEXT(query, true) == gl_RayQueryCommittedIntersectionNoneEXT) {
        hits[index] = MISS;
        return;
    }
    hits[index] = Hit(
        rayQueryGetIntersectionTEXT(query, true),
        rayQueryGetIntersectionInstanceIdEXT(query, true),
        rayQueryGetIntersectionInstanceCustomIndexEXT(query, true),
        rayQueryGetIntersectionGeometryIndexEXT(query, true),
        rayQueryGetIntersectionPrimitiveIndexEXT(query, true),
        0);
}
