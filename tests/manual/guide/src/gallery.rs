use std::path::PathBuf;

use kelson_gfx::pipelines::{PipelineVariants, ShaderSource};
use kelson_gfx::rhi::{Binding, Pass, Result, SamplerDesc, TextureTable, VertexLayout, vk};
use kelson_gfx::streaming::{StreamedSlot, StreamedTable, Streamer};
use kelson_gfx::{Camera, shaders::include_spirv};

pub struct Gallery {
    pipelines: PipelineVariants,
    table: TextureTable,
    streamed: StreamedTable,
    slots: Vec<StreamedSlot>,
}

impl Gallery {
    pub fn new(streamer: &Streamer, pictures: &[PathBuf]) -> Result<Self> {
        let gpu = streamer.cache().gpu();
        let sampler = gpu.device().create_sampler(&SamplerDesc::LINEAR.anisotropy(8.0))?;
        let table = gpu.device().create_texture_table()?;
        let streamed = streamer.table(&table)?;
        let slots = pictures.iter().map(|path| streamed.insert(&streamer.texture(path), &sampler));
        let slots = slots.collect::<Result<_>>()?;

        // SAFETY: both shaders are valid, and `draw` gives them only indices that the table has.
        let shader = |name, spirv| unsafe { ShaderSource::from_spirv(name, spirv) };
        let vertex = shader("gallery.vert", include_spirv!("../shaders/gallery.vert.spv"));
        let fragment = shader("gallery.frag", include_spirv!("../shaders/gallery.frag.spv"));
        let pipelines = PipelineVariants::new(gpu, "gallery", (vertex, fragment), |desc| {
            desc.vertices(VertexLayout::per_instance::<u32>().attribute(0, vk::Format::R32_UINT, 0))
                .topology(vk::PrimitiveTopology::TRIANGLE_STRIP)
                .depth(vk::CompareOp::GREATER)
        });
        Ok(Self { pipelines, table, streamed, slots })
    }

    pub fn draw(&self, pass: &mut Pass, camera: &Camera) -> Result<()> {
        let Some(pipeline) = self.pipelines.get(pass.targets()).try_get() else { return Ok(()) };
        let indices = Vec::from_iter(self.slots.iter().map(StreamedSlot::index));
        pass.pipeline(&pipeline)?;
        pass.push(0, &self.streamed.buffers().each_ref().map(Binding::buffer))?;
        pass.bind_table(1, &self.table)?;
        pass.constants(&camera.view_projection())?;
        pass.vertices(0, &indices)?;
        pass.draw(0..4, 0..indices.len() as u32)
    }
}
