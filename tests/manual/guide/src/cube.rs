use std::{mem::offset_of, path::Path};

use kelson_gfx::glam::{Vec2, Vec3, Vec4};
use kelson_gfx::pipelines::{PipelineVariants, ShaderSource};
use kelson_gfx::rhi::{Binding, Buffer, Pass, Queue, Result, Sampler, SamplerDesc, Source};
use kelson_gfx::rhi::{VertexLayout, vk};
use kelson_gfx::{Camera, Texture, TextureCache, runtime::Handle, shaders::include_spirv};

#[repr(C)]
#[derive(Clone, Copy, bytemuck::NoUninit)]
struct Vertex {
    position: Vec3,
    normal: Vec3,
    uv: Vec2,
}

pub struct Cube {
    vertices: Buffer,
    pipelines: PipelineVariants,
    textures: TextureCache,
    pub texture: Handle<Texture>,
    sampler: Sampler,
}

impl Cube {
    pub fn new(textures: &TextureCache, picture: &Path) -> Result<Self> {
        let gpu = textures.gpu();
        let mut cmd = gpu.device().encoder(Queue::Upload)?;
        let vertices = cmd.upload_buffer("cube", vk::BufferUsageFlags::VERTEX_BUFFER, &faces())?;
        cmd.submit()?;

        // SAFETY: both shaders are valid, and write to no buffer.
        let shader = |name, spirv| unsafe { ShaderSource::from_spirv(name, spirv) };
        let vertex = shader("cube.vert", include_spirv!("../shaders/cube.vert.spv"));
        let fragment = shader("cube.frag", include_spirv!("../shaders/cube.frag.spv"));
        let pipelines = PipelineVariants::new(gpu, "cube", (vertex, fragment), |desc| {
            let vertices = VertexLayout::per_vertex::<Vertex>()
                .attribute(0, vk::Format::R32G32B32_SFLOAT, offset_of!(Vertex, position))
                .attribute(1, vk::Format::R32G32B32_SFLOAT, offset_of!(Vertex, normal))
                .attribute(2, vk::Format::R32G32_SFLOAT, offset_of!(Vertex, uv));
            let places = VertexLayout::per_instance::<Vec4>();
            desc.vertices(vertices)
                .vertices(places.attribute(3, vk::Format::R32G32B32A32_SFLOAT, 0))
                .cull(vk::CullModeFlags::BACK)
                .depth(vk::CompareOp::GREATER)
        });

        let texture = textures.texture(picture);
        let sampler = gpu.device().create_sampler(&SamplerDesc::LINEAR)?;
        Ok(Self { vertices, pipelines, textures: textures.clone(), texture, sampler })
    }

    /// Draws `count` cubes. Each of `places` is a `Vec4`: the centre, and half the side.
    pub fn draw(&self, pass: &mut Pass, camera: &Camera, places: Source, count: u32) -> Result<()> {
        let Some(pipeline) = self.pipelines.get(pass.targets()).try_get() else { return Ok(()) };
        let image = self.textures.image_or_placeholder(&self.texture);
        pass.pipeline(&pipeline)?;
        pass.push(0, &[Binding::texture(&image, &self.sampler)])?;
        pass.constants(&camera.view_projection())?;
        pass.vertices(0, &self.vertices)?;
        pass.vertices(1, places)?;
        pass.draw(0..36, 0..count)
    }
}

/// Two triangles for each face, counter-clockwise from outside.
fn faces() -> Vec<Vertex> {
    let mut vertices = Vec::new();
    for normal in Vec3::AXES.into_iter().flat_map(|axis| [axis, -axis]) {
        let up = if normal.y == 0.0 { Vec3::Y } else { Vec3::NEG_Z };
        for uv in [Vec2::ZERO, Vec2::Y, Vec2::ONE, Vec2::ZERO, Vec2::ONE, Vec2::X] {
            let corner = uv * 2.0 - 1.0;
            let position = normal + up.cross(normal) * corner.x - up * corner.y;
            vertices.push(Vertex { position, normal, uv });
        }
    }
    vertices
}
