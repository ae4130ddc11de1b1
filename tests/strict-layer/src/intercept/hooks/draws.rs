//! Draws and dispatches, with the vertex, index and indirect bytes that they read.

use std::ffi::c_void;
use std::ops::Range;

use ash::vk::{self, PipelineBindPoint as Point};

use crate::intercept::ffi::{array, commands};
use crate::model::{Part, Recorder, Use};

const DRAW: u64 = size_of::<vk::DrawIndirectCommand>() as u64;
const DRAW_INDEXED: u64 = size_of::<vk::DrawIndexedIndirectCommand>() as u64;
const DRAW_MESH_TASKS: u64 = size_of::<vk::DrawMeshTasksIndirectCommandEXT>() as u64;
const DISPATCH: u64 = size_of::<vk::DispatchIndirectCommand>() as u64;

/// The first and the count of some vertices, instances or indices, where the command gives them.
type Elements = Option<(u32, u32)>;

/// The bytes that elements take in a bound range, if each takes `within` of its stride.
fn locate(
    bound: &Part,
    elements: Elements,
    stride: u64,
    within: Range<u64>,
) -> (Option<Part>, Use) {
    let (Some((first, count)), Some(span)) = (elements, bound.spans.first()) else {
        return (Some(bound.clone()), Use::ReadSomewhere);
    };
    let start = span.start + u64::from(first) * stride;
    let end = (start + u64::from(count.saturating_sub(1)) * stride + within.end).min(span.end);
    let start = start + within.start;
    ((count > 0).then(|| bound.resource.bytes(start, end.saturating_sub(start))), Use::Read)
}

impl Recorder<'_> {
    fn draw(&mut self, vertices: Elements, instances: Elements) {
        let Some(pipeline) = self.bound.pipelines.get(&Point::GRAPHICS).cloned() else { return };
        for input in &pipeline.vertices {
            let Some(bound) = self.bound.vertices.get(&input.binding) else { continue };
            let Some(part) = &bound.part else { continue };
            let stride = if pipeline.dynamic_stride { bound.dynamic_stride } else { input.stride };
            let elements = input.rate.and_then(|rate| {
                if rate == vk::VertexInputRate::VERTEX { vertices } else { instances }
            });
            let (part, usage) = locate(part, elements, stride, input.attributes.clone());
            self.touch(part, usage);
        }
        self.run_shaders(Point::GRAPHICS);
    }

    fn draw_indexed(&mut self, indices: Elements, instances: Elements) {
        if let Some((bound, size)) = &self.bound.indices {
            let (part, usage) = locate(bound, indices, *size, 0..*size);
            self.touch(part, usage);
        }
        self.draw(None, instances);
    }

    fn read_arguments(
        &mut self,
        from: vk::Buffer,
        offset: u64,
        count: u32,
        stride: u32,
        size: u64,
    ) {
        let each = (0..u64::from(count)).map(|index| (offset + index * u64::from(stride), size));
        self.touch(self.objects.buffers.get(&from).map(|buffer| buffer.spans(each)), Use::Read);
    }

    /// A draw whose count is in a buffer reads an unknown number of its arguments.
    fn read_counted(
        &mut self,
        from: vk::Buffer,
        offset: u64,
        counter: vk::Buffer,
        at: u64,
        size: u64,
    ) {
        self.touch_bytes(counter, at, 4, Use::Read);
        self.touch_bytes(from, offset, size, Use::ReadSomewhere);
    }

    fn bind_vertices(
        &mut self,
        first: u32,
        buffers: &[vk::Buffer],
        offsets: &[u64],
        sizes: &[u64],
        strides: &[u64],
    ) {
        for (index, (&buffer, &offset)) in buffers.iter().zip(offsets).enumerate() {
            let bound = self.bound.vertices.entry(first + index as u32).or_default();
            bound.part = self.objects.bytes(
                buffer,
                offset,
                sizes.get(index).copied().unwrap_or(vk::WHOLE_SIZE),
            );
            bound.dynamic_stride = strides.get(index).copied().unwrap_or(bound.dynamic_stride);
        }
    }

    fn bind_indices(&mut self, buffer: vk::Buffer, offset: u64, size: u64, kind: vk::IndexType) {
        let index_size = match kind {
            vk::IndexType::UINT32 => 4,
            vk::IndexType::UINT16 => 2,
            _ => 1,
        };
        self.bound.indices =
            self.objects.bytes(buffer, offset, size).map(|part| (part, index_size));
    }
}

commands! {
    COMMANDS, |recorder|

    fn vkCmdBindPipeline(point: Point, pipeline: vk::Pipeline) {
        let known = recorder.objects.pipelines.get(&pipeline).cloned();
        recorder.bound.pipelines.insert(point, known.unwrap_or_default());
    }

    fn vkCmdBindShadersEXT(
        count: u32, stages: *const vk::ShaderStageFlags, shaders: *const c_void,
    ) {
        for &stage in array!(stages, count) {
            let compute = stage == vk::ShaderStageFlags::COMPUTE;
            let point = if compute { Point::COMPUTE } else { Point::GRAPHICS };
            recorder.bound.pipelines.remove(&point);
        }
    }

    fn vkCmdBindVertexBuffers(
        first: u32, count: u32, buffers: *const vk::Buffer, offsets: *const u64,
    ) {
        recorder.bind_vertices(first, array!(buffers, count), array!(offsets, count), &[], &[])
    }

    fn vkCmdBindVertexBuffers2(
        first: u32, count: u32, buffers: *const vk::Buffer,
        offsets: *const u64, sizes: *const u64, strides: *const u64,
    ) {
        let [offsets, sizes, strides] = [offsets, sizes, strides].map(|list| array!(list, count));
        recorder.bind_vertices(first, array!(buffers, count), offsets, sizes, strides)
    }

    fn vkCmdBindIndexBuffer(indices: vk::Buffer, offset: u64, kind: vk::IndexType) {
        recorder.bind_indices(indices, offset, vk::WHOLE_SIZE, kind)
    }

    fn vkCmdBindIndexBuffer2(indices: vk::Buffer, offset: u64, size: u64, kind: vk::IndexType) {
        recorder.bind_indices(indices, offset, size, kind)
    }

    fn vkCmdDraw(vertices: u32, instances: u32, first_vertex: u32, first_instance: u32) {
        recorder.draw(Some((first_vertex, vertices)), Some((first_instance, instances)))
    }

    fn vkCmdDrawIndexed(indices: u32, instances: u32, first: u32, base: i32, first_instance: u32) {
        recorder.draw_indexed(Some((first, indices)), Some((first_instance, instances)))
    }

    fn vkCmdDrawIndirect(from: vk::Buffer, offset: u64, count: u32, stride: u32) {
        recorder.read_arguments(from, offset, count, stride, DRAW);
        recorder.draw(None, None)
    }

    fn vkCmdDrawIndexedIndirect(from: vk::Buffer, offset: u64, count: u32, stride: u32) {
        recorder.read_arguments(from, offset, count, stride, DRAW_INDEXED);
        recorder.draw_indexed(None, None)
    }

    fn vkCmdDrawIndirectCount(
        from: vk::Buffer, offset: u64, counter: vk::Buffer, at: u64, most: u32, stride: u32,
    ) {
        recorder.read_counted(from, offset, counter, at, u64::from(most) * u64::from(stride));
        recorder.draw(None, None)
    }

    fn vkCmdDrawIndexedIndirectCount(
        from: vk::Buffer, offset: u64, counter: vk::Buffer, at: u64, most: u32, stride: u32,
    ) {
        recorder.read_counted(from, offset, counter, at, u64::from(most) * u64::from(stride));
        recorder.draw_indexed(None, None)
    }

    fn vkCmdDrawMeshTasksEXT(x: u32, y: u32, z: u32) {
        recorder.run_shaders(Point::GRAPHICS)
    }

    fn vkCmdDrawMeshTasksIndirectEXT(from: vk::Buffer, offset: u64, count: u32, stride: u32) {
        recorder.read_arguments(from, offset, count, stride, DRAW_MESH_TASKS);
        recorder.run_shaders(Point::GRAPHICS)
    }

    fn vkCmdDrawMeshTasksIndirectCountEXT(
        from: vk::Buffer, offset: u64, counter: vk::Buffer, at: u64, most: u32, stride: u32,
    ) {
        recorder.read_counted(from, offset, counter, at, u64::from(most) * u64::from(stride));
        recorder.run_shaders(Point::GRAPHICS)
    }

    fn vkCmdDispatch(x: u32, y: u32, z: u32) {
        recorder.run_shaders(Point::COMPUTE)
    }

    fn vkCmdDispatchBase(base_x: u32, base_y: u32, base_z: u32, x: u32, y: u32, z: u32) {
        recorder.run_shaders(Point::COMPUTE)
    }

    fn vkCmdDispatchIndirect(from: vk::Buffer, offset: u64) {
        recorder.touch_bytes(from, offset, DISPATCH, Use::Read);
        recorder.run_shaders(Point::COMPUTE)
    }
}
