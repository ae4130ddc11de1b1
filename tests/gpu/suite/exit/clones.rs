//! An ordinary clone may be the last one anywhere: nothing deadlocks, and the device ends.

use std::sync::mpsc;
use std::time::Duration;

use kelson_gfx::rhi::Queue;
use kelson_gfx::runtime::block_in_place;
use kelson_gfx::sprites::SpriteRenderer;
use kelson_gfx::textures::Loader;
use kelson_gfx::{Gpu, LoadOptions, TextureCache, TextureSource};
use kelson_tests::strict::Queues;
use kelson_tests::{Outcome, on_one_topology};

const TIMEOUT: Duration = Duration::from_secs(60);

/// `hand_over` leaves a clone with something that ends once the GPU runs. Meanwhile a detached task
/// waits for later work, which a drop that joined the workers would never let finish.
fn with_last_clone_in(hand_over: impl Fn(&TextureCache) -> Outcome) {
    on_one_topology(|rig| {
        let gpu = Gpu::builder().device(rig.builder()).workers(2).build()?;
        let teardown = gpu.device().teardown();
        let textures = TextureCache::builder(&gpu).watch(true).build()?;
        let gate = rig.layer().close_gate(Queues::All);
        hand_over(&textures)?;

        let later = gpu.after(&gpu.device().encoder(Queue::Graphics)?.submit()?, 7);
        let (end, ended) = mpsc::channel();
        gpu.scheduler().try_spawn(move || end.send(later.wait().copied())).detach();
        drop((textures, gpu));
        assert!(!teardown.wait(Duration::ZERO));
        drop(gate);
        assert_eq!(ended.recv_timeout(TIMEOUT)??, 7);
        assert!(teardown.wait(TIMEOUT));
        Ok(())
    });
}

#[test]
fn in_a_renderer_that_an_encoder_keeps() {
    with_last_clone_in(|textures| {
        let mut encoder = textures.gpu().device().encoder(Queue::Graphics)?;
        encoder.keep(SpriteRenderer::new(textures.gpu())?);
        Ok(encoder.submit().map(drop)?)
    });
}

#[test]
fn in_a_fence_callback() {
    with_last_clone_in(|textures| {
        let clone = textures.clone();
        textures.gpu().device().encoder(Queue::Graphics)?.submit()?.on_done(|_| drop(clone));
        Ok(())
    });
}

#[test]
fn in_the_result_of_a_job() {
    with_last_clone_in(|textures| {
        let clone = textures.clone();
        textures.gpu().job(Queue::Graphics, |_| Ok(clone)).detach();
        Ok(())
    });
}

#[test]
fn in_a_detached_task() {
    with_last_clone_in(|textures| {
        let clone = textures.clone();
        let fence = textures.gpu().device().encoder(Queue::Graphics)?.submit()?;
        let wait = move || block_in_place(|| fence.wait()).map(|()| drop(clone));
        textures.gpu().scheduler().try_spawn(wait).detach();
        Ok(())
    });
}

/// The cache retains the texture, whose key holds the loader, which holds the cache.
fn loader_that_holds(textures: &TextureCache) -> Loader {
    let clone = textures.clone();
    Loader::new(move |load| {
        assert_eq!(clone.gpu().device(), load.cache().gpu().device());
        Ok(load.upload([1, 1], vec![255; 4]))
    })
}

fn source() -> TextureSource<'static> {
    TextureSource::bytes("nothing", &b"nothing"[..])
}

#[test]
fn in_a_loader_that_is_at_work() {
    with_last_clone_in(|textures| {
        textures.load_with(&loader_that_holds(textures), source(), LoadOptions::texture()).detach();
        Ok(())
    });
}

#[test]
fn in_a_loader_whose_texture_is_retained() {
    on_one_topology(|rig| {
        let textures = TextureCache::new(&Gpu::builder().device(rig.builder()).build()?)?;
        let teardown = textures.gpu().device().teardown();
        let loader = loader_that_holds(&textures);
        textures.load_with(&loader, source(), LoadOptions::texture()).wait()?;
        assert!(textures.stats().requests.retained_weight > 0);
        drop((textures, loader));
        assert!(teardown.wait(TIMEOUT));
        Ok(())
    });
}
