//! Moves points on the compute queue while the graphics queue draws the previous ones, and prints
//! the waits and ownership transfers that this took.

use kelson_gfx::{
    rhi::{
        Access, Attachment, Binding, BufferDesc, ComputeDesc, Device, GraphicsDesc, ImageDesc,
        PassDesc, Queue, Shader, VertexLayout,
        vk::{self, BufferUsageFlags as Usage},
    },
    shaders::include_spirv,
};

const POINTS: u32 = 256;

fn main() -> anyhow::Result<()> {
    let device = Device::builder().build()?;
    // SAFETY: the shaders below are valid on every device.
    let shader = |name, spirv| unsafe { Shader::new(name, spirv) };
    let orbit = ComputeDesc::new(&shader("orbit", include_spirv!("shaders/orbit.comp.spv"))?);
    let orbit = device.create_compute_pipeline("orbit", &orbit)?;

    let usage = vk::ImageUsageFlags::COLOR_ATTACHMENT;
    let canvas = ImageDesc::d2(vk::Format::R8G8B8A8_UNORM, [256, 256]).usage(usage);
    let canvas = device.create_image("canvas", &canvas)?;
    let desc = PassDesc::new("points").color(Attachment::clear(&canvas, [0.0; 4]));
    let vertex = shader("points", include_spirv!("shaders/points.vert.spv"))?;
    let fragment = shader("tint", include_spirv!("shaders/triangle.frag.spv"))?;
    let layout = VertexLayout::per_vertex::<[f32; 2]>().attribute(0, vk::Format::R32G32_SFLOAT, 0);
    let draw = GraphicsDesc::new(&vertex, &fragment, desc.targets())
        .vertices(layout)
        .topology(vk::PrimitiveTopology::POINT_LIST);
    let draw = device.create_graphics_pipeline("points", &draw)?;

    // With two buffers, each queue has one to itself while the other is busy.
    let points =
        BufferDesc::new(8 * u64::from(POINTS), Usage::STORAGE_BUFFER | Usage::VERTEX_BUFFER);
    let buffers = [device.create_buffer("even", &points)?, device.create_buffer("odd", &points)?];
    device.set_logging(true);
    for (step, points) in buffers.iter().cycle().take(4).enumerate() {
        let mut compute = device.encoder(Queue::Compute)?;
        compute.discard(points)?; // The old points need not come back from graphics.
        let time = 0.2 * (step + 1) as f32;
        let bound = compute.compute(&orbit).push(0, &[Binding::buffer(points)]);
        bound.constants(&time).dispatch_threads([POINTS, 1, 1])?;
        compute.hand_over(points, Queue::Graphics, Access::VERTEX)?;
        compute.submit()?;

        let mut graphics = device.encoder(Queue::Graphics)?;
        graphics.render(&desc, |pass| {
            pass.pipeline(&draw)?;
            pass.vertices(0, points)?;
            pass.draw(0..POINTS, 0..1)
        })?;
        graphics.submit()?;
    }
    device.take_log().iter().for_each(|submission| println!("{submission}"));
    Ok(())
}
