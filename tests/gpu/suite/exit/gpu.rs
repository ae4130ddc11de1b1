//! Programs that end with loads pending.

use std::sync::{OnceLock, mpsc};
use std::{io, mem, thread};

use kelson_gfx::decode::encode_png;
use kelson_gfx::rhi::{BufferDesc, Encoder, Queue, Targets, vk};
use kelson_gfx::runtime::{Priority, block_in_place};
use kelson_gfx::sprites::SpriteRenderer;
use kelson_gfx::textures::Loader;
use kelson_gfx::{Gpu, LoadOptions, TextureCache, TextureSource};
use kelson_tests::Outcome;

use super::Ending::{Exits, Returns};
use super::{builder, exit, in_children, pause_at_random};

fn picture(name: usize) -> TextureSource<'static> {
    static PNG: OnceLock<Vec<u8>> = OnceLock::new();
    let png = PNG.get_or_init(|| encode_png([64, 64], &[200; 64 * 64 * 4]).unwrap());
    TextureSource::bytes(format!("picture {name}"), png.as_slice())
}

/// A cache whose workers are uploading, and building the process's first pipeline.
fn busy() -> Outcome<TextureCache> {
    let gpu = Gpu::builder().device(builder()).workers(4).build()?;
    let textures = TextureCache::new(&gpu)?;
    textures.texture(picture(0)).wait()?;
    let sprites = SpriteRenderer::new(&gpu)?;
    mem::forget(sprites.warm_up(Targets::new(&[vk::Format::R8G8B8A8_SRGB])));
    for name in 1..2000 {
        mem::forget(textures.texture(picture(name)).with_priority(Priority::Low));
    }
    pause_at_random();
    Ok(textures)
}

/// Work that is still in flight when the lines after its submission have run.
fn slow_work(gpu: &Gpu) -> Outcome<Encoder> {
    let desc = BufferDesc::new(4 << 20, vk::BufferUsageFlags::STORAGE_BUFFER);
    let buffer = gpu.device().create_buffer("large", &desc)?;
    let mut encoder = gpu.device().encoder(Queue::Graphics)?;
    (0..8).try_for_each(|word| encoder.fill_buffer(&buffer, word))?;
    Ok(encoder)
}

#[test]
fn process_exit() {
    in_children(Exits, || {
        let _textures = busy()?;
        exit()
    });
}

#[test]
fn process_exit_with_tasks_that_sleep_and_read_for_ever() {
    in_children(Exits, || {
        let textures = busy()?;
        let (mut reader, _writer) = io::pipe()?;
        let (start, started) = mpsc::channel();
        let scheduler = textures.gpu().scheduler();
        let start_reading = start.clone();
        let read = move || {
            start_reading.send(()).unwrap();
            io::read_to_string(&mut reader)
        };
        scheduler.try_spawn(read).detach();
        let sleep = textures.gpu().job::<()>(Queue::Compute, move |_| {
            start.send(()).unwrap();
            loop {
                thread::park();
            }
        });
        sleep.detach();
        assert_eq!(started.iter().take(2).count(), 2);
        exit()
    });
}

#[test]
fn a_detached_task_holds_the_cache() {
    in_children(Returns, || {
        let textures = busy()?;
        let clone = textures.clone();
        let load = move || (2000..).all(|name| clone.texture(picture(name)).wait().is_ok());
        textures.gpu().scheduler().spawn(load).detach();
        Ok(())
    });
}

#[test]
fn a_static_holds_the_cache() {
    static TEXTURES: OnceLock<TextureCache> = OnceLock::new();
    in_children(Returns, || {
        TEXTURES.set(busy()?).unwrap();
        Ok(())
    });
}

#[test]
fn an_encoder_keeps_the_cache() {
    in_children(Returns, || {
        let textures = busy()?;
        let mut encoder = slow_work(textures.gpu())?;
        encoder.keep(textures);
        encoder.submit()?;
        pause_at_random();
        Ok(())
    });
}

#[test]
fn a_fence_callback_holds_the_cache() {
    in_children(Returns, || {
        let textures = busy()?;
        slow_work(textures.gpu())?.submit()?.on_done(|_| drop(textures));
        pause_at_random();
        Ok(())
    });
}

#[test]
fn a_job_holds_the_cache() {
    in_children(Returns, || {
        let textures = busy()?;
        let clone = textures.clone();
        let job = textures.gpu().job(Queue::Upload, move |encoder| {
            let loaded = clone.load_into(encoder, picture(0), LoadOptions::texture());
            pause_at_random();
            Ok(loaded)
        });
        job.detach();
        drop(textures);
        pause_at_random();
        Ok(())
    });
}

#[test]
fn a_loader_holds_the_cache() {
    in_children(Returns, || {
        let textures = busy()?;
        let clone = textures.clone();
        let loader = Loader::new(move |_| Ok(clone.texture(picture(2000))));
        textures.load_with(&loader, picture(0), LoadOptions::texture()).detach();
        Ok(())
    });
}

#[test]
fn an_encoder_keeps_a_renderer_while_a_task_waits_for_a_job() {
    in_children(Returns, || {
        let gpu = busy()?.gpu().clone();
        let mut encoder = slow_work(&gpu)?;
        encoder.keep(SpriteRenderer::new(&gpu)?);
        let (send, job) = mpsc::channel::<kelson_gfx::runtime::Handle<()>>();
        let (end, ended) = mpsc::channel();
        let wait = move || end.send(block_in_place(|| job.recv()).unwrap().wait().is_ok());
        gpu.scheduler().try_spawn(wait).detach();
        encoder.submit()?;
        send.send(gpu.after(&slow_work(&gpu)?.submit()?, ()))?;
        drop(gpu);
        assert!(ended.recv()?);
        Ok(())
    });
}

#[test]
fn a_worker_exits() {
    in_children(Exits, || {
        let textures = busy()?;
        textures.gpu().scheduler().spawn::<()>(|| exit()).wait()?;
        Ok(())
    });
}

#[test]
fn a_fence_callback_exits() {
    in_children(Exits, || {
        let textures = busy()?;
        slow_work(textures.gpu())?.submit()?.on_done(|_| exit());
        Ok(textures.gpu().device().drain()?)
    });
}

/// As a handler for Ctrl-C does.
#[test]
fn a_thread_that_never_called_kelson_exits() {
    in_children(Exits, || {
        let _textures = busy()?;
        thread::spawn(exit).join().unwrap()
    });
}

#[cfg(feature = "compile")]
#[test]
fn tasks_are_compiling_shaders() {
    use kelson_gfx::shaders::compile::{Compiler, Stage};

    in_children(Exits, || {
        let gpu = Gpu::builder().device(builder()).workers(2).build()?;
        let text = "#version 450\nvoid main() { gl_Position = vec4(1.0); }";
        let compile = || loop {
            Compiler::new().compile(text, Stage::Vertex, "point.vert").unwrap();
        };
        (0..2).for_each(|_| gpu.scheduler().spawn::<()>(compile).detach());
        (0..5).for_each(|_| pause_at_random());
        exit()
    });
}
