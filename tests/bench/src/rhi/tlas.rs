//! A frame that moves 10,000 instances of 100 bottom levels, rebuilds their top level, and traces a
//! ray at each. The hand-written side writes only the transforms, straight into mapped memory.

#![allow(
    clippy::multiple_unsafe_ops_per_block,
    reason = "each block is one hand-written step, valid for one reason"
)]

use anyhow::{Result, ensure};
use kelson_gfx::{
    glam::{Mat4, Vec3},
    rhi::{
        vk::{AccessFlags2 as Mask, BufferUsageFlags as Usage, PipelineStageFlags2 as Stages},
        *,
    },
    shaders::include_spirv,
};

use super::{
    Run,
    fixtures::{finish, shader},
    raw::{Commands, export},
    work::timed,
};
use crate::harness::Bench;

const SIDE: u32 = 100;
const INSTANCES: u32 = SIDE * SIDE;

pub(super) fn run(bench: &mut Bench, device: &Device) -> Result<()> {
    if !bench.wants("tlas") {
        return Ok(());
    }
    if !device.features().ray_pipelines {
        bench.note("tlas: skipped, since this device has no ray pipelines");
        return Ok(());
    }
    bench.case("tlas", "ash").runs(41).at_most(1.3).run(kelson(device)?, by_hand(device)?)
}

struct Field {
    /// One for each column, which lies as deep as its number.
    blases: Vec<Blas>,
    tlas: Tlas,
    pipeline: Pipeline,
    depths: Buffer,
    set: BindingSet,
    /// Where the application has each instance in this round.
    transforms: Vec<Mat4>,
    round: u32,
}

impl Field {
    fn new(device: &Device) -> Result<Self> {
        let blases = finish(device, Queue::Graphics, |cmd| {
            let floor = |depth: u32| {
                let corners =
                    [[-1.0, -1.0], [1.0, -1.0], [0.0, 1.0]].map(|[x, y]| [x, y, depth as f32]);
                cmd.build_blas(&BlasDesc::new("floor", &[Geometry::triangles(&corners, 12)]))
            };
            Ok((0..SIDE).map(floor).collect::<Result<_, _>>()?)
        })?;
        let desc = RayDesc::new(&shader(include_spirv!("../../shaders/depth.rgen.spv"))?)
            .miss(&shader(include_spirv!("../../shaders/depth.rmiss.spv"))?)
            .hit(
                HitGroup::new()
                    .closest_hit(&shader(include_spirv!("../../shaders/depth.rchit.spv"))?),
            );
        let pipeline = device.create_ray_pipeline("depth", &desc)?;
        let tlas = device.create_tlas("field", &TlasDesc::new(INSTANCES))?;
        let depths = BufferDesc::new(4 * u64::from(INSTANCES), Usage::STORAGE_BUFFER);
        let depths = device.create_buffer("depths", &depths)?;
        let set = device.create_binding_set(
            &pipeline,
            0,
            &[Binding::tlas(&tlas), Binding::buffer(&depths)],
        )?;
        Ok(Self { blases, tlas, pipeline, depths, set, transforms: Vec::new(), round: 0 })
    }

    fn columns(&self) -> impl Iterator<Item = &Blas> {
        self.blases.iter().cycle().take(INSTANCES as usize)
    }

    fn advance(&mut self) {
        self.round += 1;
        let place =
            |n: u32| Vec3::from([4 * (n % SIDE), 4 * (n / SIDE), self.round].map(|it| it as f32));
        self.transforms.clear();
        self.transforms.extend((0..INSTANCES).map(place).map(Mat4::from_translation));
    }

    fn check(&self, device: &Device) -> Result<()> {
        let read = finish(device, Queue::Graphics, |cmd| Ok(cmd.read_buffer(&self.depths)?))?;
        for (n, depth) in (0..).zip(read.wait::<f32>()?) {
            ensure!(depth.round() == (self.round + n % SIDE) as f32, "ray {n} ends at {depth}");
        }
        Ok(())
    }
}

fn kelson(device: &Device) -> Result<Run<'_>> {
    let mut field = Field::new(device)?;
    let mut instances = Instances::new();
    for blas in field.columns() {
        instances.push(Instance::new(blas))?;
    }
    Ok(Box::new(move || {
        field.advance();
        let (time, _) = timed(|| {
            for (index, transform) in field.transforms.iter().enumerate() {
                instances.set_transform(index, transform.to_cols_array())?;
            }
            let mut cmd = device.encoder(Queue::Graphics)?;
            cmd.build_tlas(&field.tlas, &instances)?;
            cmd.trace(&field.pipeline).bind(0, &field.set).rays([SIDE, SIDE, 1])?;
            Ok(cmd.submit()?)
        })?;
        field.check(device).map(|()| time)
    }))
}

/// A buffer, and its first address that is a multiple of 256.
fn addressed(
    device: &Device,
    size: u64,
    usage: Usage,
    memory: Memory,
) -> Result<(Buffer, u64, u64)> {
    let desc = BufferDesc::new(size + 256, usage | Usage::SHADER_DEVICE_ADDRESS).memory(memory);
    let buffer = device.create_buffer("by hand", &desc)?;
    // SAFETY: the hand-written commands stay within it.
    let start = unsafe { buffer.address() }?;
    let address = start.next_multiple_of(256);
    Ok((buffer, address - start, address))
}

fn by_hand(device: &Device) -> Result<Run<'_>> {
    let mut field = Field::new(device)?;
    let mut commands = Commands::new(device, Queue::Graphics)?;
    let structures =
        ash::khr::acceleration_structure::Device::new(device.raw_instance(), device.raw());
    let pipelines =
        ash::khr::ray_tracing_pipeline::Device::new(device.raw_instance(), device.raw());

    // Handles have 32 bytes on every device.
    let (table, offset, address) =
        addressed(device, 3 * 64, Usage::SHADER_BINDING_TABLE_KHR, Memory::Upload)?;
    // SAFETY: the pipeline has three groups.
    let handles = unsafe {
        pipelines.get_ray_tracing_shader_group_handles(field.pipeline.raw(), 0, 3, 3 * 32)
    }?;
    for (start, handle) in (offset..).step_by(64).zip(handles.chunks(32)) {
        table.slice(start..start + 32).write()?.copy_from_slice(handle);
    }
    let region = |group: u64| vk::StridedDeviceAddressRegionKHR {
        device_address: address + 64 * group,
        stride: 32,
        size: 32,
    };
    let [generation, miss, hit] = [0, 1, 2].map(region);

    let bytes = 64 * u64::from(INSTANCES);
    let (list, offset, device_address) = addressed(device, bytes, Geometry::USAGE, Memory::Upload)?;
    let span = offset..offset + bytes;
    for (instance, blas) in
        list.slice(span.clone()).write::<[u64; 8]>()?.iter_mut().zip(field.columns())
    {
        instance[6..].copy_from_slice(&[0xff00_0000, blas.address()]);
    }
    let data = vk::DeviceOrHostAddressConstKHR { device_address };
    let instances = vk::AccelerationStructureGeometryInstancesDataKHR::default().data(data);
    let geometry = [vk::AccelerationStructureGeometryKHR::default()
        .geometry_type(vk::GeometryTypeKHR::INSTANCES)
        .geometry(vk::AccelerationStructureGeometryDataKHR { instances })];
    let info = vk::AccelerationStructureBuildGeometryInfoKHR::default()
        .ty(vk::AccelerationStructureTypeKHR::TOP_LEVEL)
        .flags(vk::BuildAccelerationStructureFlagsKHR::PREFER_FAST_TRACE)
        .dst_acceleration_structure(field.tlas.raw());
    let mut sizes = vk::AccelerationStructureBuildSizesInfoKHR::default();
    let on_device = vk::AccelerationStructureBuildTypeKHR::DEVICE;
    // SAFETY: a query.
    unsafe {
        structures.get_acceleration_structure_build_sizes(
            on_device,
            &info.geometries(&geometry),
            &[INSTANCES],
            &mut sizes,
        )
    };
    let (scratch, _, device_address) =
        addressed(device, sizes.build_scratch_size, Usage::STORAGE_BUFFER, Memory::Device)?;
    let range = [vk::AccelerationStructureBuildRangeInfoKHR::default().primitive_count(INSTANCES)];
    let built = [vk::MemoryBarrier2::default()
        .src_stage_mask(Stages::ACCELERATION_STRUCTURE_BUILD_KHR)
        .src_access_mask(Mask::ACCELERATION_STRUCTURE_WRITE_KHR)
        .dst_stage_mask(Stages::RAY_TRACING_SHADER_KHR)
        .dst_access_mask(Mask::ACCELERATION_STRUCTURE_READ_KHR)];
    let point = vk::PipelineBindPoint::RAY_TRACING_KHR;

    Ok(Box::new(move || {
        field.advance();
        let depths = export(device, [&field.depths], (Queue::Graphics, Access::STORAGE_WRITE))?;
        let info =
            info.geometries(&geometry).scratch_data(vk::DeviceOrHostAddressKHR { device_address });
        // SAFETY: Kelson never uses this top level, the depths are exported, and the rest is ours.
        let record = |raw: &ash::Device, commands| unsafe {
            structures.cmd_build_acceleration_structures(commands, &[info], &[&range]);
            raw.cmd_pipeline_barrier2(
                commands,
                &vk::DependencyInfo::default().memory_barriers(&built),
            );
            raw.cmd_bind_pipeline(commands, point, field.pipeline.raw());
            raw.cmd_bind_descriptor_sets(
                commands,
                point,
                field.pipeline.raw_layout(),
                0,
                &[field.set.raw()],
                &[],
            );
            pipelines.cmd_trace_rays(
                commands,
                &generation,
                &miss,
                &hit,
                &<_>::default(),
                SIDE,
                SIDE,
                1,
            );
        };
        let (time, ()) = timed(|| {
            let mut mapped = list.slice(span.clone()).write::<[f32; 16]>()?;
            for (instance, transform) in mapped.iter_mut().zip(&field.transforms) {
                instance[..12].copy_from_slice(&transform.transpose().to_cols_array()[..12]);
            }
            drop(mapped);
            commands.submit(record)
        })?;
        commands.wait()?;
        drop((depths, &table, &scratch));
        field.check(device).map(|()| time)
    }))
}
