//! The usual design: tessellate into a `Vec`, copy it to a mapped buffer, draw one line list.
//!
//! It is given every easy advantage: packed colours, a table of sines, memory that is reused, and no
//! lock.

use std::f32::consts::TAU;
use std::mem::offset_of;

use anyhow::Result;
use bytemuck::{Pod, Zeroable};
use kelson_gfx::glam::{Vec2, Vec3};
use kelson_gfx::rhi::{
    Blend, Buffer, BufferDesc, Encoder, GraphicsDesc, Memory, Pipeline, Queue, Shader,
    VertexLayout, vk,
};
use kelson_gfx::{Color, shaders::include_spirv};

use super::Stage;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Vertex {
    position: Vec3,
    color: Color,
}

pub(super) struct VecCopy {
    lines: Vec<[Vertex; 2]>,
    circle: [Vec2; 17],
    buffer: Buffer,
    pipeline: Pipeline,
}

impl VecCopy {
    pub(super) fn new(stage: &Stage, memory: Memory) -> Result<Self> {
        // SAFETY: both are valid, and have no bindings.
        let shader = |spirv| unsafe { Shader::new("line list", spirv) };
        let vertex = shader(include_spirv!("../../shaders/line_list.vert.spv"))?;
        let fragment = shader(include_spirv!("../../shaders/line_list.frag.spv"))?;
        let layout = VertexLayout::per_vertex::<Vertex>()
            .attribute(0, vk::Format::R32G32B32_SFLOAT, offset_of!(Vertex, position))
            .attribute(1, vk::Format::R8G8B8A8_UNORM, offset_of!(Vertex, color));
        let desc = GraphicsDesc::new(&vertex, &fragment, stage.pass().targets())
            .vertices(layout)
            .topology(vk::PrimitiveTopology::LINE_LIST)
            .blend(Blend::ALPHA);
        let size = u64::from(super::LINES) * size_of::<[Vertex; 2]>() as u64;
        let buffer = BufferDesc::new(size, vk::BufferUsageFlags::VERTEX_BUFFER).memory(memory);
        Ok(Self {
            lines: Vec::new(),
            circle: std::array::from_fn(|i| Vec2::from_angle(TAU * i as f32 / 16.0)),
            buffer: stage.device.create_buffer("line list", &buffer)?,
            pipeline: stage.device.create_graphics_pipeline("line list", &desc)?,
        })
    }

    #[inline]
    pub(super) fn line(&mut self, from: Vec3, to: Vec3, color: Color) {
        self.lines.push([from, to].map(|position| Vertex { position, color }));
    }

    #[inline]
    pub(super) fn sphere(&mut self, center: Vec3, radius: f32, color: Color) {
        for [x, y] in [[Vec3::X, Vec3::Y], [Vec3::Y, Vec3::Z], [Vec3::Z, Vec3::X]] {
            let position = |at: Vec2| center + (x * at.x + y * at.y) * radius;
            let ring = self.circle.map(|at| Vertex { position: position(at), color });
            self.lines.extend(ring.array_windows::<2>());
        }
    }

    pub(super) fn clear(&mut self) {
        self.lines.clear();
    }

    pub(super) fn copy(&self) -> Result<()> {
        let size = size_of_val(&self.lines[..]) as u64;
        self.buffer.slice(..size).write()?.copy_from_slice(&self.lines);
        Ok(())
    }

    /// In place of `copy`, for a buffer in device memory.
    pub(super) fn upload(&self, stage: &Stage) -> Result<()> {
        let mut encoder = stage.device.encoder(Queue::Graphics)?;
        let size = size_of_val(&self.lines[..]) as u64;
        encoder.write_buffer(self.buffer.slice(..size), &self.lines)?;
        Ok(encoder.submit()?.wait()?)
    }

    pub(super) fn record(&self, stage: &Stage) -> Result<Encoder> {
        stage.record(|pass| {
            pass.pipeline(&self.pipeline)?;
            pass.constants(&stage.camera.view_projection())?;
            pass.vertices(0, &self.buffer)?;
            pass.draw(0..2 * self.lines.len() as u32, 0..1)
        })
    }
}
