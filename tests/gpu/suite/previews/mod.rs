//! Previews and icons, and the jobs and pipelines that they are made with.

mod icons;
mod jobs;
mod meshes;
mod pipelines;
mod registry;
#[cfg(feature = "compile")]
mod reload;
mod slang;

use std::sync::mpsc;
use std::time::{Duration, Instant};

use kelson_gfx::Gpu;
use kelson_gfx::pipelines::LivePipeline;
use kelson_gfx::previews::{Icon, IconCache};
use kelson_rhi::inspect::Object;
use kelson_rhi::{Binding, BufferDesc, Image, Queue, vk};
use kelson_tests::{Outcome, Picture, Rig};

/// With one worker, so that a wait that needs a second one shows as a hang.
fn open(rig: &Rig) -> Outcome<Gpu> {
    Ok(Gpu::builder().device(rig.builder()).workers(1).build()?)
}

/// Keeps the only worker busy until the result is dropped.
fn occupy(gpu: &Gpu) -> mpsc::Sender<()> {
    let ((release, released), (start, started)) = (mpsc::channel(), mpsc::channel());
    let busy = gpu.scheduler().spawn(move || {
        start.send(()).unwrap();
        _ = released.recv();
    });
    busy.detach();
    started.recv().unwrap();
    release
}

#[track_caller]
fn until<T>(what: &str, mut poll: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(30);
    loop {
        if let Some(value) = poll() {
            return value;
        }
        assert!(Instant::now() < deadline, "it never came about that {what}");
        std::thread::sleep(Duration::from_millis(2));
    }
}

fn read(gpu: &Gpu, image: &Image) -> Outcome<Picture> {
    let mut encoder = gpu.device().encoder(Queue::Graphics)?;
    let pixels = encoder.read_image(image.mip(0))?;
    encoder.submit()?;
    Ok(Picture { size: image.size(), pixels: pixels.wait()? })
}

/// The word that a compute pipeline writes to its one pushed buffer.
fn run(gpu: &Gpu, pipeline: &LivePipeline) -> Outcome<u32> {
    let pipeline = pipeline.handle().wait()?.clone();
    let job = gpu.job(Queue::Compute, move |cmd| {
        let desc = BufferDesc::new(4, vk::BufferUsageFlags::STORAGE_BUFFER);
        let result = cmd.device().create_buffer("result", &desc)?;
        cmd.compute(&pipeline).push(0, &[Binding::buffer(&result)]).dispatch([1; 3])?;
        cmd.read_buffer(&result)
    });
    Ok(job.wait()?.wait::<u32>()?[0])
}

fn is_alive(gpu: &Gpu, image: u64) -> bool {
    gpu.device().objects().iter().any(|it| matches!(it, Object::Image(it) if it.id() == image))
}

/// Runs frames until the icon has a picture that `wanted` accepts.
#[track_caller]
fn frames_until(
    gpu: &Gpu,
    icons: &IconCache,
    icon: &Icon,
    wanted: impl Fn(&Image) -> bool,
) -> Image {
    until("the icon was baked", || {
        gpu.device().host_frame().retire();
        icons.get(icon).filter(&wanted)
    })
}
