//! Draws a staged model several times too large, and shrinks the picture.

use std::collections::{BTreeMap, HashMap, btree_map};

use bytemuck::{Pod, Zeroable};
use glam::{Mat4, Vec3, Vec4};
use kelson_gfx_core::Gpu;
use kelson_gfx_core::pipelines::LivePipeline;
use kelson_gfx_models::{AlphaMode, GpuMesh, Material, Model, Vertex};
use kelson_rhi::vk::{self, ImageUsageFlags as Usage};
use kelson_rhi::{
    Attachment, Binding, Blend, Encoder, Image, ImageDesc, Pass, PassDesc, Pipeline, Result,
    Sampler, SamplerDesc, Targets,
};
use kelson_shaders::FULLSCREEN_VERT;

use super::stage::Stage;
use crate::shaders::{PREVIEWS_MESH_FRAG, PREVIEWS_MESH_VERT, PREVIEWS_SHRINK_FRAG};

const COLOR: vk::Format = vk::Format::R8G8B8A8_SRGB;

/// Drawn pixels along each side of a final one. Unlike multisampling, this also smooths cut-out
/// textures and highlights.
fn supersampling(side: u32) -> u32 {
    (2048 / side).clamp(2, 4)
}

/// The bytes of the attachments for a thumbnail of this side.
pub(super) fn memory(side: u32) -> u64 {
    u64::from(side * supersampling(side)).pow(2) * 8
}

/// Every device has one of the two.
fn depth_format(device: &kelson_rhi::Device) -> vk::Format {
    let attachment = vk::FormatFeatureFlags::DEPTH_STENCIL_ATTACHMENT;
    match device.format_features(vk::Format::D32_SFLOAT).contains(attachment) {
        true => vk::Format::D32_SFLOAT,
        false => vk::Format::X8_D24_UNORM_PACK32,
    }
}

#[derive(Clone)]
pub(super) struct Pipelines<P = LivePipeline> {
    opaque: P,
    blended: P,
    shrink: P,
}

impl Pipelines {
    pub(super) fn new(gpu: &Gpu) -> Self {
        let flat = Targets::new(&[COLOR]);
        let depth = depth_format(gpu.device());
        let mesh = |name, blended| {
            let shaders = (PREVIEWS_MESH_VERT, PREVIEWS_MESH_FRAG);
            gpu.graphics_pipeline(name, shaders, flat.depth(depth), move |desc| {
                let desc =
                    desc.vertices(Vertex::layout()).cull(vk::CullModeFlags::NONE).push_set(0);
                match blended {
                    true => {
                        desc.depth_test(vk::CompareOp::LESS_OR_EQUAL).blend(Blend::PREMULTIPLIED)
                    }
                    false => desc.depth(vk::CompareOp::LESS_OR_EQUAL),
                }
            })
        };
        let shrink = (FULLSCREEN_VERT, PREVIEWS_SHRINK_FRAG);
        Self {
            opaque: mesh("mesh thumbnails", false),
            blended: mesh("mesh thumbnails, blended", true),
            shrink: gpu.graphics_pipeline("mesh thumbnails, shrinking", shrink, flat, |desc| {
                desc.cull(vk::CullModeFlags::NONE).push_set(0)
            }),
        }
    }

    pub(super) fn wait(&self) -> Result<Pipelines<Pipeline>, kelson_runtime::Error> {
        let wait = |pipeline: &LivePipeline| pipeline.handle().wait().cloned();
        let (opaque, blended) = (wait(&self.opaque)?, wait(&self.blended)?);
        Ok(Pipelines { opaque, blended, shrink: wait(&self.shrink)? })
    }
}

/// The push constants of `previews/mesh.glsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Constants {
    to_view: Mat4,
    frame: Vec4,
    base_color: Vec4,
    emissive: Vec3,
    alpha_cutoff: f32,
    roughness: f32,
    blended: u32,
    unlit: u32,
    padding: u32,
}

/// All that one thumbnail is made from.
pub(super) struct Shot {
    pub(super) model: Model,
    pub(super) stage: Stage,
    /// By material.
    pub(super) textures: HashMap<usize, (Image, Sampler)>,
    pub(super) pipelines: Pipelines<Pipeline>,
    pub(super) side: u32,
}

impl Shot {
    pub(super) fn record(&self, cmd: &mut Encoder) -> Result<Image> {
        let device = cmd.device().clone();
        let name = self.model.path().to_string_lossy();
        let image = |format, side, usage| {
            device.create_image(&name, &ImageDesc::d2(format, [side; 2]).usage(usage))
        };
        let factor = supersampling(self.side);
        let drawn_on = Usage::COLOR_ATTACHMENT | Usage::SAMPLED;
        let large = image(COLOR, self.side * factor, drawn_on)?;
        let depth =
            image(depth_format(&device), self.side * factor, Usage::DEPTH_STENCIL_ATTACHMENT)?;
        let small = image(COLOR, self.side, drawn_on | Usage::TRANSFER_SRC | Usage::TRANSFER_DST)?;
        let white = image(COLOR, 1, Usage::SAMPLED | Usage::TRANSFER_DST)?;
        cmd.write_image(&white, &[255_u8; 4])?;
        let white = (white, device.create_sampler(&SamplerDesc::NEAREST)?);

        let mut meshes = BTreeMap::new();
        for &(index, _) in &self.stage.instances {
            if let btree_map::Entry::Vacant(place) = meshes.entry(index) {
                place.insert(GpuMesh::upload(cmd, self.stage.mesh(&self.model, index))?);
            }
        }
        let desc = PassDesc::new("mesh thumbnail")
            .color(Attachment::clear(&large, [0.0; 4]))
            .depth(Attachment::clear(&depth, 1.0).transient());
        cmd.render(&desc, |pass| {
            pass.pipeline(&self.pipelines.opaque)?;
            self.draw(pass, &meshes, &white, false)?;
            pass.pipeline(&self.pipelines.blended)?;
            self.draw(pass, &meshes, &white, true)
        })?;
        cmd.render(&PassDesc::new("shrink").color(Attachment::overwrite(&small)), |pass| {
            pass.pipeline(&self.pipelines.shrink)?;
            pass.push(0, &[Binding::image(&large)])?;
            pass.constants(&factor)?;
            pass.draw(0..3, 0..1)
        })?;
        Ok(small)
    }

    /// The primitives that are blended, or those that are not.
    fn draw(
        &self,
        pass: &mut Pass<'_>,
        meshes: &BTreeMap<usize, Option<GpuMesh>>,
        white: &(Image, Sampler),
        blended: bool,
    ) -> Result<()> {
        for (index, to_view) in &self.stage.instances {
            let Some(mesh) = &meshes[index] else { continue };
            for primitive in mesh.primitives() {
                let material = &self.model.materials()[primitive.material];
                if blended != (material.alpha_mode == AlphaMode::Blend) {
                    continue;
                }
                let (image, sampler) = self.textures.get(&primitive.material).unwrap_or(white);
                mesh.bind(pass, None)?;
                pass.push(0, &[Binding::texture(image.layer(0), sampler)])?;
                pass.constants(&self.constants(*to_view, material))?;
                pass.draw_indexed(primitive.indices.clone(), 0, 0..1)?;
            }
        }
        Ok(())
    }

    fn constants(&self, to_view: Mat4, material: &Material) -> Constants {
        // These factors mean little without their textures, which are not loaded.
        let emissive = material.emissive_texture.map_or(material.emissive, |_| Vec3::ZERO);
        let roughness = material.metallic_roughness_texture.map_or(material.roughness, |_| 0.6);
        Constants {
            to_view,
            frame: self.stage.frame,
            base_color: material.base_color,
            emissive,
            alpha_cutoff: match material.alpha_mode {
                AlphaMode::Mask(cutoff) => cutoff,
                AlphaMode::Opaque | AlphaMode::Blend => f32::MIN,
            },
            roughness,
            blended: (material.alpha_mode == AlphaMode::Blend).into(),
            unlit: material.unlit.into(),
            padding: 0,
        }
    }
}
