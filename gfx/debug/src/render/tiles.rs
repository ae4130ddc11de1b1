//! A rasteriser in compute shaders, for very many short strokes without a depth test.
//!
//! It blends in the order of the calls and with the coverage of the quads, so the picture is theirs.
//!
//! 1. `debug/bin.comp` projects and culls the segments, 128 to a group. For each column and each row
//!    of tiles, it writes a bit for each segment whose bounds touch it.
//! 2. `debug/tile.comp` finds a tile's segments as the bits that its column and its row share. They
//!    are in order as they stand, so there is no list to grow, to overflow or to sort. It blends them
//!    into a layer.
//! 3. The pass draws the layer's tiles that hold something.
//!
//! The first two steps go through the segments in rounds, so their memory is bounded. A pass can hold
//! no dispatch, and so they have an encoder of their own, which is submitted ahead of the pass's.

use std::ops::Range;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use glam::{UVec2, Vec2};
use kelson_gfx_core::painting::Constants;
use kelson_rhi::{Binding, Buffer, Encoder, Pipeline, Queue, Result};

use super::GpuState;
use super::buffers::Computed;
use super::geometry::Geometry;
use super::pipelines::Kernel;
use super::target::Recorder;
use super::upload::Bytes;
use crate::mesh::Mesh;
use crate::record::{Bucket, Kind};

/// A tile's side in pixels. This and the next three are those of `debug/tiles.glsl`.
pub(super) const TILE: u32 = 16;
const GROUP: u32 = 128;
const SEGMENT_BYTES: u64 = 48;
const PIXEL_BYTES: u64 = 8;
/// Groups in a round: enough to keep a large card busy.
const MOST_GROUPS: u32 = 4096;
/// A multiple of the alignment that any device asks of a storage buffer.
const ALIGNMENT: u64 = 256;

/// The uniforms of `debug/bin.comp`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Job {
    kind: u32,
    /// In 16 bytes, from the start of the binding.
    first_record: u32,
    record_count: u32,
    first_edge: u32,
    edge_count: u32,
    first_group: u32,
    mask_stride: u32,
}

/// The push constants of `debug/tile.comp`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Round {
    viewport: Vec2,
    group_count: u32,
    mask_stride: u32,
    is_first: u32,
}

/// The columns and rows of tiles in a viewport.
pub(super) fn counts(viewport: Vec2) -> UVec2 {
    viewport.as_uvec2().map(|side| side.div_ceil(TILE))
}

struct Rasteriser<'a> {
    encoder: &'a mut Encoder,
    bin: Pipeline,
    tile: Pipeline,
    geometry: &'a Geometry,
    constants: Constants,
    /// The segments, the bounds and the masks of a round.
    scratch: [Binding<'a>; 3],
    layer: &'a Buffer,
    round: Round,
}

impl GpuState {
    /// Has the buckets, which hold so many segments, drawn into a layer ahead of the recorder's draws.
    /// `None` if that cannot be done now.
    pub(super) fn rasterise(
        &self,
        recorder: &mut dyn Recorder,
        buckets: impl Iterator<Item = Bucket>,
        segments: u64,
        geometry: &Geometry,
        constants: Constants,
    ) -> Result<Option<Arc<Computed>>> {
        let tiles = counts(constants.viewport).as_u64vec2();
        let layer_size = tiles.element_product() * u64::from(TILE * TILE + 1) * PIXEL_BYTES;
        let groups = segments.div_ceil(GROUP.into()).next_power_of_two().min(MOST_GROUPS.into());
        let sizes = [u64::from(GROUP) * SEGMENT_BYTES, 16, 16 * tiles.element_sum()]
            .map(|each| each * groups);
        let largest = sizes.into_iter().fold(layer_size, u64::max);
        if largest > self.device.limits().max_storage_buffer_range.into() {
            return Ok(None);
        }
        let bin = self.pipelines.kernel(Kernel::Bin)?;
        let tile = self.pipelines.kernel(Kernel::Tile)?;
        let (Some(bin), Some(tile)) = (bin, tile) else { return Ok(None) };

        let mut end = 0;
        let ranges = sizes.map(|size| {
            let start = u64::next_multiple_of(end, ALIGNMENT);
            end = start + size;
            start..end
        });
        // Work on one queue is in order, so the next user of the scratch need not wait on the CPU.
        let scratch = self.buffers.take(&self.device, end)?;
        let layer = self.buffers.take(&self.device, layer_size)?;
        let mut encoder = self.device.encoder(Queue::Graphics)?;
        encoder.scope("debug tiles", |encoder| {
            let mut rasteriser = Rasteriser {
                encoder,
                bin,
                tile,
                geometry,
                constants,
                scratch: ranges.map(|range| Binding::buffer(scratch.buffer.slice(range))),
                layer: &layer.buffer,
                round: Round {
                    viewport: constants.viewport,
                    group_count: 0,
                    mask_stride: groups as u32,
                    is_first: 1,
                },
            };
            for bucket in buckets {
                self.batches(bucket)
                    .try_for_each(|(bytes, range)| rasteriser.add(bucket, bytes, range))?;
            }
            rasteriser.end_round()
        })?;
        recorder.submit_ahead(encoder)?;
        Ok(Some(layer))
    }
}

impl Rasteriser<'_> {
    fn add(&mut self, bucket: Bucket, bytes: Bytes<'_>, mut range: Range<u64>) -> Result<()> {
        let edges = self.geometry.edges_of(bucket.kind());
        let edge_count = edges.len() as u32;
        let record_size = bucket.record_size() as u64;
        let mut constants = self.constants;
        if bucket.kind() == Kind::Wire(Mesh::Arc) {
            constants.flags |= Constants::ARC;
        }
        while !range.is_empty() {
            let room = (self.round.mask_stride - self.round.group_count) * GROUP / edge_count;
            let record_count = ((range.end - range.start) / record_size).min(room.into()) as u32;
            if record_count == 0 {
                self.end_round()?;
                continue;
            }
            let end = range.start + u64::from(record_count) * record_size;
            let job = Job {
                kind: match bucket.kind() {
                    Kind::Line | Kind::Point => 0,
                    Kind::JoinedLine => 1,
                    Kind::Wire(_) => 2,
                    Kind::Solid(_) | Kind::Glyph => unreachable!("they have no segments"),
                },
                first_record: (range.start % ALIGNMENT / 16) as u32,
                record_count,
                first_edge: edges.start,
                edge_count,
                first_group: self.round.group_count,
                mask_stride: self.round.mask_stride,
            };
            let table = Binding::buffer(&self.geometry.edges.buffer);
            let records = Binding::buffer(bytes.slice(range.start - range.start % ALIGNMENT..end));
            let [segments, bounds, masks] = self.scratch.clone();
            let groups = (record_count * edge_count).div_ceil(GROUP);
            self.encoder
                .compute(&self.bin)
                .push(0, &[table, records, segments, bounds, masks, Binding::value(&job)])
                .constants(&constants)
                .dispatch([groups, 1, 1])?;
            self.round.group_count += groups;
            range.start = end;
        }
        Ok(())
    }

    fn end_round(&mut self) -> Result<()> {
        let [segments, bounds, masks] = self.scratch.clone();
        self.encoder
            .compute(&self.tile)
            .push(0, &[segments, bounds, masks, Binding::buffer(self.layer)])
            .constants(&self.round)
            .dispatch(counts(self.round.viewport).extend(1).into())?;
        self.round = Round { group_count: 0, is_first: 0, ..self.round };
        Ok(())
    }
}
