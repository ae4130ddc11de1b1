//! The words of GLSL for Vulkan.

use std::{collections::HashMap, sync::LazyLock};

use super::glsl::Class;

const KEYWORDS: &str = "binding break buffer case centroid coherent const constant_id continue \
    default discard do early_fragment_tests else false flat for highp if in inout \
    input_attachment_index invariant layout local_size_x local_size_y local_size_z location lowp \
    mediump nonuniformEXT noperspective out patch precise precision push_constant readonly \
    restrict return sample scalar set shared smooth std140 std430 struct switch true uniform \
    volatile while writeonly";

const TYPES: &str = "bool double float int sampler sampler2DArrayShadow sampler2DShadow \
    samplerCubeShadow samplerShadow subpassInput uint void";

const FUNCTIONS: &str = "abs acos acosh all any asin asinh atan atanh atomicAdd atomicAnd \
    atomicCompSwap atomicExchange atomicMax atomicMin atomicOr atomicXor barrier bitCount \
    bitfieldExtract bitfieldInsert bitfieldReverse ceil clamp cos cosh cross dFdx dFdxCoarse \
    dFdxFine dFdy dFdyCoarse dFdyFine degrees determinant distance dot EmitVertex EndPrimitive \
    equal exp exp2 faceforward findLSB findMSB floatBitsToInt floatBitsToUint floor fma fract \
    frexp fwidth greaterThan greaterThanEqual groupMemoryBarrier imageAtomicAdd \
    imageAtomicCompSwap imageAtomicExchange imageAtomicMax imageAtomicMin imageLoad imageSize \
    imageStore intBitsToFloat interpolateAtCentroid interpolateAtOffset interpolateAtSample \
    inverse inversesqrt isinf isnan ldexp length lessThan lessThanEqual log log2 matrixCompMult \
    max memoryBarrier memoryBarrierBuffer memoryBarrierImage memoryBarrierShared min mix mod modf \
    normalize not notEqual outerProduct packHalf2x16 packSnorm2x16 packSnorm4x8 packUnorm2x16 \
    packUnorm4x8 pow radians reflect refract round roundEven sign sin sinh smoothstep sqrt step \
    subgroupAdd subgroupAll subgroupAny subgroupBallot subgroupBarrier subgroupBroadcast \
    subgroupBroadcastFirst subgroupElect subgroupExclusiveAdd subgroupInclusiveAdd subgroupMax \
    subgroupMin subgroupShuffle subpassLoad tan tanh texelFetch texelFetchOffset texture \
    textureGather textureGatherOffset textureGrad textureLod textureLodOffset textureOffset \
    textureProj textureQueryLevels textureQueryLod textureSamples textureSize transpose trunc \
    uintBitsToFloat unpackHalf2x16 unpackSnorm2x16 unpackSnorm4x8 unpackUnorm2x16 unpackUnorm4x8";

const VARIABLES: &str = "BaseInstance BaseVertex ClipDistance CullDistance DrawID FragCoord \
    FragDepth FrontFacing GlobalInvocationID HelperInvocation InstanceIndex InvocationID Layer \
    LocalInvocationID LocalInvocationIndex NumWorkGroups PointCoord PointSize Position \
    PrimitiveID SampleID SampleMask SamplePosition SubgroupID SubgroupInvocationID SubgroupSize \
    TessCoord TessLevelInner TessLevelOuter VertexIndex ViewIndex ViewportIndex WorkGroupID \
    WorkGroupSize";

pub(super) static WORDS: LazyLock<HashMap<String, Class>> = LazyLock::new(|| {
    let sizes = "2 3 4";
    let shapes = "1D 1DArray 2D 2DArray 2DMS 2DMSArray 3D Buffer Cube CubeArray";
    let images = "sampler isampler usampler image iimage uimage texture itexture utexture";
    let matrices = "2 3 4 2x2 2x3 2x4 3x2 3x3 3x4 4x2 4x3 4x4";
    // Each word is one of the prefixes and then one of the endings.
    let families = [
        ("", KEYWORDS, Class::Keyword),
        ("", TYPES, Class::Type),
        ("vec ivec uvec bvec dvec", sizes, Class::Type),
        ("mat dmat", matrices, Class::Type),
        (images, shapes, Class::Type),
        ("", FUNCTIONS, Class::Builtin),
        ("gl_", VARIABLES, Class::Builtin),
    ];
    let mut words = HashMap::new();
    for (prefixes, endings, class) in families {
        for prefix in prefixes.split(' ') {
            words.extend(endings.split(' ').map(|ending| (format!("{prefix}{ending}"), class)));
        }
    }
    words
});
