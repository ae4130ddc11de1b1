//! Where draws are recorded: in a Kelson pass, or in a host engine's command buffer.

use std::ops::Range;

use kelson_gfx_core::painting::Constants;
use kelson_rhi::{BindingSet, HostFrame, Pass, Pipeline, Result, Targets, vk};

use super::upload::{Bytes, Resident};

/// One draw call with all that it needs.
pub(super) struct Draw<'a> {
    pub(super) pipeline: &'a Pipeline,
    /// The font, and the set that refers to it.
    pub(super) font: Option<(&'a Resident, &'a BindingSet)>,
    pub(super) constants: Constants,
    pub(super) records: (Bytes<'a>, Range<u64>),
    /// Vertices and indices. With them, `vertices` is a range of indices.
    pub(super) mesh: Option<[&'a Resident; 2]>,
    pub(super) vertices: Range<u32>,
    pub(super) instances: u32,
}

/// The attachments of a host engine's pass, for
/// [`DebugRenderer::draw_raw`](super::DebugRenderer::draw_raw).
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct RawTarget {
    pub(super) targets: Targets,
    pub(super) size: [u32; 2],
    pub(super) render_pass: Option<(vk::RenderPass, u32)>,
}

impl RawTarget {
    /// Dynamic rendering into attachments of these formats and this size. A format with both depth
    /// and stencil must be attached as both.
    pub fn new(targets: Targets, size: [u32; 2]) -> Self {
        Self { targets, size, render_pass: None }
    }

    /// A subpass of a classic render pass instead.
    pub fn render_pass(self, render_pass: vk::RenderPass, subpass: u32) -> Self {
        Self { render_pass: Some((render_pass, subpass)), ..self }
    }
}

pub(super) trait Recorder {
    /// The rectangle is not empty, and starts inside the attachments.
    fn viewport(&mut self, offset: [u32; 2], size: [u32; 2]) -> Result<()>;
    fn record(&mut self, draw: Draw<'_>) -> Result<()>;
}

impl Recorder for Pass<'_> {
    fn viewport(&mut self, offset: [u32; 2], size: [u32; 2]) -> Result<()> {
        self.scissor(offset, size);
        Pass::viewport(self, offset.map(|at| at as f32), size.map(|side| side as f32))
    }

    fn record(&mut self, draw: Draw<'_>) -> Result<()> {
        self.pipeline(draw.pipeline)?;
        if let Some((_, set)) = draw.font {
            self.bind(0, set)?;
        }
        self.constants(&draw.constants)?;
        match draw.records {
            (Bytes::Mapped(staged), range) => self.vertices(0, staged.slice(range))?,
            (Bytes::Resident(resident), range) => self.vertices(0, resident.buffer.slice(range))?,
        }
        let Some([vertices, indices]) = draw.mesh else {
            return self.draw(draw.vertices, 0..draw.instances);
        };
        self.vertices(1, &vertices.buffer)?;
        self.indices(&indices.buffer, vk::IndexType::UINT16)?;
        self.draw_indexed(draw.vertices, 0, 0..draw.instances)
    }
}

/// Made only by `draw_raw`, whose caller vouches that `commands` is recording inside `target`.
pub(super) struct Raw<'a> {
    pub(super) frame: &'a mut HostFrame,
    pub(super) commands: vk::CommandBuffer,
    pub(super) target: RawTarget,
}

impl Raw<'_> {
    fn lend(&mut self, resident: &Resident) -> Result<vk::Buffer> {
        let export = resident.export(self.frame.device())?;
        self.frame.keep(export);
        Ok(resident.buffer.raw())
    }
}

impl Recorder for Raw<'_> {
    fn viewport(&mut self, [x, y]: [u32; 2], [width, height]: [u32; 2]) -> Result<()> {
        let device = self.frame.device().raw();
        let [right, bottom] = self.target.size;
        let scissor = vk::Rect2D {
            offset: vk::Offset2D { x: x as i32, y: y as i32 },
            extent: vk::Extent2D { width: width.min(right - x), height: height.min(bottom - y) },
        };
        let [x, y, width, height] = [x, y, width, height].map(|value| value as f32);
        let viewport = vk::Viewport { x, y, width, height, min_depth: 0.0, max_depth: 1.0 };
        kelson_exit::guarded(|| {
            // SAFETY: the command buffer is recording, and the caller vouches for the size.
            unsafe { device.cmd_set_viewport(self.commands, 0, &[viewport]) };
            // SAFETY: as above, and it lies within the attachments.
            unsafe { device.cmd_set_scissor(self.commands, 0, &[scissor]) };
        });
        Ok(())
    }

    fn record(&mut self, draw: Draw<'_>) -> Result<()> {
        let (records, range) = draw.records;
        let (buffer, offset) = match records {
            Bytes::Mapped(staged) => {
                self.frame.keep(staged.clone());
                staged.raw()
            }
            Bytes::Resident(resident) => (self.lend(resident)?, 0),
        };
        let mesh = match draw.mesh {
            Some([vertices, indices]) => Some((self.lend(vertices)?, self.lend(indices)?)),
            None => None,
        };
        if let Some((font, set)) = draw.font {
            self.lend(font)?;
            self.frame.keep(set.clone());
        }
        self.frame.keep(draw.pipeline.clone());

        let device = self.frame.device().raw();
        let commands = self.commands;
        let point = vk::PipelineBindPoint::GRAPHICS;
        let pipeline = draw.pipeline;
        let layout = pipeline.raw_layout();
        let constants = bytemuck::bytes_of(&draw.constants);
        let count = draw.vertices.len() as u32;
        let first = draw.vertices.start;
        kelson_exit::guarded(|| {
            // SAFETY: the pipeline was made for the target, and the frame keeps it.
            unsafe { device.cmd_bind_pipeline(commands, point, pipeline.raw()) };
            if let Some((_, set)) = draw.font {
                // SAFETY: the set was made for these shaders, and the font in it is lent.
                unsafe {
                    device.cmd_bind_descriptor_sets(commands, point, layout, 0, &[set.raw()], &[])
                };
            }
            // SAFETY: this is the layout's one range.
            unsafe {
                device.cmd_push_constants(commands, layout, vk::ShaderStageFlags::ALL, 0, constants)
            };
            // SAFETY: the frame keeps the records.
            unsafe {
                device.cmd_bind_vertex_buffers(commands, 0, &[buffer], &[offset + range.start])
            };
            if let Some((vertices, indices)) = mesh {
                // SAFETY: the mesh is lent.
                unsafe { device.cmd_bind_vertex_buffers(commands, 1, &[vertices], &[0]) };
                // SAFETY: as above.
                unsafe {
                    device.cmd_bind_index_buffer(commands, indices, 0, vk::IndexType::UINT16)
                };
                // SAFETY: the pipeline has all its inputs, and the counts lie within them.
                unsafe { device.cmd_draw_indexed(commands, count, draw.instances, first, 0, 0) };
            } else {
                // SAFETY: as above.
                unsafe { device.cmd_draw(commands, count, draw.instances, first, 0) };
            }
        });
        Ok(())
    }
}
