//! Records on eight threads at once, all with one image. The order of submission decides the result.

use std::thread;

use kelson_gfx::rhi::{Device, ImageDesc, Queue, Recording, Result, vk};

fn main() -> anyhow::Result<()> {
    let device = Device::builder().build()?;
    let row = device.create_image("row", &ImageDesc::d2(vk::Format::R8_UINT, [8, 1]))?;

    // Each thread writes its number from its own place to the end of the row.
    let record = |index: u8| -> Result<Recording> {
        let mut cmd = device.encoder(Queue::Graphics)?;
        let x = u32::from(index);
        let rest = row.slice().region([x, 0, 0], [8 - x, 1, 1]);
        cmd.write_image(rest, &vec![index; 8 - usize::from(index)])?;
        cmd.finish()
    };
    let recordings: Vec<_> = thread::scope(|scope| {
        let threads = Vec::from_iter((0..8).map(|index| scope.spawn(move || record(index))));
        threads.into_iter().map(|thread| thread.join().expect("no panic")).collect::<Result<_>>()
    })?;
    device.submit(Queue::Graphics, recordings)?;

    let mut cmd = device.encoder(Queue::Download)?;
    let texels = cmd.read_image(&row)?;
    cmd.submit()?;
    println!("{:?}", texels.wait::<u8>()?);
    Ok(())
}
