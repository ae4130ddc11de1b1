//! What a device must have enabled for each capability and extension of SPIR-V.

use std::fmt;

use ash::vk::SubgroupFeatureFlags as Subgroups;
use spirv::Capability as C;

use super::stages::Stage;
use crate::{Result, context::Context, error::require_support};

enum Need {
    /// Every Vulkan 1.3 device has it, or it depends on formats and properties.
    Nothing,
    /// Any of these extensions and features.
    AnyOf(&'static [&'static str]),
    Subgroups(Subgroups),
    /// It belongs to a vendor, or is newer than this table.
    Unknown,
}

#[rustfmt::skip]
fn need(capability: C) -> Need {
    Need::AnyOf(match capability {
        C::Matrix | C::Shader | C::InputAttachment | C::Sampled1D | C::Image1D | C::SampledBuffer
        | C::ImageBuffer | C::ImageQuery | C::DerivativeControl | C::StorageImageExtendedFormats
        | C::StorageImageReadWithoutFormat | C::StorageImageWriteWithoutFormat | C::DeviceGroup
        | C::ShaderNonUniform | C::UniformDecoration | C::DenormPreserve | C::DenormFlushToZero
        | C::SignedZeroInfNanPreserve | C::RoundingModeRTE | C::RoundingModeRTZ => return Need::Nothing,

        C::GroupNonUniform => return Need::Subgroups(Subgroups::BASIC),
        C::GroupNonUniformVote => return Need::Subgroups(Subgroups::VOTE),
        C::GroupNonUniformArithmetic => return Need::Subgroups(Subgroups::ARITHMETIC),
        C::GroupNonUniformBallot => return Need::Subgroups(Subgroups::BALLOT),
        C::GroupNonUniformShuffle => return Need::Subgroups(Subgroups::SHUFFLE),
        C::GroupNonUniformShuffleRelative => return Need::Subgroups(Subgroups::SHUFFLE_RELATIVE),
        C::GroupNonUniformClustered => return Need::Subgroups(Subgroups::CLUSTERED),
        C::GroupNonUniformQuad => return Need::Subgroups(Subgroups::QUAD),

        C::Geometry => &["geometry_shader"],
        C::Tessellation => &["tessellation_shader"],
        C::TessellationPointSize | C::GeometryPointSize => &["shader_tessellation_and_geometry_point_size"],
        C::Float64 => &["shader_float64"],
        C::Float16 => &["shader_float16", "VK_AMD_gpu_shader_half_float"],
        C::Int64 => &["shader_int64"],
        C::Int16 => &["shader_int16"],
        C::Int8 => &["shader_int8"],
        C::Int64Atomics => &["shader_buffer_int64_atomics", "shader_shared_int64_atomics", "shader_image_int64_atomics"],
        C::ImageGatherExtended => &["shader_image_gather_extended"],
        C::StorageImageMultisample | C::ImageMSArray => &["shader_storage_image_multisample"],
        C::ImageCubeArray | C::SampledCubeArray => &["image_cube_array"],
        C::ClipDistance => &["shader_clip_distance"],
        C::CullDistance => &["shader_cull_distance"],
        C::SampleRateShading | C::InterpolationFunction => &["sample_rate_shading"],
        C::SparseResidency => &["shader_resource_residency"],
        C::MinLod => &["shader_resource_min_lod"],
        C::MultiViewport => &["multi_viewport"],
        C::MultiView => &["multiview"],
        C::DrawParameters => &["shader_draw_parameters"],
        C::ShaderLayer => &["shader_output_layer"],
        C::ShaderViewportIndex => &["shader_output_viewport_index"],
        C::VariablePointers => &["variable_pointers"],
        C::VariablePointersStorageBuffer => &["variable_pointers_storage_buffer"],
        C::StorageBuffer16BitAccess => &["storage_buffer16_bit_access"],
        C::UniformAndStorageBuffer16BitAccess => &["uniform_and_storage_buffer16_bit_access"],
        C::StoragePushConstant16 => &["storage_push_constant16"],
        C::StorageInputOutput16 => &["storage_input_output16"],
        C::StorageBuffer8BitAccess => &["storage_buffer8_bit_access"],
        C::UniformAndStorageBuffer8BitAccess => &["uniform_and_storage_buffer8_bit_access"],
        C::StoragePushConstant8 => &["storage_push_constant8"],
        C::VulkanMemoryModel => &["vulkan_memory_model"],
        C::VulkanMemoryModelDeviceScope => &["vulkan_memory_model_device_scope"],
        C::PhysicalStorageBufferAddresses => &["buffer_device_address"],
        C::DemoteToHelperInvocation => &["shader_demote_to_helper_invocation"],
        C::DotProduct | C::DotProductInputAll | C::DotProductInput4x8Bit | C::DotProductInput4x8BitPacked => &["shader_integer_dot_product"],

        C::RuntimeDescriptorArray => &["runtime_descriptor_array"],
        C::UniformBufferArrayDynamicIndexing => &["shader_uniform_buffer_array_dynamic_indexing"],
        C::SampledImageArrayDynamicIndexing => &["shader_sampled_image_array_dynamic_indexing"],
        C::StorageBufferArrayDynamicIndexing => &["shader_storage_buffer_array_dynamic_indexing"],
        C::StorageImageArrayDynamicIndexing => &["shader_storage_image_array_dynamic_indexing"],
        C::InputAttachmentArrayDynamicIndexing => &["shader_input_attachment_array_dynamic_indexing"],
        C::UniformTexelBufferArrayDynamicIndexing => &["shader_uniform_texel_buffer_array_dynamic_indexing"],
        C::StorageTexelBufferArrayDynamicIndexing => &["shader_storage_texel_buffer_array_dynamic_indexing"],
        C::UniformBufferArrayNonUniformIndexing => &["shader_uniform_buffer_array_non_uniform_indexing"],
        C::SampledImageArrayNonUniformIndexing => &["shader_sampled_image_array_non_uniform_indexing"],
        C::StorageBufferArrayNonUniformIndexing => &["shader_storage_buffer_array_non_uniform_indexing"],
        C::StorageImageArrayNonUniformIndexing => &["shader_storage_image_array_non_uniform_indexing"],
        C::InputAttachmentArrayNonUniformIndexing => &["shader_input_attachment_array_non_uniform_indexing"],
        C::UniformTexelBufferArrayNonUniformIndexing => &["shader_uniform_texel_buffer_array_non_uniform_indexing"],
        C::StorageTexelBufferArrayNonUniformIndexing => &["shader_storage_texel_buffer_array_non_uniform_indexing"],

        C::MeshShadingEXT => &["VK_EXT_mesh_shader"],
        C::RayTracingKHR => &["ray_tracing_pipeline"],
        C::RayQueryKHR => &["ray_query"],
        C::RayTraversalPrimitiveCullingKHR => &["ray_traversal_primitive_culling", "ray_query"],
        C::RayCullMaskKHR => &["ray_tracing_maintenance1"],
        C::RayTracingPositionFetchKHR | C::RayQueryPositionFetchKHR => &["ray_tracing_position_fetch"],
        C::RayTracingOpacityMicromapEXT => &["VK_EXT_opacity_micromap"],
        C::TransformFeedback => &["transform_feedback"],
        C::GeometryStreams => &["geometry_streams"],
        C::ShaderViewportIndexLayerEXT => &["VK_EXT_shader_viewport_index_layer", "VK_NV_viewport_array2"],
        C::StencilExportEXT => &["VK_EXT_shader_stencil_export"],
        C::SampleMaskPostDepthCoverage => &["VK_EXT_post_depth_coverage"],
        C::FragmentFullyCoveredEXT => &["VK_EXT_conservative_rasterization"],
        C::FragmentBarycentricKHR => &["fragment_shader_barycentric"],
        C::FragmentDensityEXT => &["fragment_density_map", "shading_rate_image"],
        C::FragmentShadingRateKHR => &["pipeline_fragment_shading_rate", "primitive_fragment_shading_rate", "attachment_fragment_shading_rate"],
        C::FragmentShaderSampleInterlockEXT => &["fragment_shader_sample_interlock"],
        C::FragmentShaderPixelInterlockEXT => &["fragment_shader_pixel_interlock"],
        C::ComputeDerivativeGroupQuadsKHR => &["compute_derivative_group_quads"],
        C::ComputeDerivativeGroupLinearKHR => &["compute_derivative_group_linear"],
        C::SubgroupBallotKHR => &["VK_EXT_shader_subgroup_ballot"],
        C::SubgroupVoteKHR => &["VK_EXT_shader_subgroup_vote"],
        C::GroupNonUniformRotateKHR => &["shader_subgroup_rotate"],
        C::QuadControlKHR => &["shader_quad_control"],
        C::ShaderClockKHR => &["VK_KHR_shader_clock"],
        C::Int64ImageEXT => &["shader_image_int64_atomics"],
        C::AtomicFloat16AddEXT => &["shader_buffer_float16_atomic_add", "shader_shared_float16_atomic_add"],
        C::AtomicFloat32AddEXT => &["shader_buffer_float32_atomic_add", "shader_shared_float32_atomic_add", "shader_image_float32_atomic_add"],
        C::AtomicFloat64AddEXT => &["shader_buffer_float64_atomic_add", "shader_shared_float64_atomic_add"],
        C::AtomicFloat16MinMaxEXT => &["shader_buffer_float16_atomic_min_max", "shader_shared_float16_atomic_min_max"],
        C::AtomicFloat32MinMaxEXT => &["shader_buffer_float32_atomic_min_max", "shader_shared_float32_atomic_min_max", "shader_image_float32_atomic_min_max"],
        C::AtomicFloat64MinMaxEXT => &["shader_buffer_float64_atomic_min_max", "shader_shared_float64_atomic_min_max"],
        C::WorkgroupMemoryExplicitLayoutKHR => &["workgroup_memory_explicit_layout"],
        C::WorkgroupMemoryExplicitLayout8BitAccessKHR => &["workgroup_memory_explicit_layout8_bit_access"],
        C::WorkgroupMemoryExplicitLayout16BitAccessKHR => &["workgroup_memory_explicit_layout16_bit_access"],
        C::CooperativeMatrixKHR => &["cooperative_matrix"],
        C::ExpectAssumeKHR => &["shader_expect_assume"],
        C::FloatControls2 => &["shader_float_controls2"],
        _ => return Need::Unknown,
    })
}

/// The extensions of SPIR-V that have no capability and are not part of Vulkan 1.3.
const EXTENSIONS: [(&str, &str); 10] = [
    ("SPV_AMD_gcn_shader", "VK_AMD_gcn_shader"),
    ("SPV_AMD_shader_ballot", "VK_AMD_shader_ballot"),
    ("SPV_AMD_shader_explicit_vertex_parameter", "VK_AMD_shader_explicit_vertex_parameter"),
    ("SPV_AMD_shader_trinary_minmax", "VK_AMD_shader_trinary_minmax"),
    ("SPV_GOOGLE_decorate_string", "VK_GOOGLE_decorate_string"),
    ("SPV_GOOGLE_hlsl_functionality1", "VK_GOOGLE_hlsl_functionality1"),
    ("SPV_GOOGLE_user_type", "VK_GOOGLE_user_type"),
    ("SPV_KHR_maximal_reconvergence", "shader_maximal_reconvergence"),
    ("SPV_KHR_relaxed_extended_instruction", "VK_KHR_shader_relaxed_extended_instruction"),
    ("SPV_KHR_subgroup_uniform_control_flow", "shader_subgroup_uniform_control_flow"),
];

/// Capabilities belong to a whole module, so those of its other entry points count too.
pub(super) fn check(context: &Context, object: &dyn fmt::Display, stage: &Stage<'_>) -> Result<()> {
    const REMEDY: &str = "enable that with `DeviceBuilder::require`, or name it in `Host::enabled`";
    let enabled = &context.enabled.set;
    let any_of = |names: &[&str], reason: &dyn fmt::Display| {
        require_support!(
            names.is_empty() || names.iter().any(|name| enabled.has(name)),
            object,
            ("{stage} needs {} for {reason}, and that is not enabled", names.join(" or ")),
            REMEDY,
        );
        Ok(())
    };
    let row = stage.kind.row();
    any_of(row.feature.as_slice(), &"its stage")?;
    if stage.interface.bindings.iter().any(|binding| binding.writes) {
        any_of(row.stores.as_slice(), &"storage that is not declared read-only")?;
    }
    let module = &stage.shader.module;
    for &number in &module.capabilities {
        let capability = C::from_u32(number);
        let name = fmt::from_fn(|f| match capability {
            Some(capability) => write!(f, "the capability {capability:?}"),
            None => write!(f, "the capability {number}"),
        });
        match capability.map_or(Need::Unknown, need) {
            Need::Nothing => {}
            Need::AnyOf(names) => any_of(names, &name)?,
            Need::Subgroups(operations) => {
                let (offered, stages) = context.adapter.subgroups;
                let alone = module.entry_points.len() == 1;
                require_support!(
                    offered.contains(operations) && (!alone || stages.contains(row.flag)),
                    object,
                    ("{stage} needs {name}, and this device has {offered:?} in {stages:?}"),
                    "do without those subgroup operations",
                );
            }
            // Whoever enabled other extensions may have enabled the right one.
            Need::Unknown => {
                require_support!(
                    context.enabled.other_extensions,
                    object,
                    ("{stage} needs an extension for {name}, and none is enabled"),
                    REMEDY,
                );
            }
        }
    }
    for (name, needed) in EXTENSIONS {
        if module.extensions.iter().any(|found| found.to_bytes() == name.as_bytes()) {
            any_of(&[needed], &name)?;
        }
    }
    Ok(())
}
