//! Raw Vulkan in one of Kelson's encoders, and Kelson's buffer in a command buffer of your own.

use kelson_gfx::rhi::{Access, BufferDesc, Device, Queue, vk};

fn main() -> anyhow::Result<()> {
    let device = Device::builder().build()?;
    let buffer =
        device.create_buffer("words", &BufferDesc::new(16, vk::BufferUsageFlags::empty()))?;
    // SAFETY: each use below passes an open command buffer, and a range inside the buffer.
    let fill = |cmd, offset, word| unsafe {
        device.raw().cmd_fill_buffer(cmd, buffer.raw(), offset, vk::WHOLE_SIZE, word);
    };

    // Declare what raw commands touch, and they get their barriers.
    let mut encoder = device.encoder(Queue::Upload)?;
    // SAFETY: the command makes only the declared access.
    unsafe {
        encoder.raw(&[((&buffer).into(), Access::TRANSFER_WRITE)], |_, cmd| fill(cmd, 0, 1))
    }?;
    encoder.submit()?;

    // An export waits for that, moves the buffer to the graphics family, and lends it to you.
    let lent = device.export(&buffer, Queue::Graphics, Access::TRANSFER_WRITE)?;
    let pool = submit_by_hand(&device, |cmd| fill(cmd, 8, 2))?;
    drop(lent);

    let mut encoder = device.encoder(Queue::Download)?;
    let words = encoder.read_buffer(&buffer)?;
    encoder.submit()?;
    println!("{:?}", words.wait::<u32>()?);
    // SAFETY: the read has finished, and it waited for the pool's command buffer.
    unsafe { device.raw().destroy_command_pool(pool, None) };
    Ok(())
}

fn submit_by_hand(
    device: &Device,
    record: impl FnOnce(vk::CommandBuffer),
) -> Result<vk::CommandPool, vk::Result> {
    let raw = device.raw();
    let family = device.queue_info(Queue::Graphics).family;
    let info = vk::CommandPoolCreateInfo::default().queue_family_index(family);
    // SAFETY: the device has this family.
    let pool = unsafe { raw.create_command_pool(&info, None) }?;
    let info = vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
    // SAFETY: no other thread has the pool.
    let commands = unsafe { raw.allocate_command_buffers(&info) }?;
    // SAFETY: the command buffer is new.
    unsafe { raw.begin_command_buffer(commands[0], &vk::CommandBufferBeginInfo::default()) }?;
    record(commands[0]);
    // SAFETY: it was begun above.
    unsafe { raw.end_command_buffer(commands[0]) }?;
    let submits = [vk::SubmitInfo::default().command_buffers(&commands)];
    // SAFETY: it is complete, and the queue is locked.
    let submit = |queue| unsafe { raw.queue_submit(queue, &submits, vk::Fence::null()) };
    device.with_queue(Queue::Graphics, submit).map(|()| pool)
}
