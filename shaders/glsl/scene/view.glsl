// What every shader of a scene may know about the view and its light. `View::uniforms` gives the
// block, and `Uniforms` in gfx/scene/src/view.rs mirrors it.

layout(set = 0, binding = 0) uniform View {
    mat4 to_clip;
    mat4 clip_to_camera;
    mat4 camera_to_world;
    mat4 to_shadow;
    vec3 to_sun;
    // The side of a shadow texel in the world, or 0 without shadows.
    float shadow_texel;
    vec3 sunlight;
    // The share of light that the air takes over one unit.
    float haze;
    vec3 zenith;
    // How much the air glows around the sun.
    float glow;
    vec3 horizon;
    float time;
    vec3 ground;
    float exposure;
    vec2 size;
} view;

const float PI = 3.14159265;

vec3 eye() {
    return view.camera_to_world[3].xyz;
}

// `uv` runs from 0 to 1 over the picture. Depth is reversed, and must be above 0.
vec3 camera_space(vec2 uv, float depth) {
    vec4 point = view.clip_to_camera * vec4(uv * 2.0 - 1.0, depth, 1.0);
    return point.xyz / point.w;
}

vec3 ray_direction(vec2 uv) {
    return normalize(mat3(view.camera_to_world) * (camera_space(uv, 0.5) - camera_space(uv, 1.0)));
}

// How far from the eye a value of the depth buffer is.
float distance_at(vec2 uv, float depth) {
    return depth > 0.0 ? length(camera_space(uv, depth)) : 1e30;
}

// The Henyey-Greenstein phase function, scaled to be 1 when `g` is 0.
float phase(float cosine, float g) {
    float d = 1.0 + g * g - 2.0 * g * cosine;
    return (1.0 - g * g) / (d * sqrt(d));
}

// The light from far away in a direction, without the sun's disc.
vec3 sky(vec3 direction) {
    float low = exp(-5.0 * max(direction.y, 0.0));
    float cosine = dot(direction, view.to_sun);
    float halo = 0.004 * phase(cosine, 0.85) + (0.004 + 0.03 * low * low) * phase(cosine, 0.5);
    vec3 air = mix(view.zenith, view.horizon, low) + view.sunlight * halo * view.glow;
    return mix(view.ground, air, exp(4.0 * min(direction.y, 0.0)));
}

// The light that a matte surface gets from the sky and the ground.
vec3 ambient(vec3 normal) {
    return mix(view.ground, mix(view.zenith, view.horizon, 0.4), normal.y * 0.5 + 0.5);
}

// `color` as seen through the air between `position` and the eye.
vec3 hazed(vec3 color, vec3 position) {
    vec3 ray = position - eye();
    float reach = max(length(ray), 1e-9);
    return mix(sky(ray / reach), color, exp(-view.haze * reach));
}
