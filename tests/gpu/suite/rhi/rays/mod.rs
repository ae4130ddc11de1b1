//! Ray tracing. The random programs also build, refit and trace.

mod devices;
mod hits;
mod misuse;
mod models;
mod planted;
mod reference;
mod tracking;

use bytemuck::{Pod, Zeroable};
use kelson_gfx::glam::{Mat4, Vec3};
use kelson_rhi::{
    Binding, Blas, BlasDesc, Buffer, BufferDesc, ComputeDesc, Device, Encoder, Geometry, HitGroup,
    Instance, Instances, Pipeline, Queue, RayDesc, Readback, Result, Shader, Tlas, TlasDesc, vk,
};
use kelson_tests::{Outcome, Rig};

use super::kit::*;

/// As in `common.glsl`.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Ray {
    origin: Vec3,
    mask: u32,
    direction: Vec3,
    unused: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Hit {
    t: f32,
    instance: u32,
    custom_index: u32,
    geometry: u32,
    primitive: u32,
    data: u32,
}

fn ray_shader(name: &str) -> Result<Shader> {
    macro_rules! among {
        ($($file:literal)*) => {
            match name {
                $($file => kelson_shaders::include_spirv!(concat!("../../../shaders/rays/", $file, ".spv")),)*
                _ => panic!("there is no shader {name}"),
            }
        };
    }
    let spirv = among!(
        "cast.rgen" "cast.rmiss" "cast.rchit" "cast.rahit" "cast.rint" "cast.rcall"
        "query.comp" "query.vert" "query.frag" "instances.comp"
    );
    // SAFETY: shaderc made it from the GLSL beside it, and instances name only the groups below.
    unsafe { Shader::new(name, spirv) }
}

/// Hit groups 0 and 1 are for triangles, and 2 is for boxes. A hit's data is 10 times one more.
fn cast_desc() -> Result<RayDesc> {
    let shade = HitGroup::new().closest_hit(&ray_shader("cast.rchit")?);
    let triangles = shade.clone().any_hit(&ray_shader("cast.rahit")?);
    Ok(RayDesc::new(&ray_shader("cast.rgen")?)
        .miss(&ray_shader("cast.rmiss")?)
        .hit(triangles.clone().data(&1_u32))
        .hit(triangles.data(&[2_u32; 11]))
        .hit(shade.intersection(&ray_shader("cast.rint")?).data(&3_u32))
        .callable(&ray_shader("cast.rcall")?)
        .constant(0, 10_u32))
}

/// Casts rays, and reads their hits back.
pub(super) struct Caster {
    pub device: Device,
    pipeline: Pipeline,
    /// `None` on a device without ray queries.
    query: Option<Pipeline>,
}

impl Caster {
    /// `None` on a device without ray pipelines.
    pub(super) fn new(device: &Device) -> Result<Option<Self>> {
        if !device.features().ray_pipelines {
            return Ok(None);
        }
        let query = ComputeDesc::new(&ray_shader("query.comp")?).push_set(0);
        let query =
            device.features().ray_queries.then(|| device.create_compute_pipeline("query", &query));
        Ok(Some(Self {
            pipeline: device.create_ray_pipeline("cast", &cast_desc()?)?,
            query: query.transpose()?,
            device: device.clone(),
        }))
    }

    /// Runs `test`, or reports it as skipped.
    fn test(rig: &Rig, test: impl FnOnce(&Self) -> Outcome) -> Outcome {
        Self::test_on(&rig.device()?, test)
    }

    fn test_on(device: &Device, test: impl FnOnce(&Self) -> Outcome) -> Outcome {
        match Self::new(device)? {
            Some(caster) => test(&caster),
            None => {
                kelson_tests::skip("this device has no ray pipelines");
                Ok(())
            }
        }
    }

    fn room_for(&self, rays: &[Ray]) -> Result<Buffer> {
        self.device.buffer("hits", (rays.len() * size_of::<Hit>() / 4) as u64)
    }

    /// With the ray pipeline or, if that is preferred and the device has them, with ray queries.
    pub(super) fn cast(
        &self,
        cmd: &mut Encoder,
        tlas: &Tlas,
        rays: &[Ray],
        by_query: bool,
    ) -> Result<Readback> {
        let hits = self.room_for(rays)?;
        let bindings = [Binding::tlas(tlas), Binding::buffer(rays), Binding::buffer(&hits)];
        let size = [rays.len() as u32, 1, 1];
        match self.query.as_ref().filter(|_| by_query) {
            Some(query) => cmd.compute(query).push(0, &bindings).dispatch(size),
            None => cmd.trace(&self.pipeline).push(0, &bindings).rays(size),
        }?;
        cmd.read_buffer(&hits)
    }

    /// Looks down on the first `count` instances of a [`row`].
    pub(super) fn probe(
        &self,
        cmd: &mut Encoder,
        tlas: &Tlas,
        count: u32,
        by_query: bool,
    ) -> Result<Readback> {
        self.cast(cmd, tlas, &probes(count), by_query)
    }

    fn depths_on(&self, queue: Queue, tlas: &Tlas, count: u32) -> Result<Vec<i32>> {
        depths(&self.device.run(queue, |cmd| self.probe(cmd, tlas, count, false))?)
    }

    /// A refittable [`floor`], whose build has been submitted.
    pub(super) fn floor_on(&self, queue: Queue, name: &str, depth: i32) -> Result<Blas> {
        let corners = floor(depth);
        let geometry = [Geometry::triangles(&corners, 12)];
        self.device.run(queue, |cmd| cmd.build_blas(&BlasDesc::new(name, &geometry).refittable()))
    }

    /// A refittable top level of a [`row`], whose build has been submitted.
    pub(super) fn row_on<'a>(
        &self,
        queue: Queue,
        floors: impl IntoIterator<Item = &'a Blas>,
    ) -> Result<Tlas> {
        let instances = row(floors)?;
        let tlas = self
            .device
            .create_tlas("scene", &TlasDesc::new(instances.len() as u32 + 2).refittable())?;
        self.device.run(queue, |cmd| cmd.build_tlas(&tlas, &instances)).map(|()| tlas)
    }

    /// A buffer that builds read and shaders write.
    pub(super) fn input(&self, name: &str, bytes: u64) -> Result<Buffer> {
        let usage = Geometry::USAGE | vk::BufferUsageFlags::STORAGE_BUFFER;
        self.device.create_buffer(name, &BufferDesc::new(bytes, usage))
    }
}

/// A triangle around the z axis, this far along it.
pub(super) fn floor(depth: i32) -> [Vec3; 3] {
    [[-1.0, -1.0], [1.0, -1.0], [0.0, 1.0]].map(|[x, y]| Vec3::new(x, y, depth as f32))
}

/// Moves a refittable [`floor`].
fn move_floor(cmd: &mut Encoder, blas: &Blas, depth: i32) -> Result<()> {
    // SAFETY: it has no indices, and its one triangle stays active.
    unsafe { cmd.refit_blases(&[(blas, &[Geometry::triangles(&floor(depth), 12)])]) }
}

/// Instances that stand 4 apart along x.
pub(super) fn row<'a>(floors: impl IntoIterator<Item = &'a Blas>) -> Result<Instances> {
    let mut instances = Instances::new();
    for (place, blas) in floors.into_iter().enumerate() {
        instances.push(Instance::new(blas).transform(in_row(place)))?;
    }
    Ok(instances)
}

pub(super) fn in_row(place: usize) -> [f32; 16] {
    Mat4::from_translation(Vec3::X * 4.0 * place as f32).to_cols_array()
}

fn probes(count: u32) -> Vec<Ray> {
    let probe = |place| Ray {
        origin: Vec3::X * 4.0 * place as f32,
        mask: 0xff,
        direction: Vec3::Z,
        unused: 0,
    };
    (0..count).map(probe).collect()
}

/// How far each ray of a probe got, or -1.
pub(super) fn depths(hits: &Readback) -> Result<Vec<i32>> {
    Ok(hits.wait::<Hit>()?.iter().map(|hit| hit.t.round() as i32).collect())
}
