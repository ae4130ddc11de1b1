//! Work recorded on other threads, and executed in a primary.

use std::thread;

use kelson_rhi::{
    Access, Attachment, Binding, ImageDesc, PassDesc,
    Queue::{Download, Graphics, Upload},
    Result, SamplerDesc,
};
use kelson_tests::{on_each_topology, on_one_topology};

use super::{kit::*, passes::paint};

fn on_threads<T: Send>(count: u32, work: impl Fn(u32) -> Result<T> + Sync) -> Result<Vec<T>> {
    thread::scope(|scope| {
        let work = &work;
        let threads = Vec::from_iter((0..count).map(|index| scope.spawn(move || work(index))));
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

#[test]
fn secondaries_get_barriers_only_where_they_depend_on_each_other() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let (a, b) = (device.buffer("a", 2)?, device.buffer("b", 2)?);
        let recordings = on_threads(3, |index| {
            let mut cmd = device.secondary_encoder(Graphics)?;
            match u64::from(index) {
                2 => cmd.write_buffer(&b, &a)?,
                word => cmd.fill_buffer(a.slice(4 * word..4 * word + 4), 7 + index)?,
            }
            cmd.finish()
        })?;
        device.run(Graphics, |cmd| cmd.execute(recordings))?;
        let (execute, barrier) = ("ExecuteCommands", "PipelineBarrier2");
        let stream = commands(&rig.layer().take_submits()[0], &[execute, barrier]);
        assert_eq!(stream, [execute, execute, barrier, execute]);
        assert_eq!(device.words(Download, &b)?, [7, 8]);
        Ok(())
    });
}

#[test]
fn a_secondary_can_hold_passes_and_hand_over() {
    on_each_topology(|rig| {
        let device = rig.device()?;
        let image = device.target("image", RGBA, [4, 1])?;
        let desc = PassDesc::new("columns").color(Attachment::load(&image));
        let flat = device.create_graphics_pipeline("flat", &cover("flat.frag", desc.targets())?)?;
        let recordings = on_threads(2, |x| {
            let mut cmd = device.secondary_encoder(Graphics)?;
            cmd.scope("column", |cmd| {
                cmd.render(&desc, |pass| paint(pass, &flat, [x, 3], [RED, GREEN][x as usize]))
            })?;
            cmd.hand_over(&image, Download, Access::TRANSFER_READ)?;
            cmd.finish()
        })?;
        device.run(Graphics, |cmd| {
            cmd.clear_image(&image, color(BLUE))?;
            cmd.execute(recordings)
        })?;
        assert_eq!(device.texels(Download, &image)?, [RED, GREEN, GREEN, BLUE]);
        assert_eq!(rig.layer().take_submits().len(), 2);
        Ok(())
    });
}

/// Validation used to report a wrong layout when both command buffers were executed in one call.
#[test]
fn a_secondary_can_change_a_layout_that_its_primary_has_used() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let image = device.target("image", RGBA, [1, 1])?;
        let mut secondary = device.secondary_encoder(Graphics)?;
        let before = secondary.read_image(&image)?;
        let desc = PassDesc::new("clear").color(Attachment::clear(&image, color(GREEN)));
        secondary.render(&desc, |_| Ok(()))?;
        device.run(Graphics, |cmd| {
            cmd.clear_image(&image, color(RED))?;
            cmd.execute([secondary.finish()?])
        })?;
        assert_eq!([before.wait::<u32>()?, device.texels(Graphics, &image)?], [[RED], [GREEN]]);
        let messages = rig.take_messages();
        assert!(messages.iter().all(is_hazard_of_secondaries), "{messages:?}");
        Ok(())
    });
}

#[test]
fn bundles_of_eight_threads_share_a_pass_and_acquire_their_textures() {
    on_each_topology(|rig| {
        let device = rig.device()?;
        let image = device.target("image", RGBA, [8, 1])?;
        let desc = PassDesc::new("shared").color(Attachment::overwrite(&image));
        let show =
            device.create_graphics_pipeline("show", &cover("sample.frag", desc.targets())?)?;
        let sampler = device.create_sampler(&SamplerDesc::NEAREST)?;
        let bundles = on_threads(8, |x| {
            let texture = device.create_image("texture", &ImageDesc::d2(RGBA, [1, 1]))?;
            device.run(Upload, |cmd| cmd.write_image(&texture, &[1 << 16 | x]))?;
            device.bundle(desc.targets(), image.size(), |pass| {
                pass.pipeline(&show)?;
                pass.push(0, &[Binding::texture(&texture, &sampler)])?;
                pass.scissor([x, 0], [8, 1]);
                pass.draw(0..3, 0..1)
            })
        })?;
        device.run(Graphics, |cmd| cmd.render_bundles(&desc, bundles))?;
        assert_eq!(device.texels(Graphics, &image)?, words(1, 8));
        Ok(())
    });
}
