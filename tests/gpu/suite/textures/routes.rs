//! The three ways to the GPU, and what each does on the queues.

use kelson_gfx::rhi::{self, Frames};
use kelson_tests::strict::{Queues, Target};
use kelson_tests::{Config, usual_topology};

use super::*;

fn ramp_pixels(side: u32) -> Vec<Pixel> {
    (0..side * side).map(|n| ramp(n % side, n / side)).collect()
}

#[test]
fn an_upload_leaves_the_texture_ready_for_the_first_frame_that_sees_it() {
    on_each_topology(|rig| {
        let cache = cache(rig)?;
        let canvas = Canvas::new(cache.gpu())?;
        let device = cache.gpu().device();
        rig.layer().take_submits();
        let handle = cache.texture(TextureSource::bytes("ramp", png([32, 32], ramp)));
        eventually(|| handle.is_ready());
        let upload = rig.layer().take_submits();
        assert!(psnr(&canvas.show(&handle.wait()?.image())?, &ramp_pixels(32)) > 50.0);
        let frame = rig.layer().take_submits();

        let [from, to] = [Queue::Upload, Queue::Graphics].map(|q| device.queue_info(q).family);
        assert!(upload.len() == 1 && upload[0].queue.family == from);
        assert!(frame.iter().all(|submit| submit.queue.family == to));
        let [uploading, drawing] = [&upload, &frame].map(|submits| {
            let halves = submits.iter().flat_map(|submit| submit.barriers());
            Vec::from_iter(halves.filter_map(|barrier| match &barrier.target {
                Target::Image { range, old_layout, new_layout, .. } => {
                    let is_ours =
                        range.level_count == 6 && *old_layout != vk::ImageLayout::UNDEFINED;
                    is_ours.then_some((barrier.transfer, *old_layout, *new_layout))
                }
                _ => None,
            }))
        });
        let layouts = (vk::ImageLayout::TRANSFER_DST_OPTIMAL, rhi::Access::SAMPLED.layout());
        assert_eq!((uploading, drawing), (vec![(None, layouts.0, layouts.1)], vec![]));
        Ok(())
    });
}

#[test]
fn the_caller_chooses_the_queue() {
    on_each_topology(|rig| {
        let cache = cache(rig)?;
        let canvas = Canvas::new(cache.gpu())?;
        for queue in Queue::ALL {
            let options = LoadOptions::thumbnail(8).queue(queue);
            for options in [options, options.batched()] {
                rig.layer().take_submits();
                let image = cache.load(in_memory(flat(GREEN)), options).wait()?.image();
                let info = cache.gpu().device().queue_info(queue);
                let used = rig.layer().take_submits().into_iter().map(|submit| submit.queue);
                assert!(used.map(|q| (q.family, q.index)).eq([(info.family, info.index)]));
                assert_eq!(canvas.show(&image)?, [GREEN; 64]);
            }
        }
        Ok(())
    });
}

#[test]
fn no_handle_is_ready_before_its_fence_and_frames_go_on_meanwhile() {
    on_one_topology(|rig| {
        let cache = cache(rig)?;
        let canvas = Canvas::new(cache.gpu())?;
        let device = cache.gpu().device();
        let mut frames = Frames::new(device, 2);
        let gate = rig.layer().close_gate(Queues::Family(device.queue_info(Queue::Upload).family));
        let options = LoadOptions::thumbnail(8);
        let handles = [options, options.batched()].map(|o| cache.load(in_memory(flat(GREEN)), o));
        eventually(|| cache.stats().uploads == 2);
        for _ in 0..5 {
            frames.begin()?.end()?.wait()?;
            for handle in &handles {
                assert_eq!(
                    canvas.show(&cache.image_or_placeholder(handle))?,
                    [[128, 128, 128, 255]]
                );
            }
        }
        eventually(|| frames.begin().is_ok() && rig.layer().held_batches() == 2);
        assert!(!handles.iter().any(Handle::is_finished));
        drop(gate);
        eventually(|| handles.iter().all(Handle::is_ready));
        for handle in &handles {
            assert_eq!(canvas.show(&cache.image_or_placeholder(handle))?, [GREEN; 64]);
        }
        Ok(())
    });
}

/// Asks for batched thumbnails, and returns when all are recorded. The cache has one worker.
fn recorded(cache: &TextureCache, shades: std::ops::Range<u8>) -> Outcome<Vec<Handle<Texture>>> {
    let expected = cache.stats().uploads + shades.len() as u64;
    let ask = |n| cache.load(in_memory(flat([n, 0, 0, 255])), LoadOptions::thumbnail(8).batched());
    let handles = shades.map(ask).collect();
    eventually(|| cache.stats().uploads == expected);
    drop(stall(cache.gpu()));
    Ok(handles)
}

#[test]
fn a_batch_is_one_submission_at_a_frame_a_flush_a_wait_or_the_end_of_the_cache() {
    on_each_topology(|rig| {
        let gpu = open(rig, 1)?;
        for trigger in 0..5 {
            let cache = TextureCache::new(&gpu)?;
            rig.layer().take_submits();
            let handles = recorded(&cache, 0..6)?;
            assert!(
                rig.layer().take_submits().is_empty() && !handles.iter().any(Handle::is_finished)
            );
            match trigger {
                // Begun and never ended, as a skipped frame is.
                0 => drop(Frames::new(gpu.device(), 2).begin()?),
                1 => gpu.device().host_frame().retire(),
                2 => cache.flush(),
                3 => _ = handles[3].map(|_| ()).wait()?,
                _ => drop(cache),
            }
            eventually(|| handles.iter().all(Handle::is_ready));
            let submits = rig.layer().take_submits();
            let count = |name| submits[0].commands().filter(|command| command.name == name).count();
            assert_eq!((submits.len(), count("vkCmdCopyBufferToImage")), (1, 6));
            assert!(count("vkCmdExecuteCommands") > 0);
            for (shade, handle) in (0..).zip(&handles) {
                assert_eq!(bytes_of(&gpu, &handle.wait()?.image())?[..4], [shade, 0, 0, 255]);
            }
        }
        Ok(())
    });
}

#[test]
fn uploads_that_arrive_during_a_submit_keep_no_worker_waiting_and_share_the_next() {
    Rig::new(Config::new(usual_topology())).run(|rig| {
        let gpu = open(rig, 2)?;
        let cache = TextureCache::new(&gpu)?;
        let load = |shade: u8| {
            cache.texture(TextureSource::bytes("flat", png([1, 1], |_, _| [shade, 0, 0, 255])))
        };
        rig.layer().take_submits();
        let gate = rig.layer().block_submit_returns();
        let mut handles = vec![load(0)];
        gate.wait_for_call();
        handles.extend((1..6).map(load));
        eventually(|| cache.stats().uploads == 6);
        // This follows the last of them on the one free worker.
        gpu.scheduler().spawn(|| ()).wait()?;
        drop(gate);

        eventually(|| handles.iter().all(Handle::is_ready));
        let submits = rig.layer().take_submits();
        let copies = submits.iter().map(|submit| {
            submit.commands().filter(|command| command.name == "vkCmdCopyBufferToImage").count()
        });
        assert_eq!(Vec::from_iter(copies), [1, 5]);
        for (shade, handle) in (0..).zip(&handles) {
            assert_eq!(bytes_of(&gpu, &handle.wait()?.image())?[..4], [shade, 0, 0, 255]);
        }
        Ok(())
    });
}

#[test]
fn a_batched_upload_that_nobody_wants_is_not_submitted() {
    on_one_topology(|rig| {
        let cache = TextureCache::new(&open(rig, 1)?)?;
        drop(recorded(&cache, 0..3)?);
        rig.layer().take_submits();
        cache.flush();
        assert!(rig.layer().take_submits().is_empty());
        assert_eq!(cache.stats().staging_memory, 0);
        Ok(())
    });
}

#[test]
fn a_lack_of_staging_memory_submits_the_batch() {
    on_one_topology(|rig| {
        let cache = TextureCache::builder(&open(rig, 3)?).staging_memory(8 << 10).build()?;
        let ask =
            |n| cache.load(in_memory(flat([n, 0, 0, 255])), LoadOptions::thumbnail(8).batched());
        let handles: Vec<_> = (0..100).map(ask).collect();
        // No frame and no wait. Only the last few can be left, which did not press.
        eventually(|| handles.iter().filter(|handle| handle.is_ready()).count() > 90);
        Ok(())
    });
}

#[test]
fn an_immediate_load_is_ahead_of_the_next_command_and_of_no_other_encoder() {
    on_each_topology(|rig| {
        let cache = cache(rig)?;
        let dir = tempfile::tempdir()?;
        let device = cache.gpu().device();
        let path = put(&dir, "a.png", png([32, 32], ramp));
        let mut bake = device.encoder(Queue::Compute)?;
        let image = cache.load_into(&mut bake, &path, LoadOptions::texture())?.image();
        let baked = bake.read_image(image.mip(0))?;

        let mut early = device.encoder(Queue::Graphics)?;
        drop(early.read_image(&image)?);
        assert!(matches!(early.submit(), Err(rhi::Error::Misuse(_))));

        bake.submit()?;
        assert_eq!((baked.wait::<Pixel>()?, image.mip_count()), (ramp_pixels(32), 6));
        assert_eq!(cache.stats().requests.entries, 0);
        assert_ne!(cache.texture(&path).wait()?.image(), image);
        Ok(())
    });
}

#[test]
fn memory_that_is_not_coherent_is_flushed_and_invalidated() {
    Rig::new(Config::new(usual_topology()).non_coherent(true)).run(|rig| {
        let cache = cache(rig)?;
        for options in [LoadOptions::thumbnail(33), LoadOptions::thumbnail(33).batched()] {
            _ = (rig.layer().take_flushes(), rig.layer().take_invalidates());
            let texture = cache.load(in_memory(png([33, 33], ramp)), options);
            assert_eq!(pixels_of(&cache, &texture)?, ramp_pixels(33));
            for ranges in [rig.layer().take_flushes(), rig.layer().take_invalidates()] {
                assert!(ranges.iter().map(|range| range.size).sum::<u64>() >= 33 * 33 * 4);
                assert!(ranges.iter().all(|r| (r.offset | r.size) % Config::ATOM_SIZE == 0));
            }
        }
        Ok(())
    });
}
