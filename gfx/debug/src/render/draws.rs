//! The draw calls of one view: one for each bucket that holds something, in each batch.

use std::ops::Range;

use kelson_gfx_core::DepthOrder;
use kelson_gfx_core::painting::{Constants, QUAD};
use kelson_rhi::vk::{self, CompareOp};
use kelson_rhi::{Binding, BindingSet, Pipeline, Result};

use super::pipelines::{Key, Shaders};
use super::target::{Draw, Recorder};
use super::upload::{Bytes, Resident};
use super::{DebugView, GpuState, RawTarget};
use crate::mesh::Mesh;
use crate::record::{Bucket, Kind, Layer};
use crate::state::Hidden;

/// The opacity of what is behind something, in [`Depth::Dimmed`](crate::Depth::Dimmed).
const DIMMED: f32 = 0.2;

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
        hidden_channels: Hidden,
    ) -> Result<()> {
        let [offset, size] = view.viewport.unwrap_or([[0; 2], target.size]);
        let outside = (0..2).any(|axis| size[axis] == 0 || offset[axis] >= target.size[axis]);
        if outside || target.targets.color_formats().is_empty() {
            return Ok(());
        }
        recorder.viewport(offset, size)?;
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

        for bucket in Bucket::all() {
            let mut draw = |depth_test, constants| {
                self.draw_bucket(recorder, (target, view), bucket, depth_test, constants)
            };
            match bucket.layer() {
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

    fn draw_bucket(
        &self,
        recorder: &mut dyn Recorder,
        (target, view): (&RawTarget, &DebugView),
        bucket: Bucket,
        depth_test: Option<CompareOp>,
        mut constants: Constants,
    ) -> Result<()> {
        let native = view.native_lines;
        let kind = bucket.kind();
        let (shaders, mesh, vertices) = match (kind, &self.geometry) {
            (Kind::Line, _) if native => (Shaders::Line { native }, None, 0..2),
            (Kind::Line | Kind::Point, _) => (Shaders::Line { native: false }, None, QUAD),
            (Kind::Glyph, _) => (Shaders::Glyph, None, QUAD),
            (Kind::Wire(mesh), Some(geometry)) => {
                let ranges = if native { &geometry.native_lines } else { &geometry.quads };
                (
                    Shaders::Wire { native },
                    Some([&geometry.edges, &geometry.indices]),
                    ranges[mesh as usize].clone(),
                )
            }
            (Kind::Solid(mesh), Some(geometry)) => (
                Shaders::Solid,
                Some([&geometry.faces, &geometry.indices]),
                geometry.solids[mesh as usize].clone(),
            ),
            // No frame has had such a shape yet.
            (Kind::Wire(_) | Kind::Solid(_), None) => return Ok(()),
        };
        if matches!(shaders, Shaders::Line { native: true } | Shaders::Wire { native: true }) {
            constants.flags |= Constants::NATIVE_LINES;
        }
        constants.flags |= match kind {
            Kind::Wire(Mesh::Arc) | Kind::Solid(Mesh::Arc) => Constants::ARC,
            Kind::Solid(mesh) if mesh.is_closed() => Constants::CLOSED,
            _ => 0,
        };

        let key =
            Key { shaders, depth_test, targets: target.targets, render_pass: target.render_pass };
        if self.batches(bucket).next().is_none() {
            return Ok(());
        }
        let Some(pipeline) = self.pipelines.get(key)? else { return Ok(()) };
        let font = self.font.as_ref().filter(|_| kind == Kind::Glyph);
        let font = font.map(|font| self.font_set(font, &pipeline).map(|set| (font, set)));
        let font = font.transpose()?;
        for (bytes, range) in self.batches(bucket) {
            recorder.record(Draw {
                pipeline: &pipeline,
                instances: ((range.end - range.start) / bucket.record_size() as u64) as u32,
                records: (bytes, range),
                vertices: vertices.clone(),
                font,
                constants,
                mesh,
            })?;
        }
        Ok(())
    }

    /// One set serves every variant of the text pipeline.
    fn font_set(&self, font: &Resident, pipeline: &Pipeline) -> Result<&BindingSet> {
        if let Some(set) = self.font_set.get() {
            return Ok(set);
        }
        let set = self.device.create_binding_set(pipeline, 0, &[Binding::buffer(&font.buffer)])?;
        Ok(self.font_set.get_or_init(|| set))
    }
}
