//! The draw calls of one view: one for each bucket that holds something, in each batch. Where the
//! compute rasteriser takes the strokes of a layer, one draw stands for all of those.

use std::ops::Range;

use kelson_gfx_core::DepthOrder;
use kelson_gfx_core::painting::{Constants, QUAD};
use kelson_rhi::vk::{self, CompareOp};
use kelson_rhi::{Access, Error, Result};

use super::choice::{self, Load};
use super::collect::Collected;
use super::pipelines::{Key, Shaders};
use super::target::{Count, Draw, Recorder};
use super::upload::{Bytes, Resident};
use super::{GpuState, RawTarget, tiles};
use crate::DebugView;
use crate::frame::Contents;
use crate::mesh::Mesh;
use crate::record::{Bucket, Kind, Layer};

/// The opacity of what is behind something, in [`Depth::Dimmed`](crate::Depth::Dimmed).
const DIMMED: f32 = 0.2;

/// How a layer is drawn.
#[derive(Clone, Copy)]
struct Setting<'a> {
    target: &'a RawTarget,
    depth_test: Option<CompareOp>,
    constants: Constants,
    native: bool,
}

impl Setting<'_> {
    fn key(&self, shaders: Shaders) -> Key {
        let RawTarget { targets, render_pass, .. } = *self.target;
        Key { shaders, depth_test: self.depth_test, targets, render_pass }
    }
}

/// What the draws of a kind share.
struct Recipe<'a> {
    shaders: Shaders,
    /// The one buffer of set 0.
    table: Option<&'a Resident>,
    vertices: Option<&'a Resident>,
    indices: Option<&'a Resident>,
    /// Of indices, or without those, of vertices.
    range: Range<u32>,
}

impl GpuState {
    /// The records of a bucket: those of each retained group, then the frame's.
    pub(super) fn batches(&self, bucket: Bucket) -> impl Iterator<Item = (Bytes<'_>, Range<u64>)> {
        let groups = self.groups.iter();
        let groups =
            groups.map(|group| (group.records.as_ref().map(Bytes::Resident), &group.layout));
        let all = groups.chain([(self.records.as_ref().map(Bytes::Mapped), &self.layout)]);
        all.filter_map(move |(bytes, layout)| Some((bytes?, layout.range(bucket))))
            .filter(|(_, range)| !range.is_empty())
    }

    pub(super) fn draw(
        &self,
        recorder: &mut dyn Recorder,
        target: &RawTarget,
        view: &DebugView,
        contents: &Contents,
    ) -> Result<()> {
        let [offset, size] = view.viewport.unwrap_or([[0; 2], target.size]);
        let outside = (0..2).any(|axis| size[axis] == 0 || offset[axis] >= target.size[axis]);
        if outside || target.targets.color_formats().is_empty() {
            return Ok(());
        }
        contents.drawn(view.recorded(size));
        recorder.viewport(offset, size)?;
        for Collected(records) in &self.collected {
            recorder.hold(records, Collected::access())?;
        }
        let hidden_channels = contents.hidden;
        let screen = Constants { hidden_channels, ..Constants::screen(target.targets, size) };
        let world = Constants {
            view_projection: view.camera.view_projection().to_cols_array(),
            depth_bias: view.depth_bias(),
            ..screen
        };
        let view_projection = view.camera_2d.view_projection(screen.viewport).to_cols_array();
        let has_depth = target.targets.depth_format().is_some_and(|it| it != vk::Format::S8_UINT);
        let [in_front, behind] = match view.camera.depth_order {
            DepthOrder::Normal => [CompareOp::LESS_OR_EQUAL, CompareOp::GREATER],
            DepthOrder::Reversed => [CompareOp::GREATER_OR_EQUAL, CompareOp::LESS],
        };

        for layer in Layer::ALL {
            let mut draw = |depth_test, constants| {
                let setting = Setting { target, depth_test, constants, native: view.native_lines };
                self.draw_layer(recorder, contents, layer, setting)
            };
            match layer {
                Layer::Tested if has_depth => draw(Some(in_front), world)?,
                Layer::Dimmed if has_depth => {
                    draw(Some(behind), Constants { opacity: DIMMED, ..world })?;
                    draw(Some(in_front), world)?;
                }
                Layer::Tested | Layer::Dimmed | Layer::OnTop => draw(None, world)?,
                Layer::World2d => draw(None, Constants { view_projection, ..screen })?,
                Layer::Screen => draw(None, screen)?,
            }
        }
        Ok(())
    }

    fn draw_layer(
        &self,
        recorder: &mut dyn Recorder,
        contents: &Contents,
        layer: Layer,
        setting: Setting<'_>,
    ) -> Result<()> {
        let mut tiled = None;
        for bucket in Bucket::of_layer(layer) {
            // Fills come before the first stroked bucket, and labels after the last.
            if bucket.kind().is_stroked() && tiled.is_none() {
                tiled = Some(self.draw_tiles(recorder, contents, layer, setting)?);
            }
            if !(bucket.kind().is_stroked() && tiled == Some(true)) {
                for (bytes, range) in self.batches(bucket) {
                    let instances =
                        ((range.end - range.start) / bucket.record_size() as u64) as u32;
                    let count = |vertices| Count::Direct { vertices, instances };
                    self.draw_records(recorder, bucket.kind(), setting, (bytes, range), count)?;
                }
            }
            for collected in &self.collected {
                let Some(count) = collected.count(bucket) else { continue };
                let buffer = &collected.0.buffer;
                let records = (Bytes::Computed(buffer), 0..buffer.size());
                let setting = Setting { native: false, ..setting };
                self.draw_records(recorder, bucket.kind(), setting, records, |_| count)?;
            }
        }
        Ok(())
    }

    /// Draws the strokes of a layer with the compute rasteriser if that suits them, and says so.
    fn draw_tiles(
        &self,
        recorder: &mut dyn Recorder,
        contents: &Contents,
        layer: Layer,
        setting: Setting<'_>,
    ) -> Result<bool> {
        let Some(geometry) = &self.geometry else { return Ok(false) };
        if setting.depth_test.is_some() || setting.native || !self.may_use_tiles {
            return Ok(false);
        }
        let constants = setting.constants;
        let buckets = Bucket::of_layer(layer).filter(|bucket| bucket.kind().is_stroked());
        let mut load = Load { buckets: buckets.clone(), segments: 0, dispatches: 0 };
        for bucket in buckets.clone() {
            for (_, range) in self.batches(bucket) {
                let records = (range.end - range.start) / bucket.record_size() as u64;
                load.segments += records * geometry.edges_of(bucket.kind()).len() as u64;
                load.dispatches += 1;
            }
        }
        let segments = load.segments;
        if !choice::prefers_tiles(load, contents, geometry, &constants) {
            return Ok(false);
        }
        let Some(pipeline) = self.pipelines.get(setting.key(Shaders::Layer))? else {
            return Ok(false);
        };
        let pixels = match self.rasterise(recorder, buckets, segments, geometry, constants) {
            Ok(Some(pixels)) => pixels,
            // Quads need no memory of their own.
            Ok(None) | Err(Error::OutOfMemory(_)) => return Ok(false),
            Err(error) => return Err(error),
        };
        recorder.hold(&pixels, Access::STORAGE_READ)?;
        let set = pixels.set.get(&self.device, &pipeline, &pixels.buffer)?;
        let instances = tiles::counts(constants.viewport).element_product();
        recorder.record(Draw {
            pipeline: &pipeline,
            constants,
            set: Some((set, Bytes::Computed(&pixels.buffer))),
            records: None,
            vertices: None,
            indices: None,
            count: Count::Direct { vertices: QUAD, instances },
        })?;
        Ok(true)
    }

    fn draw_records<'a>(
        &self,
        recorder: &mut dyn Recorder,
        kind: Kind,
        setting: Setting<'_>,
        records: (Bytes<'_>, Range<u64>),
        count: impl FnOnce(Range<u32>) -> Count<'a>,
    ) -> Result<()> {
        let Some(recipe) = self.recipe(kind, setting.native) else { return Ok(()) };
        let Some(pipeline) = self.pipelines.get(setting.key(recipe.shaders))? else {
            self.pipelines.miss();
            return Ok(());
        };
        let mut constants = setting.constants;
        constants.flags |= match kind {
            Kind::Wire(Mesh::Arc) | Kind::Solid(Mesh::Arc) => Constants::ARC,
            Kind::Solid(mesh) if mesh.is_closed() => Constants::CLOSED,
            _ => 0,
        };
        let set = match recipe.table {
            Some(table) => Some((
                table.set.get(&self.device, &pipeline, &table.buffer)?,
                Bytes::Resident(table),
            )),
            None => None,
        };
        recorder.record(Draw {
            pipeline: &pipeline,
            constants,
            set,
            records: Some(records),
            vertices: recipe.vertices,
            indices: recipe.indices,
            count: count(recipe.range),
        })
    }

    /// `None` if no frame has had such a shape yet.
    fn recipe(&self, kind: Kind, native: bool) -> Option<Recipe<'_>> {
        let strip = |shaders, native| Recipe {
            shaders,
            table: None,
            vertices: None,
            indices: None,
            range: if native { 0..2 } else { QUAD },
        };
        Some(match kind {
            Kind::Line => strip(Shaders::Line { native }, native),
            Kind::JoinedLine => strip(Shaders::JoinedLine { native }, native),
            Kind::Point => strip(Shaders::Line { native: false }, false),
            Kind::Glyph => {
                Recipe { table: Some(self.font.as_ref()?), ..strip(Shaders::Glyph, false) }
            }
            Kind::Wire(mesh) => {
                let geometry = self.geometry.as_ref()?;
                let ranges = if native { &geometry.native_lines } else { &geometry.quads };
                Recipe {
                    shaders: Shaders::Wire { native },
                    table: Some(&geometry.edges),
                    vertices: None,
                    indices: Some(&geometry.indices),
                    range: ranges[mesh as usize].clone(),
                }
            }
            Kind::Solid(mesh) => {
                let geometry = self.geometry.as_ref()?;
                Recipe {
                    shaders: Shaders::Solid,
                    table: None,
                    vertices: Some(&geometry.faces),
                    indices: Some(&geometry.indices),
                    range: geometry.solids[mesh as usize].clone(),
                }
            }
        })
    }
}
