//! Squares numbers on the GPU and reads them back.

use kelson_gfx::{
    rhi::{Binding, BufferDesc, ComputeDesc, Device, Queue, Shader, vk},
    shaders::include_spirv,
};

fn main() -> anyhow::Result<()> {
    let device = Device::builder().build()?;
    // SAFETY: the shader is valid on every device.
    let shader = unsafe { Shader::new("square", include_spirv!("shaders/square.comp.spv")) }?;
    let square = device.create_compute_pipeline("square", &ComputeDesc::new(&shader))?;
    let desc = BufferDesc::new(10 * 4, vk::BufferUsageFlags::STORAGE_BUFFER);
    let numbers = device.create_buffer("numbers", &desc)?;

    // The barriers between these three commands are derived.
    let mut cmd = device.encoder(Queue::Compute)?;
    cmd.write_buffer(&numbers, &Vec::from_iter(1..=10_u32))?;
    cmd.compute(&square).push(0, &[Binding::buffer(&numbers)]).dispatch_threads([10, 1, 1])?;
    let squares = cmd.read_buffer(&numbers)?;
    cmd.submit()?;

    println!("{:?}", squares.wait::<u32>()?);
    Ok(())
}
