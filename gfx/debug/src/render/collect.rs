//! Collecting what shaders have drawn, on the GPU.
//!
//! Shaders append their calls to one list, in any order, and count them by bucket. One dispatch
//! turns the calls into the records that the CPU would have made, sorts those, and writes an
//! indirect draw for each bucket. The list is then free for the next frame.

use std::sync::{Arc, LazyLock, Weak};

use bytemuck::{Pod, Zeroable};
use glam::{Vec2, Vec3};
use kelson_gfx_core::text::{Anchor, Glyph};
use kelson_rhi::{Access, Binding, Encoder, Queue, Result};
use smallvec::SmallVec;

use super::GpuState;
use super::buffers::Computed;
use super::pipelines::Kernel;
use super::target::Count;
use crate::frame::Contents;
use crate::label;
use crate::mesh::Mesh;
use crate::record::{Bucket, Kind, Layer};
use crate::shader_buffer::{ROOM, ShaderBuffer};

/// In the order of `debug/collect.comp`.
const LAYERS: [Layer; 4] = [Layer::Tested, Layer::Dimmed, Layer::OnTop, Layer::Screen];
const MESHES: [Mesh; 3] = [Mesh::Sphere, Mesh::Box, Mesh::Arrow];
const KINDS: [Kind; 6] = {
    let [sphere, cuboid, arrow] = MESHES;
    [
        Kind::Line,
        Kind::Wire(sphere),
        Kind::Wire(cuboid),
        Kind::Wire(arrow),
        Kind::Point,
        Kind::Glyph,
    ]
};
const BUCKETS: usize = LAYERS.len() * KINDS.len();
/// Bytes for the arguments of one draw.
const ARGUMENTS: u64 = 32;
/// In the order of `debug/digits.glsl`.
const CHARACTERS: &str = "0123456789-.einfNa";

/// The push constants of `debug/collect.comp`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Constants {
    glyphs: [u32; CHARACTERS.len()],
    advance: f32,
    baselines: [f32; 2],
    channel: u32,
    outlines: [[u32; 2]; MESHES.len()],
}

/// With all that is known of the font.
static TYPESET: LazyLock<Constants> = LazyLock::new(|| {
    let [centred, hanging] = [Anchor::CENTER, Anchor::TOP_LEFT].map(|anchor| {
        let mut glyphs = Vec::<Glyph>::new();
        let look = label::LOOK.anchor(anchor);
        look.lay_out(CHARACTERS, Vec3::ZERO, Vec2::ZERO, |glyph| glyphs.push(glyph));
        glyphs
    });
    Constants {
        glyphs: std::array::from_fn(|index| hanging[index].index_and_size),
        advance: hanging[1].offset.x,
        baselines: [centred[0].offset.y, hanging[0].offset.y],
        ..Constants::zeroed()
    }
});

/// The arguments and records of one [`ShaderBuffer`]'s frame.
pub(super) struct Collected(pub(super) Arc<Computed>);

impl Collected {
    /// How draws read it.
    pub(super) fn access() -> Access {
        let [vertex, indirect] = [Access::VERTEX, Access::INDIRECT];
        let stages = vertex.stages() | indirect.stages();
        // SAFETY: each of the two accesses keeps its stage.
        unsafe { Access::new(stages, vertex.mask() | indirect.mask(), vertex.layout()) }
    }

    /// `None` if shaders cannot draw into the bucket.
    pub(super) fn count(&self, bucket: Bucket) -> Option<Count<'_>> {
        let layer = LAYERS.iter().position(|&layer| layer == bucket.layer())?;
        let kind = KINDS.iter().position(|&kind| kind == bucket.kind())?;
        let offset = (layer * KINDS.len() + kind) as u64 * ARGUMENTS;
        let flat_mesh = bucket.layer() == Layer::Screen && matches!(bucket.kind(), Kind::Wire(_));
        (!flat_mesh).then_some(Count::Indirect { buffer: &self.0.buffer, offset })
    }
}

impl GpuState {
    /// Without an encoder, it submits one of its own.
    pub(super) fn collect(
        &mut self,
        contents: &Contents,
        encoder: Option<&mut Encoder>,
    ) -> Result<()> {
        let sources: SmallVec<[_; 4]> = {
            let persistent = contents.sink.shared.persistent.lock();
            persistent.shader_buffers.iter().filter_map(Weak::upgrade).collect()
        };
        if sources.is_empty() {
            return Ok(());
        }
        self.upload_geometry()?;
        self.upload_font()?;
        let mut own = None;
        let encoder = match encoder {
            Some(encoder) => encoder,
            None => own.insert(self.device.encoder(Queue::Graphics)?),
        };
        encoder.scope("debug shapes of shaders", |encoder| {
            sources.iter().try_for_each(|source| self.collect_from(source, encoder))
        })?;
        own.map_or(Ok(()), |encoder| encoder.submit().map(drop))
    }

    fn collect_from(&mut self, source: &ShaderBuffer, encoder: &mut Encoder) -> Result<()> {
        let (Some(pipeline), Some(geometry)) =
            (self.pipelines.kernel(Kernel::Collect)?, &self.geometry)
        else {
            self.pipelines.miss();
            return source.discard(encoder);
        };
        let size = BUCKETS as u64 * ARGUMENTS + u64::from(source.capacity) * ROOM;
        let records = self.buffers.take(&self.device, size)?;
        let outline = |mesh: Mesh| &geometry.quads[mesh as usize];
        let constants = Constants {
            channel: u32::from(source.channel) << 24,
            outlines: MESHES.map(outline).map(|indices| [indices.start, indices.end]),
            ..*TYPESET
        };
        encoder.discard(&records.buffer)?;
        encoder
            .compute(&pipeline)
            .push(0, &[Binding::buffer(&source.buffer), Binding::buffer(&records.buffer)])
            .constants(&constants)
            .dispatch_threads([source.capacity.max(BUCKETS as u32), 1, 1])?;
        source.restart(encoder)?;
        encoder.keep(records.clone());
        self.collected.push(Collected(records));
        Ok(())
    }
}
