//! From need to mips on show.

use kelson_gfx::runtime::Priority;
use kelson_tests::strict::Queues;

use super::*;

#[test]
fn feedback_brings_the_mip_that_is_sampled_and_no_byte_is_read_twice() {
    on_each_topology(|rig| {
        let dir = tempfile::tempdir()?;
        let streamer = Streamer::new(&cache(rig)?, 4 * MIB);
        let screen = Screen::new(&streamer)?;
        let unseen = screen.insert(&put(&dir, "unseen.dds", dds(1)));
        let seen = screen.insert(&put(&dir, "seen.dds", dds(2)));
        assert_eq!(screen.draw(vec![(&seen, [32; 2])])?[0], [128, 128, 128, 255]);
        for (side, mip) in [(8, 5), (64, 2), (256, 0)] {
            screen.until_shown(&seen, side, color(2, mip));
            screen.settled(&[(&seen, side)]);
            assert_holds(&streamer, seen.texture(), 2, mip.min(3));
            assert_eq!(seen.texture().residency().unwrap().wanted, Some(mip));
            assert_eq!(streamer.stats().bytes_read, chain(3) + chain(mip.min(3)));
        }
        assert_holds(&streamer, unseen.texture(), 1, 3);
        assert_eq!(unseen.texture().residency().unwrap().wanted, None);
        assert_eq!(streamer.cache().stats().decodes, 0);
        Ok(())
    });
}

#[test]
fn a_new_mip_fades_in_through_either_include() {
    for language in [Language::Glsl, Language::Slang] {
        on_one_topology(|rig| {
            let dir = tempfile::tempdir()?;
            let streamer = Streamer::new(&cache(rig)?, 4 * MIB);
            streamer.set_fade(10 * STEP);
            let screen = Screen::with(&streamer, language, SamplerDesc::LINEAR)?;
            if screen.table.is_none() && language == Language::Slang {
                kelson_tests::skip("this device has no tables");
                return Ok(());
            }
            let slot = screen.insert(&put(&dir, "a.dds", dds(0)));
            screen.settled(&[(&slot, 32)]);
            let mut reds = vec![color(0, 3)[0]];
            eventually(|| {
                reds.push(screen.frame(&[(&slot, 256)])[0][0]);
                reds.ends_with(&[0])
            });
            reds.dedup();
            assert!(reds.is_sorted_by(|a, b| a > b) && (10..=12).contains(&reds.len()), "{reds:?}");
            Ok(())
        });
    }
}

#[test]
fn an_anisotropic_sampler_needs_the_mip_of_the_finer_direction() {
    on_one_topology(|rig| {
        let dir = tempfile::tempdir()?;
        let streamer = Streamer::new(&cache(rig)?, 4 * MIB);
        for language in [Language::Glsl, Language::Slang] {
            for anisotropy in [1.0, 2.0, 16.0] {
                let screen =
                    Screen::with(&streamer, language, SamplerDesc::LINEAR.anisotropy(anisotropy))?;
                let slot = screen.insert(&put(&dir, "a.dds", dds(0)));
                streamer.update(STEP)?;
                screen.draw(vec![(&slot, [128, 32])])?;
                streamer.settle()?;
                let expected = 3 - screen.sampler.anisotropy().min(4.0).log2() as u32;
                assert_eq!(slot.texture().residency().unwrap().wanted, Some(expected));
            }
        }
        Ok(())
    });
}

#[test]
fn the_application_says_what_it_needs_and_what_matters_most() {
    on_one_topology(|rig| {
        let dir = tempfile::tempdir()?;
        let streamer = Streamer::new(&cache(rig)?, 2 * chain(0));
        let [a, b] = [0, 1].map(|n| streamer.texture(put(&dir, format!("{n}.dds"), dds(n))));
        assert_eq!(a, streamer.texture(a.name()));
        a.want(100.0);
        update_until(&streamer, || resident(&a) == Some(1) && resident(&b) == Some(3));
        for (high, normal) in [(&a, &b), (&b, &a)] {
            [high, normal].iter().for_each(|texture| texture.want(256.0));
            high.set_priority(Priority::High);
            normal.set_priority(Priority::Normal);
            streamer.settle()?;
            assert_eq!([resident(high), resident(normal)], [Some(0), Some(1)]);
        }
        assert_holds(&streamer, &a, 0, 1);
        assert_holds(&streamer, &b, 1, 0);
        Ok(())
    });
}

#[test]
fn a_still_camera_changes_nothing_even_when_not_everything_fits() {
    on_one_topology(|rig| {
        let dir = tempfile::tempdir()?;
        let streamer = Streamer::new(&cache(rig)?, 2 * chain(0));
        let screen = Screen::new(&streamer)?;
        let path = |n| put(&dir, format!("{n}.dds"), dds(n));
        let slots = Vec::from_iter((0..12).map(|n| screen.insert(&path(n))));
        let draws = Vec::from_iter(slots.iter().map(|slot| (slot, 256)));
        screen.settled(&draws);
        let mips = Vec::from_iter(slots.iter().map(|slot| resident(slot.texture()).unwrap()));
        assert_eq!([mips.iter().min(), mips.iter().max()], [Some(&1), Some(&2)], "{mips:?}");
        let before = streamer.stats();
        for frame in 0..60 {
            // As the jitter of temporal anti-aliasing would have it.
            let jittered = (0..).zip(&slots).map(|(n, slot)| (slot, 253 + (frame + n) % 3 * 3));
            screen.frame(&Vec::from_iter(jittered));
        }
        screen.settled(&draws);
        assert_eq!(streamer.stats(), before);
        Ok(())
    });
}

#[test]
fn frames_go_on_while_mips_are_held_up_and_progress_counts_them() {
    on_one_topology(|rig| {
        let dir = tempfile::tempdir()?;
        let streamer = Streamer::new(&cache(rig)?, 4 * MIB);
        let screen = Screen::new(&streamer)?;
        let slot = screen.insert(&put(&dir, "a.dds", dds(0)));
        screen.settled(&[(&slot, 32)]);
        let before = streamer.progress();
        let uploads = streamer.cache().gpu().device().queue_info(Queue::Upload).family;
        let gate = rig.layer().close_gate(Queues::Family(uploads));
        eventually(|| {
            assert!(near(screen.frame(&[(&slot, 256)])[0], color(0, 3), 1));
            streamer.progress().loading.bytes == chain(0) - chain(3)
        });
        assert!(streamer.stats().used > chain(0), "an image in transit counts");
        drop(gate);
        screen.until_shown(&slot, 256, color(0, 0));
        let progress = streamer.progress().since(&before);
        assert!(progress.is_idle() && progress.done.count == 1, "{progress:?}");
        Ok(())
    });
}

#[test]
fn a_table_outgrows_its_buffers_and_reuses_indices() {
    on_one_topology(|rig| {
        let dir = tempfile::tempdir()?;
        let streamer = Streamer::new(&cache(rig)?, 4 * MIB);
        let screen = Screen::new(&streamer)?;
        let filler = put(&dir, "filler.dds", dds(0));
        let mut fillers = Vec::from_iter((0..1500).map(|_| screen.insert(&filler)));
        let far = screen.insert(&put(&dir, "far.dds", dds(1)));
        assert_eq!(far.index(), 1500);
        screen.until_shown(&far, 128, color(1, 1));
        fillers.truncate(1);
        streamer.cache().gpu().device().drain()?;
        let near = screen.insert(&put(&dir, "near.dds", dds(2)));
        assert!(near.index() < 1500);
        screen.until_shown(&near, 256, color(2, 0));
        assert_eq!(resident(fillers[0].texture()), Some(3));
        Ok(())
    });
}
