//! Materials as plain numbers, with their textures in one bindless table.

use std::collections::BTreeSet;

use anyhow::Result;
use bytemuck::{Pod, Zeroable};
use kelson_gfx::glam::{Vec3, Vec4};
use kelson_gfx::model::{AlphaMode, Material};
use kelson_gfx::rhi::{Sampler, SamplerDesc, TextureTable};
use kelson_gfx::runtime::Handle;
use kelson_gfx::textures::CachedSlot;
use kelson_gfx::{Texture, TextureCache};

/// As in `scene.glsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Map {
    slot: u32,
    pub(super) uv_set: u32,
}

impl Map {
    pub(super) const NO_MAPS: [Self; 7] = [Self { slot: u32::MAX, uv_set: 0 }; 7];
}

/// As `Material` in `scene.glsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Record {
    base_color: Vec4,
    emissive: Vec3,
    cutoff: f32,
    metallic: f32,
    roughness: f32,
    normal_scale: f32,
    occlusion_strength: f32,
    maps: [Map; 7],
    double_sided: u32,
    unlit: u32,
    may_have_heights: u32,
    transmission: f32,
    padding: [u32; 2],
}

impl Record {
    pub(super) fn has_holes(&self) -> bool {
        self.cutoff != 0.0
    }
}

pub(super) struct Materials {
    pub(super) textures: TextureCache,
    pub(super) table: TextureTable,
    pub(super) records: Vec<Record>,
    /// A texture is in the table while its slot lives.
    slots: Vec<CachedSlot>,
    samplers: Vec<(SamplerDesc, Sampler)>,
}

impl Materials {
    pub(super) fn new(textures: &TextureCache) -> Result<Self> {
        Ok(Self {
            textures: textures.clone(),
            table: textures.gpu().device().create_texture_table()?,
            records: Vec::new(),
            slots: Vec::new(),
            samplers: Vec::new(),
        })
    }

    /// Gives a texture its slot, which can be used at once, and shows it when it has loaded.
    pub(super) fn map(&mut self, texture: &Handle<Texture>, desc: SamplerDesc) -> Result<Map> {
        let device = self.textures.gpu().device();
        let sampler = match self.samplers.iter().find(|(known, _)| *known == desc) {
            Some((_, sampler)) => sampler,
            None => &self.samplers.push_mut((desc, device.create_sampler(&desc)?)).1,
        };
        let slot = self.slots.push_mut(self.textures.insert(&self.table, texture, sampler)?);
        Ok(Map { slot: slot.index(), uv_set: 0 })
    }

    /// The maps are in the order of [`Material::maps`].
    pub(super) fn add(&mut self, material: &Material, maps: [Map; 7]) -> u32 {
        self.records.push(Record {
            base_color: material.base_color,
            emissive: material.emissive,
            cutoff: match material.alpha_mode {
                AlphaMode::Opaque if material.transmission > 0.0 => -1.0,
                AlphaMode::Opaque => 0.0,
                AlphaMode::Mask(cutoff) => cutoff,
                AlphaMode::Blend => -1.0,
            },
            metallic: material.metallic,
            roughness: material.roughness,
            normal_scale: material.normal_scale,
            occlusion_strength: material.occlusion_strength,
            maps,
            double_sided: material.double_sided.into(),
            unlit: material.unlit.into(),
            may_have_heights: material.normal_may_be_height.into(),
            transmission: material.transmission,
            padding: [0; 2],
        });
        self.records.len() as u32 - 1
    }

    pub(super) fn has_holes(&self) -> bool {
        self.records.iter().any(Record::has_holes)
    }

    pub(super) fn has_backs(&self) -> bool {
        self.records.iter().any(|record| record.double_sided != 0)
    }

    /// Blocks until every slot shows its texture, or that it has failed.
    pub(super) fn wait(&self) {
        self.slots.iter().for_each(|slot| _ = slot.wait());
    }

    pub(super) fn failures(&self) -> BTreeSet<String> {
        self.slots.iter().filter_map(|slot| Some(slot.handle().error()?.to_string())).collect()
    }
}
