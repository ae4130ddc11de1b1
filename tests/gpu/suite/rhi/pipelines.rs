//! Dispatches, constants, the ways to bind, and the pipeline cache.

use std::fs;

use kelson_rhi::{
    Access, Binding, BufferDesc, ComputeDesc, Error,
    Queue::{Compute, Download, Graphics, Upload},
    Result,
    vk::BufferUsageFlags as Usage,
};
use kelson_tests::{on_each_topology, on_one_topology};

use super::kit::*;

#[test]
fn sets_pushed_bindings_and_both_kinds_of_constant_reach_the_shader() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let desc = ComputeDesc::new(&shader("mix.comp")?);
        let thrice = device.create_compute_pipeline("thrice", &desc)?;
        let tenfold = device.create_compute_pipeline("tenfold", &desc.clone().constant(0, 10))?;
        let pushed = device.create_compute_pipeline("pushed", &desc.constant(0, 2).push_set(0))?;
        let [a, b, c] = [device.buffer("a", 2)?, device.buffer("b", 2)?, device.buffer("c", 2)?];
        let set = device.create_binding_set(&thrice, 0, &[&a, &b].map(Binding::buffer))?;
        device.run(Compute, |cmd| {
            let from_host = [Binding::buffer(&[1_u32, 2]), Binding::buffer(&a)];
            cmd.compute(&thrice).push(0, &from_host).constants(&1).dispatch([1; 3])?;
            cmd.compute(&tenfold).bind(0, &set).constants(&2).dispatch([1; 3])?;
            let last = [&b, &c].map(Binding::buffer);
            cmd.compute(&pushed).push(0, &last).constants(&3).dispatch([1; 3])
        })?;
        drop((set, a, b, thrice, tenfold, pushed));
        assert_eq!(device.words(Download, &c)?, [87, 147]);
        let pushes = commands(&rig.layer().take_submits()[0], &["PushDescriptorSet"]);
        assert_eq!(pushes.len(), usize::from(device.features().push_descriptors));
        Ok(())
    });
}

#[test]
fn dispatches_follow_a_specialized_workgroup_and_indirect_arguments() {
    on_each_topology(|rig| {
        let device = rig.device()?;
        let desc = ComputeDesc::new(&shader("sized.comp")?);
        let desc_of_count = BufferDesc::new(12, Usage::STORAGE_BUFFER | Usage::INDIRECT_BUFFER);
        let groups = device.create_buffer("groups", &desc_of_count)?;
        let total = device.buffer("total", 1)?;
        let two = device.create_compute_pipeline("two", &desc)?;
        let five = device.create_compute_pipeline("five", &desc.clone().constant(7, 5))?;
        refused(device.create_compute_pipeline("huge", &desc.constant(7, 1 << 20)), "workgroup");
        device.run(Upload, |cmd| {
            cmd.write_buffer(&groups, &[0, 1, 1])?;
            cmd.fill_buffer(&total, 0)
        })?;
        let first = [Binding::buffer(groups.slice(..4))];
        device
            .run(Compute, |cmd| cmd.compute(&five).push(0, &first).dispatch_threads([11, 1, 1]))?;
        device.run(Graphics, |cmd| {
            let count = cmd.compute(&two).push(0, &[Binding::buffer(&total)]);
            // SAFETY: the counts are at most 55, 1 and 1.
            unsafe { count.dispatch_indirect(&groups) }
        })?;
        assert_eq!(device.words(Download, &total)?, [15 * 2]);
        Ok(())
    });
}

#[test]
fn a_thousand_sets_of_one_layout_each_keep_their_bindings() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let count = device.kernel("sized.comp")?;
        let totals = device.buffer("totals", 64 * 10)?;
        for _ in 0..2 {
            device.run(Compute, |cmd| {
                cmd.fill_buffer(&totals, 0)?;
                (0..1000).try_for_each(|index| {
                    let total = [Binding::buffer(totals.slice(index % 10 * 256..))];
                    let set = device.create_binding_set(&count, 0, &total)?;
                    if index % 101 == 0 {
                        cmd.dispatch(&count, &[&set], [1; 3])?
                    }
                    cmd.keep(set);
                    Ok(())
                })
            })?;
            let totals = device.words(Compute, &totals)?;
            assert_eq!(Vec::from_iter(totals.into_iter().step_by(64)), [2; 10]);
        }
        Ok(())
    });
}

#[test]
fn a_declared_address_is_ordered_and_kept_alive() {
    on_each_topology(|rig| {
        let device = rig.device()?;
        let desc = BufferDesc::new(8, Usage::SHADER_DEVICE_ADDRESS);
        let buffer = device.create_buffer("words", &desc)?;
        let double = device.kernel("address.comp")?;
        // SAFETY: each dispatch below declares the buffer, and stays within its two words.
        let address = unsafe { buffer.address() }?;
        device.run(Upload, |cmd| cmd.write_buffer(&buffer, &[1, 2]))?;
        let read = device.run(Compute, |cmd| {
            for _ in 0..2 {
                let declared = cmd.compute(&double).uses(&buffer, Access::STORAGE_WRITE);
                declared.constants(&address).dispatch([2, 1, 1])?;
            }
            cmd.read_buffer(&buffer)
        })?;
        drop(buffer);
        assert_eq!(read.wait::<u32>()?, [4, 8]);
        let apart = device.queue_info(Upload).family != device.queue_info(Compute).family;
        assert_eq!(rig.layer().transfers().buffers, u64::from(apart));
        let stream = rig.layer().take_submits().pop().unwrap();
        let stream = commands(&stream, &["PipelineBarrier2", "Dispatch"]);
        assert!(stream.windows(3).any(|w| w == ["Dispatch", "PipelineBarrier2", "Dispatch"]));
        Ok(())
    });
}

#[test]
fn the_pipeline_cache_is_saved_whole_and_a_bad_file_is_replaced() {
    on_one_topology(|rig| {
        let folder = tempfile::tempdir()?;
        let file = folder.path().join("new/pipelines");
        let session = || -> Result<Vec<u8>> {
            let device = rig.builder().pipeline_cache(&file).build()?;
            device.kernel("mix.comp")?;
            drop(device);
            Ok(fs::read(&file).unwrap())
        };
        let good = session()?;
        assert!(good.starts_with(b"KELSONPC") && good.len() >= 44 + 32);
        let mut foreign = good.clone();
        foreign[12] ^= 1;
        for contents in [&good, &foreign, &good[..good.len() - 1], b"text", b""] {
            fs::write(&file, contents)?;
            let saved = session()?;
            assert!(saved[..40] == good[..40] && saved.len() >= 44 + 32);
        }
        assert_eq!(fs::read_dir(file.parent().unwrap())?.count(), 1, "a draft was left behind");

        let device = rig.builder().pipeline_cache(file.join("under a file")).build()?;
        assert!(matches!(device.save_pipeline_cache(), Err(Error::Io(_))));
        Ok(())
    });
}
