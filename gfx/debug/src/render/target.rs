//! Where draws are recorded: in a Kelson pass, or in a host engine's command buffer.

use std::ops::Range;
use std::sync::Arc;

use kelson_gfx_core::painting::Constants;
use kelson_rhi::{
    Access, BindingSet, Buffer, Encoder, HostFrame, Pass, Pipeline, Queue, Result, Targets, vk,
};

use super::buffers::Computed;
use super::upload::{Bytes, Resident};

/// One draw call with all that it needs.
pub(super) struct Draw<'a> {
    pub(super) pipeline: &'a Pipeline,
    pub(super) constants: Constants,
    /// Set 0, and the one buffer in it.
    pub(super) set: Option<(&'a BindingSet, Bytes<'a>)>,
    /// Vertex buffer 0.
    pub(super) records: Option<(Bytes<'a>, Range<u64>)>,
    /// Vertex buffer 1.
    pub(super) vertices: Option<&'a Resident>,
    pub(super) indices: Option<&'a Resident>,
    pub(super) count: Count<'a>,
}

pub(super) enum Count<'a> {
    /// A range of indices, or without those, of vertices.
    Direct { vertices: Range<u32>, instances: u32 },
    /// Arguments that `debug/collect.comp` wrote, in a buffer that the recorder holds.
    Indirect { buffer: &'a Buffer, offset: u64 },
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
    /// Keeps the buffer from being written again until the draws that follow have made `access`.
    fn hold(&mut self, computed: &Arc<Computed>, access: Access) -> Result<()>;
    /// Has these commands run before the draws.
    fn submit_ahead(&mut self, encoder: Encoder) -> Result<()>;
    fn record(&mut self, draw: Draw<'_>) -> Result<()>;
}

impl Recorder for Pass<'_> {
    fn viewport(&mut self, offset: [u32; 2], size: [u32; 2]) -> Result<()> {
        self.scissor(offset, size);
        Pass::viewport(self, offset.map(|at| at as f32), size.map(|side| side as f32))
    }

    fn hold(&mut self, computed: &Arc<Computed>, _: Access) -> Result<()> {
        self.keep(computed.clone());
        Ok(())
    }

    fn submit_ahead(&mut self, encoder: Encoder) -> Result<()> {
        Pass::submit_ahead(self, encoder)
    }

    fn record(&mut self, draw: Draw<'_>) -> Result<()> {
        self.pipeline(draw.pipeline)?;
        self.constants(&draw.constants)?;
        if let Some((set, _)) = draw.set {
            self.bind(0, set)?;
        }
        if let Some((bytes, range)) = draw.records {
            self.vertices(0, bytes.slice(range))?;
        }
        if let Some(vertices) = draw.vertices {
            self.vertices(1, &vertices.buffer)?;
        }
        if let Some(indices) = draw.indices {
            self.indices(&indices.buffer, vk::IndexType::UINT16)?;
        }
        match (draw.count, draw.indices.is_some()) {
            (Count::Direct { vertices, instances }, false) => self.draw(vertices, 0..instances),
            (Count::Direct { vertices, instances }, true) => {
                self.draw_indexed(vertices, 0, 0..instances)
            }
            // SAFETY: our shader wrote the arguments, and the device has their first instance.
            (Count::Indirect { buffer, offset }, false) => unsafe {
                self.draw_indirect(buffer.slice(offset..), 1)
            },
            // SAFETY: as above, and their indices are those of a mesh.
            (Count::Indirect { buffer, offset }, true) => unsafe {
                self.draw_indexed_indirect(buffer.slice(offset..), 1)
            },
        }
    }
}

/// Made only by `draw_raw`, whose caller vouches that `commands` is recording inside `target`.
pub(super) struct Raw<'a> {
    pub(super) frame: &'a mut HostFrame,
    pub(super) commands: vk::CommandBuffer,
    pub(super) target: RawTarget,
}

impl Raw<'_> {
    /// The buffer and the offset of the bytes, which the frame now keeps.
    fn lend(&mut self, bytes: Bytes<'_>) -> Result<(vk::Buffer, u64)> {
        match bytes {
            Bytes::Mapped(staged) => {
                self.frame.keep(staged.clone());
                Ok(staged.raw())
            }
            Bytes::Resident(resident) => {
                let export = resident.export(self.frame.device())?;
                self.frame.keep(export);
                Ok((resident.buffer.raw(), 0))
            }
            Bytes::Computed(buffer) => Ok((buffer.raw(), 0)),
        }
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

    fn hold(&mut self, computed: &Arc<Computed>, access: Access) -> Result<()> {
        let export = self.frame.device().export(&computed.buffer, Queue::Graphics, access)?;
        // In this order, so that the export has ended when the buffer is free again.
        self.frame.keep((export, computed.clone()));
        Ok(())
    }

    fn submit_ahead(&mut self, encoder: Encoder) -> Result<()> {
        encoder.submit().map(drop)
    }

    fn record(&mut self, draw: Draw<'_>) -> Result<()> {
        let records = match draw.records {
            Some((bytes, range)) => {
                Some(self.lend(bytes).map(|(buffer, start)| (buffer, start + range.start))?)
            }
            None => None,
        };
        let vertices = draw.vertices.map(|it| self.lend(Bytes::Resident(it))).transpose()?;
        let indices = draw.indices.map(|it| self.lend(Bytes::Resident(it))).transpose()?;
        if let Some((set, bytes)) = draw.set {
            self.lend(bytes)?;
            self.frame.keep(set.clone());
        }
        self.frame.keep(draw.pipeline.clone());

        let device = self.frame.device().raw();
        let commands = self.commands;
        let point = vk::PipelineBindPoint::GRAPHICS;
        let pipeline = draw.pipeline;
        let layout = pipeline.raw_layout();
        let constants = bytemuck::bytes_of(&draw.constants);
        kelson_exit::guarded(|| {
            // SAFETY: the pipeline was made for the target, and the frame keeps it.
            unsafe { device.cmd_bind_pipeline(commands, point, pipeline.raw()) };
            if let Some((set, _)) = draw.set {
                // SAFETY: the set was made for these shaders, and the buffer in it is lent.
                unsafe {
                    device.cmd_bind_descriptor_sets(commands, point, layout, 0, &[set.raw()], &[])
                };
            }
            // SAFETY: this is the layout's one range.
            unsafe {
                device.cmd_push_constants(commands, layout, vk::ShaderStageFlags::ALL, 0, constants)
            };
            for (slot, place) in [(0, records), (1, vertices)] {
                if let Some((buffer, offset)) = place {
                    // SAFETY: the buffer is lent.
                    unsafe { device.cmd_bind_vertex_buffers(commands, slot, &[buffer], &[offset]) };
                }
            }
            if let Some((buffer, offset)) = indices {
                // SAFETY: as above.
                unsafe {
                    device.cmd_bind_index_buffer(commands, buffer, offset, vk::IndexType::UINT16)
                };
            }
            match (draw.count, indices.is_some()) {
                // SAFETY: the pipeline has all its inputs, and the counts lie within them.
                (Count::Direct { vertices, instances }, false) => unsafe {
                    device.cmd_draw(commands, vertices.len() as u32, instances, vertices.start, 0)
                },
                // SAFETY: as above.
                (Count::Direct { vertices, instances }, true) => unsafe {
                    let count = vertices.len() as u32;
                    device.cmd_draw_indexed(commands, count, instances, vertices.start, 0, 0)
                },
                // SAFETY: as above, and the device has a first instance in indirect arguments.
                (Count::Indirect { buffer, offset }, false) => unsafe {
                    device.cmd_draw_indirect(commands, buffer.raw(), offset, 1, 0)
                },
                // SAFETY: as above.
                (Count::Indirect { buffer, offset }, true) => unsafe {
                    device.cmd_draw_indexed_indirect(commands, buffer.raw(), offset, 1, 0)
                },
            }
        });
        Ok(())
    }
}
