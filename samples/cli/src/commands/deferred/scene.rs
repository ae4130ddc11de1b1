//! The scene as the GPU holds it. It is uploaded once, and nothing waits for that: the first frame
//! uses it, and Kelson orders the queues and moves the buffers between them.

use anyhow::Result;
use bytemuck::{NoUninit, cast_slice};
use kelson_gfx::glam::Mat4;
use kelson_gfx::rhi::vk::{self, BufferUsageFlags as Usage};
use kelson_gfx::rhi::{
    Binding, BindingDesc, BindingSet, BlasDesc, Buffer, BufferDesc, Device, Geometry, Instance,
    Instances, Queue, Tlas, TlasDesc,
};

use super::Shadows;
use super::geometry::{Arrays, Vertex};
use super::materials::Materials;

/// One copy of a part. As in `scene.glsl`.
#[derive(Clone, Copy, NoUninit)]
#[repr(C)]
pub(super) struct Object {
    to_world: Mat4,
    scale: f32,
    part: u32,
    material: u32,
    padding: u32,
}

impl Object {
    /// `to_world` scales all axes alike.
    pub(super) fn new(to_world: Mat4, part: u32, material: u32) -> Self {
        Self { to_world, scale: to_world.x_axis.length(), part, material, padding: 0 }
    }
}

/// All that a scene is made from.
pub(super) struct Content {
    pub(super) arrays: Arrays,
    pub(super) materials: Materials,
    pub(super) objects: Vec<Object>,
}

/// What can be copied: parts, each with the materials that a copy picks one of.
pub(super) type Shape = Vec<(u32, Vec<u32>)>;

pub(super) struct Scene {
    /// Set 0 of every pipeline.
    pub(super) bindings: BindingSet,
    pub(super) indices: Buffer,
    pub(super) materials: Materials,
    /// For shadows from rays.
    pub(super) structure: Option<Tlas>,
    pub(super) object_count: u32,
    /// All shadows lie this near to the origin.
    pub(super) radius: f32,
}

impl Scene {
    pub(super) fn upload(
        device: &Device,
        content: Content,
        radius: f32,
        shadows: Shadows,
    ) -> Result<Self> {
        let Content { arrays, materials, objects } = &content;
        let mut usage = Usage::STORAGE_BUFFER | Usage::INDEX_BUFFER;
        if shadows == Shadows::Rays {
            usage |= Geometry::USAGE;
        }
        let mut cmd = device.encoder(Queue::Upload)?;
        let mut upload = |name, bytes: &[u8]| -> Result<Buffer> {
            let buffer = device.create_buffer(name, &BufferDesc::new(bytes.len() as u64, usage))?;
            cmd.write_buffer(&buffer, bytes)?;
            Ok(buffer)
        };
        let buffers = [
            upload("objects", cast_slice(objects))?,
            upload("parts", cast_slice(&arrays.parts))?,
            upload("materials", cast_slice(&materials.records))?,
            upload("vertices", cast_slice(&arrays.vertices))?,
            upload("indices", cast_slice(&arrays.indices))?,
            upload("meshlets", cast_slice(&arrays.meshlets))?,
            upload("meshlet words", cast_slice(&arrays.words))?,
        ];
        cmd.submit()?;

        let layout = device.create_binding_layout(&[BindingDesc::storage_buffer(4); 7])?;
        let [_, _, _, vertices, indices, ..] = &buffers;
        Ok(Self {
            bindings: layout.create_set(&buffers.each_ref().map(Binding::buffer))?,
            indices: indices.clone(),
            structure: match shadows {
                Shadows::Map => None,
                Shadows::Rays => Some(build_structure(device, &content, vertices, indices)?),
            },
            object_count: objects.len() as u32,
            radius,
            materials: content.materials,
        })
    }
}

/// A bottom-level structure for the finest level of each part, and an instance for each object.
fn build_structure(
    device: &Device,
    content: &Content,
    vertices: &Buffer,
    indices: &Buffer,
) -> Result<Tlas> {
    let mut has_holes = vec![false; content.arrays.parts.len()];
    for object in &content.objects {
        has_holes[object.part as usize] |=
            content.materials.records[object.material as usize].has_holes();
    }
    let geometries = content.arrays.parts.iter().zip(has_holes).map(|(part, has_holes)| {
        let first = 4 * u64::from(part.levels[0].first_index);
        let own = indices.slice(first..first + 4 * u64::from(part.levels[0].index_count));
        let triangles = Geometry::triangles(vertices, size_of::<Vertex>() as _);
        // SAFETY: every index is that of a vertex.
        let triangles = unsafe { triangles.indices(own, vk::IndexType::UINT32) };
        [if has_holes { triangles.non_opaque() } else { triangles }]
    });
    let geometries = Vec::from_iter(geometries);
    let descs = Vec::from_iter(geometries.iter().map(|geometry| BlasDesc::new("part", geometry)));

    let mut cmd = device.encoder(Queue::Compute)?;
    let parts = cmd.build_blases(&descs)?;
    let mut instances = Instances::new();
    for object in &content.objects {
        let instance = Instance::new(&parts[object.part as usize]);
        instances.push(instance.transform(object.to_world.to_cols_array()))?;
    }
    let structure = device.create_tlas("scene", &TlasDesc::new(content.objects.len() as u32))?;
    cmd.build_tlas(&structure, &instances)?;
    cmd.submit()?;
    Ok(structure)
}
