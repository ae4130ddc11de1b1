//! Queue ownership transfers, by their bytes and by their barriers.

mod stage;

use std::{thread, time::Duration};

use kelson_rhi::{
    Access, Attachment, Binding, BufferDesc, Image, ImageDesc, PassDesc,
    Queue::{self, Compute, Download, Graphics, Upload},
    Recording, Result,
    inspect::Object,
    vk::{self, ImageUsageFlags as Usage},
};
use kelson_tests::strict::{QueueId, Queues};

use super::kit::*;
use stage::{Stage, on_each_stage};

const WHOLE: &str = "mips 0..1, layers 0..1";

/// An image of 16 known texels, released to graphics.
fn uploaded(stage: &Stage<'_>) -> Result<Image> {
    let image = stage.device.create_image("texture", &ImageDesc::d2(RGBA, [4, 4]))?;
    stage.device.run(Upload, |cmd| {
        cmd.write_image(&image, &words(1, 16))?;
        cmd.hand_over(&image, Graphics, Access::SAMPLED)
    })?;
    Ok(image)
}

#[test]
fn an_upload_carries_its_release_and_graphics_acquires_once() {
    on_each_stage(|stage| {
        let image = uploaded(stage)?;
        for _ in 0..2 {
            assert_eq!(stage.device.sampled(&image)?, words(1, 16));
        }
        stage.assert_moves("texture", &[(Upload, Graphics, WHOLE)]);
        assert_eq!(stage.submits().len(), 3, "no batch but the three that were asked for");
        Ok(())
    });
}

#[test]
fn a_texture_is_right_in_the_first_frame_that_sees_it_ready() {
    on_each_stage(|stage| {
        let image = stage.device.create_image("texture", &ImageDesc::d2(RGBA, [4, 4]))?;
        let mut upload = stage.device.encoder(Upload)?;
        upload.write_image(&image, &words(1, 16))?;
        upload.hand_over(&image, Graphics, Access::SAMPLED)?;
        let ready = upload.submit()?;
        while !ready.is_done()? {
            thread::yield_now();
        }
        assert_eq!(stage.device.sampled(&image)?, words(1, 16));
        stage.assert_moves("texture", &[(Upload, Graphics, WHOLE)]);
        Ok(())
    });
}

#[test]
fn a_ready_texture_is_used_while_the_upload_queue_is_locked() {
    on_each_stage(|stage| {
        let device = &stage.device;
        let image = uploaded(stage)?;
        let sample = || device.sampled(&image);
        let pixels = match device.queue_info(Upload) == device.queue_info(Graphics) {
            true => sample(),
            false => device
                .with_queue(Upload, |_| thread::scope(|scope| scope.spawn(sample).join().unwrap())),
        };
        assert_eq!(pixels?, words(1, 16));
        stage.assert_moves("texture", &[(Upload, Graphics, WHOLE)]);
        Ok(())
    });
}

#[test]
fn without_a_hint_the_release_is_submitted_for_the_user() {
    on_each_stage(|stage| {
        let image = stage.device.create_image("texture", &ImageDesc::d2(RGBA, [4, 4]))?;
        stage.device.run(Upload, |cmd| cmd.write_image(&image, &words(1, 16)))?;
        assert_eq!(stage.device.sampled(&image)?, words(1, 16));
        stage.assert_moves("texture", &[(Upload, Graphics, WHOLE)]);
        assert_eq!(stage.submits().len(), 2 + usize::from(stage.apart(Upload, Graphics)));
        Ok(())
    });
}

#[test]
fn graphics_waits_for_an_upload_that_is_kept_back() {
    on_each_stage(|stage| {
        let info = stage.device.queue_info(Upload);
        let queue = QueueId { family: info.family, index: info.index };
        let gate = stage.layer.close_gate(Queues::One(queue));
        let image = uploaded(stage)?;
        let mut encoder = stage.device.encoder(Graphics)?;
        let pixels = encoder.read_image(&image)?;
        assert!(!encoder.submit()?.wait_timeout(Duration::from_millis(30))?);
        assert_eq!(pixels.try_get::<u32>()?, None);
        drop(gate);
        assert_eq!(pixels.wait::<u32>()?, words(1, 16));
        stage.assert_moves("texture", &[(Upload, Graphics, WHOLE)]);
        Ok(())
    });
}

#[test]
fn graphics_to_compute_and_back() {
    on_each_stage(|stage| {
        let device = &stage.device;
        let usage = COPIED | Usage::STORAGE | Usage::COLOR_ATTACHMENT;
        let image = device.create_image("image", &ImageDesc::d2(WORD, [4, 4]).usage(usage))?;
        let bump = device.kernel("bump.comp")?;
        let clear = Attachment::clear(&image, kelson_rhi::Clear::Unsigned([40; 4]));
        device.run(Graphics, |cmd| cmd.render(&PassDesc::new("clear").color(clear), |_| Ok(())))?;
        device.run(Compute, |cmd| {
            cmd.compute(&bump).push(0, &[Binding::image(&image)]).constants(&2).dispatch([1; 3])
        })?;
        assert_eq!(device.texels(Graphics, &image)?, [42; 16]);
        stage.assert_moves("image", &[(Graphics, Compute, WHOLE), (Compute, Graphics, WHOLE)]);
        Ok(())
    });
}

#[test]
fn graphics_to_download() {
    on_each_stage(|stage| {
        let image = stage.device.target("image", RGBA, [4, 4])?;
        let desc = PassDesc::new("clear").color(Attachment::clear(&image, color(GREEN)));
        stage.device.run(Graphics, |cmd| cmd.render(&desc, |_| Ok(())))?;
        assert_eq!(stage.device.texels(Download, &image)?, [GREEN; 16]);
        stage.assert_moves("image", &[(Graphics, Download, WHOLE)]);
        Ok(())
    });
}

#[test]
fn some_mips_move_while_others_stay() {
    on_each_stage(|stage| {
        let device = &stage.device;
        let data = words(1, 64 + 16 + 4 + 1);
        let image = device.create_image("image", &ImageDesc::d2(RGBA, [8, 8]).all_mips())?;
        device.run(Upload, |cmd| cmd.write_image(&image, &data))?;
        assert_eq!(device.texels(Graphics, image.slice().mips(1..3))?, data[64..84]);
        assert_eq!(device.texels(Upload, image.mip(0))?, data[..64]);
        assert_eq!(device.texels(Upload, image.mip(3))?, data[84..]);
        stage.assert_moves("image", &[(Upload, Graphics, "mips 1..3, layers 0..1")]);
        Ok(())
    });
}

#[test]
fn some_layers_move_while_others_stay() {
    on_each_stage(|stage| {
        let device = &stage.device;
        let data = words(1, 4 * 4);
        let desc = ImageDesc::d2(RGBA, [2, 2]);
        let image = device.create_image("image", &desc.layers(4))?;
        let copy = device.create_image("copy", &desc.layers(2))?;
        device.run(Graphics, |cmd| cmd.write_image(&image, &data))?;
        let away = if copies_arrays(device, Download) { Download } else { Compute };
        device.run(away, |cmd| cmd.copy_image(image.slice().layers(1..3), &copy))?;
        assert_eq!(device.texels(Compute, image.layer(3))?, data[12..]);
        assert_eq!(device.texels(Graphics, image.layer(0))?, data[..4]);
        assert_eq!(device.texels(Graphics, &copy)?, data[4..12]);
        stage.assert_moves(
            "image",
            &[
                (Graphics, away, "mips 0..1, layers 1..3"),
                (Graphics, Compute, "mips 0..1, layers 3..4"),
            ],
        );
        Ok(())
    });
}

#[test]
fn ranges_of_a_buffer_go_their_own_ways() {
    on_each_stage(|stage| {
        let device = &stage.device;
        let data = words(1, 64);
        let buffer = device.buffer("buffer", 64)?;
        device.run(Upload, |cmd| cmd.write_buffer(&buffer, &data))?;
        assert_eq!(device.words(Graphics, buffer.slice(16..64))?, data[4..16]);
        assert_eq!(device.words(Compute, buffer.slice(128..))?, data[32..]);
        assert_eq!(device.words(Upload, buffer.slice(64..128))?, data[16..32]);
        assert_eq!(device.words(Upload, buffer.slice(32..48))?, data[8..12]);
        stage.assert_moves(
            "buffer",
            &[
                (Upload, Graphics, "bytes 16..64"),
                (Upload, Compute, "bytes 128..256"),
                (Graphics, Upload, "bytes 32..48"),
            ],
        );
        Ok(())
    });
}

#[test]
fn a_use_of_part_of_a_release_acquires_all_of_it() {
    on_each_stage(|stage| {
        let device = &stage.device;
        let data = words(1, 64);
        let buffer = device.buffer("buffer", 64)?;
        device.run(Upload, |cmd| {
            cmd.write_buffer(&buffer, &data)?;
            cmd.hand_over(&buffer, Graphics, Access::UNIFORM)
        })?;
        assert_eq!(device.words(Graphics, buffer.slice(8..12))?, data[2..3]);
        assert_eq!(device.words(Graphics, &buffer)?, data);
        stage.assert_moves("buffer", &[(Upload, Graphics, "bytes 0..256")]);
        Ok(())
    });
}

#[test]
fn discarded_contents_are_not_transferred_but_their_readers_are_waited_for() {
    on_each_stage(|stage| {
        let device = &stage.device;
        let image = device.target("image", RGBA, [4, 4])?;
        let buffer = device.buffer("buffer", 16)?;
        let old = device.run(Upload, |cmd| {
            cmd.write_image(&image, &words(1, 16))?;
            cmd.write_buffer(&buffer, &words(2, 16))?;
            Ok([cmd.read_image(&image)?, cmd.read_buffer(&buffer)?])
        })?;
        let new = device.run(Graphics, |cmd| {
            let desc = PassDesc::new("clear").color(Attachment::clear(&image, color(RED)));
            cmd.render(&desc, |_| Ok(()))?;
            cmd.fill_buffer(&buffer, 7)?;
            Ok([cmd.read_image(&image)?, cmd.read_buffer(&buffer)?])
        })?;
        assert_eq!([new[0].wait::<u32>()?, new[1].wait()?], [[RED; 16], [7; 16]]);
        assert_eq!([old[0].wait::<u32>()?, old[1].wait()?], [words(1, 16), words(2, 16)]);

        device.run(Compute, |cmd| {
            cmd.discard(&image)?;
            cmd.write_image(image.slice().region([0; 3], [4, 1, 1]), &[BLUE; 4])
        })?;
        assert_eq!(device.texels(Compute, image.slice().region([0; 3], [4, 1, 1]))?, [BLUE; 4]);
        stage.assert_moves("image", &[]);
        stage.assert_moves("buffer", &[]);
        Ok(())
    });
}

#[test]
fn a_write_of_part_of_a_mip_keeps_the_rest() {
    on_each_stage(|stage| {
        let image = uploaded(stage)?;
        let corner = image.slice().region([0; 3], [1; 3]);
        stage.device.run(Graphics, |cmd| cmd.write_image(corner, &[RED]))?;
        assert_eq!(stage.device.texels(Graphics, &image)?, [&[RED], &words(1, 16)[1..]].concat());
        stage.assert_moves("texture", &[(Upload, Graphics, WHOLE)]);
        Ok(())
    });
}

#[test]
fn two_queues_of_one_family_need_a_semaphore_and_no_transfer() {
    on_each_stage(|stage| {
        let device = &stage.device;
        let buffer = stage.device.buffer("buffer", 16)?;
        assert!(!stage.apart(Upload, Download));
        device.run(Upload, |cmd| cmd.write_buffer(&buffer, &words(1, 16)))?;
        assert_eq!(device.words(Download, &buffer)?, words(1, 16));
        stage.assert_moves("buffer", &[]);
        let [write, read] = <[_; 2]>::try_from(stage.submits()).unwrap();
        let expected = if write.queue == read.queue { Vec::new() } else { write.signals };
        assert_eq!(read.waits, expected);
        Ok(())
    });
}

#[test]
fn concurrent_resources_visit_every_queue_with_no_transfer() {
    on_each_stage(|stage| {
        let device = &stage.device;
        let image = device.create_image("image", &ImageDesc::d2(RGBA, [4, 4]).concurrent())?;
        let desc = BufferDesc::new(64, vk::BufferUsageFlags::empty()).concurrent();
        let buffer = device.create_buffer("buffer", &desc)?;
        device.run(Upload, |cmd| {
            cmd.write_image(&image, &words(1, 16))?;
            cmd.hand_over(&image, Graphics, Access::SAMPLED)
        })?;
        device.run(Compute, |cmd| cmd.copy_image_to_buffer(&image, &buffer))?;
        assert_eq!(device.sampled(&image)?, words(1, 16));
        assert_eq!(device.words(Download, &buffer)?, words(1, 16));
        assert_eq!(stage.layer.transfers().releases, 0);
        Ok(())
    });
}

#[test]
fn a_released_image_can_be_read_by_the_family_that_released_it() {
    on_each_stage(|stage| {
        let image = uploaded(stage)?;
        assert_eq!(stage.device.texels(Upload, &image)?, words(1, 16));
        stage.assert_moves("texture", &[(Upload, Graphics, WHOLE), (Graphics, Upload, WHOLE)]);
        Ok(())
    });
}

#[test]
fn a_released_image_can_go_to_a_third_family() {
    on_each_stage(|stage| {
        let image = uploaded(stage)?;
        assert_eq!(stage.device.texels(Compute, &image)?, words(1, 16));
        stage.assert_moves("texture", &[(Upload, Graphics, WHOLE), (Graphics, Compute, WHOLE)]);
        Ok(())
    });
}

#[test]
fn one_submit_can_hand_over_and_take_back() {
    on_each_stage(|stage| {
        let device = &stage.device;
        let buffer = stage.device.buffer("buffer", 4)?;
        let (mut first, mut second) = (device.encoder(Upload)?, device.encoder(Upload)?);
        first.fill_buffer(&buffer, 5)?;
        first.hand_over(&buffer, Graphics, Access::UNIFORM)?;
        let read = second.read_buffer(&buffer)?;
        device.submit(Upload, [first.finish()?, second.finish()?])?;
        assert_eq!(read.wait::<u32>()?, [5; 4]);
        let all = "bytes 0..16";
        stage.assert_moves("buffer", &[(Upload, Graphics, all), (Graphics, Upload, all)]);
        Ok(())
    });
}

#[test]
fn an_image_can_be_dropped_between_release_and_acquire() {
    on_each_stage(|stage| {
        drop(uploaded(stage)?);
        stage.device.drain()?;
        let transfers = stage.layer.transfers();
        let released = u64::from(stage.apart(Upload, Graphics));
        assert_eq!((transfers.releases, transfers.completed()), (released, 0));
        assert!(!stage.device.objects().iter().any(|object| matches!(object, Object::Image(_))));
        assert!(!stage.layer.live_objects().iter().any(|object| object.is_named("texture")));
        Ok(())
    });
}

#[test]
fn a_dropped_recording_moves_nothing() {
    on_each_stage(|stage| {
        let device = &stage.device;
        let buffer = stage.device.buffer("buffer", 4)?;
        device.run(Graphics, |cmd| cmd.fill_buffer(&buffer, 1))?;
        let mut dropped = device.encoder(Upload)?;
        dropped.fill_buffer(&buffer, 2)?;
        dropped.hand_over(&buffer, Compute, Access::UNIFORM)?;
        drop(dropped.finish()?);
        assert_eq!(device.words(Graphics, &buffer)?, [1; 4]);
        stage.assert_moves("buffer", &[]);
        assert_eq!(stage.submits_on(Graphics), stage.submits().len());
        Ok(())
    });
}

#[test]
fn recordings_of_eight_threads_take_effect_in_the_order_of_submission() {
    on_each_stage(|stage| {
        let device = &stage.device;
        let buffer = device.buffer("buffer", 9)?;
        device.run(Upload, |cmd| cmd.fill_buffer(&buffer, 0))?;
        let queue = |index: u32| Queue::ALL[index as usize % 4];
        // Each shifts the first eight words along, and puts its own number in front.
        let record = |index: u32| -> Result<Recording> {
            let mut cmd = device.encoder(queue(index))?;
            let spare = device.buffer("spare", 9)?;
            cmd.write_buffer(&spare, &buffer)?;
            cmd.write_buffer(buffer.slice(4..), spare.slice(..32))?;
            cmd.write_buffer(&buffer, &[index + 1])?;
            cmd.finish()
        };
        let mut recordings = thread::scope(|scope| {
            let threads = [0, 1, 2, 3, 4, 5, 6, 7].map(|index| scope.spawn(move || record(index)));
            threads.map(|thread| Some(thread.join().unwrap()))
        });
        let order = [5, 0, 7, 2, 4, 1, 6, 3];
        for index in order {
            device.submit(queue(index), [recordings[index as usize].take().unwrap()?])?;
        }
        assert_eq!(device.words(Graphics, &buffer)?, [4, 7, 2, 5, 3, 8, 1, 6, 0]);
        let route = [&[Upload][..], &order.map(queue), &[Graphics]].concat();
        let hops = route.windows(2).filter(|hop| stage.apart(hop[0], hop[1])).count() as u64;
        let transfers = stage.layer.transfers();
        assert!(transfers.completed() >= hops && transfers.releases == transfers.completed());
        Ok(())
    });
}

#[test]
fn eight_threads_submit_to_all_queues_at_once() {
    on_each_stage(|stage| {
        let device = &stage.device;
        let count = device.kernel("sized.comp")?;
        let counter = device.buffer("counter", 1)?;
        let set = device.create_binding_set(&count, 0, &[Binding::buffer(&counter)])?;
        device.run(Upload, |cmd| cmd.fill_buffer(&counter, 0))?;
        let work = |index: usize| {
            (index..index + 4).try_for_each(|step| match Queue::ALL[step % 4] {
                queue @ (Graphics | Compute) => {
                    device.run(queue, |cmd| cmd.dispatch(&count, &[&set], [1; 3]))
                }
                queue => device.run(queue, |cmd| cmd.read_buffer(&counter)).map(drop),
            })
        };
        thread::scope(|scope| (0..8).for_each(|i| _ = scope.spawn(move || work(i).unwrap())));
        assert_eq!(device.words(Download, &counter)?, [8 * 2 * 2]);
        assert_eq!(stage.layer.transfers().completed() > 0, stage.apart(Upload, Graphics));
        Ok(())
    });
}
