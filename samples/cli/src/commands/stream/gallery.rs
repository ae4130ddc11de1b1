//! A round hall with two rows of streamed pictures, and a flight along its wall.
//!
//! The benchmarks include this file, so it uses nothing else of its crate.

use std::f32::consts::{PI, TAU};

use kelson_gfx::glam::Vec3;
use kelson_gfx::rhi::{
    self, Binding, Device, GraphicsDesc, Pass, Pipeline, Sampler, SamplerDesc, Shader, Targets,
    TextureTable,
};
use kelson_gfx::shaders::include_spirv;
use kelson_gfx::streaming::{StreamedSlot, StreamedTable, StreamedTexture, Streamer};
use kelson_gfx::{Camera, Color, Orbit};

pub(crate) const BACKGROUND: Color = Color::hex(0x14161f);
/// A hall with fewer has no room for the camera, so it shows its pictures more than once.
const LEAST_COLUMNS: u32 = 12;
const COLUMN_WIDTH: f32 = 1.2;
const COLUMNS_PER_SECOND: f32 = 1.5;

pub(crate) struct Gallery {
    device: Device,
    /// `None` on a device without descriptor indexing.
    table: Option<TextureTable>,
    streamed: StreamedTable,
    sampler: Sampler,
    /// A new table numbers them from 0, as the vertex shader does.
    slots: Vec<StreamedSlot>,
    columns: u32,
}

impl Gallery {
    /// There must be at least one picture.
    pub(crate) fn new(streamer: &Streamer, pictures: &[StreamedTexture]) -> rhi::Result<Self> {
        let device = streamer.cache().gpu().device().clone();
        let has_tables = device.features().descriptor_indexing;
        let table = has_tables.then(|| device.create_texture_table()).transpose()?;
        let streamed = match &table {
            Some(table) => streamer.table(table)?,
            None => streamer.index_table()?,
        };
        let sampler = device.create_sampler(&SamplerDesc::LINEAR.anisotropy(4.0))?;
        let slots = pictures.iter().map(|picture| streamed.insert(picture, &sampler));
        let slots = slots.collect::<rhi::Result<_>>()?;
        let columns = (pictures.len() as u32).div_ceil(2).max(LEAST_COLUMNS);
        Ok(Self { device, table, streamed, sampler, slots, columns })
    }

    /// The seconds in which the flight passes every picture.
    pub(crate) fn lap(&self) -> f32 {
        self.columns as f32 / COLUMNS_PER_SECOND
    }

    fn radius(&self) -> f32 {
        COLUMN_WIDTH / 2.0 / (PI / self.columns as f32).tan()
    }

    /// Where the flight is after so many seconds.
    pub(crate) fn orbit(&self, time: f32) -> Orbit {
        let angle = time / self.lap() * TAU;
        let target = Vec3::new(angle.sin(), 0.0, -angle.cos()) * self.radius();
        let height = Vec3::Y * 0.5 * (time * 0.9).sin();
        let distance = 1.7 + 0.9 * (time * 1.3).cos();
        let mut orbit = Orbit::new(target + height, distance).with_angles(-angle - 0.55, 0.0);
        orbit.field_of_view = 0.9;
        orbit
    }

    /// Without `feedback`, its shader samples as if nothing were streamed.
    pub(crate) fn pipeline(&self, targets: Targets, feedback: bool) -> rhi::Result<Pipeline> {
        // SAFETY: they are valid, and use only the indices of the slots.
        let shader = |spirv| unsafe { Shader::new("gallery", spirv) };
        let vertex = shader(include_spirv!("../../../shaders/stream/gallery.vert.spv"))?;
        let fragment = shader(match self.table {
            Some(_) => include_spirv!("../../../shaders/stream/table.frag.spv"),
            None => include_spirv!("../../../shaders/stream/single.frag.spv"),
        })?;
        let desc = GraphicsDesc::new(&vertex, &fragment, targets).constant(0, feedback);
        self.device.create_graphics_pipeline("gallery", &desc)
    }

    /// From inside the hall no wall hides another, so it needs no depth.
    pub(crate) fn draw(
        &self,
        pass: &mut Pass<'_>,
        pipeline: &Pipeline,
        camera: &Camera,
    ) -> rhi::Result<()> {
        let [x, y, z, w] = camera.view_projection().to_cols_array_2d();
        let hall = [self.radius(), COLUMN_WIDTH, self.columns as f32, self.slots.len() as f32];
        let places = 0..2 * self.columns;
        pass.pipeline(pipeline)?;
        pass.constants(&[x, y, z, w, hall])?;
        pass.push(0, &self.streamed.buffers().each_ref().map(Binding::buffer))?;
        if let Some(table) = &self.table {
            pass.bind_table(1, table)?;
            return pass.draw(0..12, places);
        }
        places.zip(self.slots.iter().cycle()).try_for_each(|(place, slot)| {
            pass.push(1, &[Binding::texture(&slot.texture().view().0, &self.sampler)])?;
            pass.draw(0..12, place..place + 1)
        })
    }
}
