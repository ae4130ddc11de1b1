//! Presents that block, that are suboptimal, and that are HDR.

use std::{thread, time::Duration};

use kelson_rhi::{
    Attachment, Error, PassDesc,
    Queue::{self, Graphics, Upload},
    Swapchain, SwapchainDesc,
    vk::{self, ColorSpaceKHR as Space},
};
use kelson_tests::{
    Outcome, Rig, Topology,
    strict::{Fault, QueueId, When},
    usual_topology, with_window,
};

use super::{SIZE, Screen, on_screens};
use crate::rhi::kit::*;

/// Runs `meanwhile` while another thread is blocked in a present, and tells it that queue.
fn during_a_present<T>(
    screen: &mut Screen<'_>,
    meanwhile: impl FnOnce(QueueId) -> Outcome<T>,
) -> Outcome<T> {
    let swapchain = &mut screen.swapchain;
    thread::scope(|scope| {
        let gate = screen.rig.layer().block_presents();
        let presenter = scope.spawn(|| swapchain.next_frame(SIZE)?.unwrap().present());
        let value = meanwhile(gate.wait_for_call());
        assert!(!presenter.is_finished());
        drop(gate);
        presenter.join().unwrap()?;
        value
    })
}

#[test]
fn work_goes_on_while_a_present_blocks() {
    on_screens(Topology::under_test(), Rig::new, |screen| {
        let device = screen.device.clone();
        let topology = screen.rig.layer().topology();
        let is_role = |queue: QueueId, role| {
            let info = device.queue_info(role);
            queue == QueueId { family: info.family, index: info.index }
        };
        for seed in 0..3 {
            screen.show(SIZE)?;
            let owned = device.buffer("owned by graphics", 8)?;
            device.run(Graphics, |cmd| cmd.fill_buffer(&owned, 7))?;
            let fresh = device.buffer("fresh", 8)?;

            let reads = during_a_present(screen, |queue| {
                let borrowed = is_role(queue, Graphics);
                if topology != Topology::Native {
                    let alone = [Topology::Single, Topology::GraphicsTransfer];
                    assert_eq!(borrowed, alone.contains(&topology));
                }
                assert!(borrowed || !Queue::ALL.iter().any(|role| is_role(queue, *role)));

                if !is_role(queue, Upload) {
                    device.run(Upload, |cmd| cmd.write_buffer(&fresh, &words(seed, 8)))?;
                    assert_eq!(device.words(Upload, &fresh)?, words(seed, 8));
                }
                // A release from graphics, an upload behind it, and then a job on each queue.
                let mut reads = vec![device.run(Upload, |cmd| {
                    cmd.write_buffer(owned.slice(..16), &words(seed, 4))?;
                    cmd.read_buffer(&owned)
                })?];
                for role in Queue::ALL {
                    reads.push(device.run(role, |cmd| cmd.read_buffer(&owned))?);
                }
                let last = device.submit(Graphics, [])?;
                if borrowed {
                    assert!(!last.wait_timeout(Duration::from_millis(20))?);
                } else {
                    device.drain()?;
                }
                Ok(reads)
            })?;
            for read in reads {
                assert_eq!(read.wait::<u32>()?, [words(seed, 4), vec![7; 4]].concat());
            }
        }
        Ok(())
    });
}

/// Without these waits, each listed version of validation goes wrong only now and then.
#[test]
fn under_validation_an_acquire_lets_the_layer_catch_up_with_a_queue_that_only_presents() {
    on_screens(&[Topology::Single, usual_topology()], Rig::new, |screen| {
        let layer = screen.rig.layer();
        let queue = during_a_present(screen, Ok)?;
        let graphics = screen.device.queue_info(Graphics);
        let is_own = queue != QueueId { family: graphics.family, index: graphics.index };
        let before = layer.calls("vkWaitForFences");
        (0..20).try_for_each(|_| screen.show(SIZE).map(drop))?;
        let waits = layer.calls("vkWaitForFences") - before;
        let expected = if is_own { 20 - screen.swapchain.image_count() as u64..21 } else { 0..1 };
        assert!(expected.contains(&waits), "{waits} waits");
        Ok(())
    });
}

#[test]
fn a_headless_device_presents_on_the_graphics_queue() {
    with_window(|window| {
        kelson_tests::on_one_topology(|rig| {
            let device = rig.builder().headless().build()?;
            let mut swapchain = Swapchain::new(&device, window.clone(), &SwapchainDesc::default())?;
            let graphics = device.queue_info(Graphics);
            thread::scope(|scope| {
                let gate = rig.layer().block_presents();
                let presenter = scope.spawn(|| swapchain.next_frame(SIZE)?.unwrap().present());
                let queue = gate.wait_for_call();
                drop(gate);
                presenter.join().unwrap()?;
                assert_eq!(queue, QueueId { family: graphics.family, index: graphics.index });
                Ok(())
            })
        });
    });
}

#[test]
fn a_deferred_submit_that_fails_loses_the_device_and_ends_every_wait() {
    on_screens(&[Topology::Single], Rig::for_faults, |screen| {
        let device = screen.device.clone();
        let layer = screen.rig.layer();
        let fences = during_a_present(screen, |_| {
            layer.inject(Fault::Submit, When::Nth(1));
            Ok([device.submit(Graphics, [])?, device.submit(Graphics, [])?])
        })?;
        assert!(fences.iter().all(|fence| matches!(fence.wait(), Err(Error::DeviceLost(_)))));
        Ok(())
    });
}

#[test]
fn a_swapchain_that_stays_suboptimal_is_replaced_once_for_each_change_of_the_surface() {
    on_screens(Topology::under_test(), Rig::new, |screen| {
        let layer = screen.rig.layer();
        let show = |screen: &mut Screen<'_>| {
            let before = layer.calls("vkCreateSwapchainKHR");
            (0..12).try_for_each(|_| screen.show(SIZE).map(drop))?;
            Outcome::Ok(layer.calls("vkCreateSwapchainKHR") - before)
        };
        screen.show(SIZE)?;
        layer.inject(Fault::PresentSuboptimal, When::Every(1));
        assert_eq!(show(screen)?, 1);
        layer.clear_faults();
        layer.inject(Fault::Suboptimal, When::Every(3));
        assert_eq!(show(screen)?, 0);
        // One for the surface, and one more try.
        layer.expire_swapchains();
        assert_eq!(show(screen)?, 2);

        if layer.topology() == usual_topology() {
            layer.clear_faults();
            for _ in 0..240 {
                screen.swapchain.next_frame(SIZE)?.unwrap().present()?;
            }
            layer.inject(Fault::PresentSuboptimal, When::Every(1));
            assert_eq!(show(screen)?, 1);
        }
        Ok(())
    });
}

#[test]
fn hdr_is_chosen_when_it_is_asked_for_and_offered() {
    let offer = |format, color_space| vk::SurfaceFormatKHR { format, color_space };
    let hdr10 = offer(vk::Format::A2B10G10R10_UNORM_PACK32, Space::HDR10_ST2084_EXT);
    let scrgb = offer(vk::Format::R16G16B16A16_SFLOAT, Space::EXTENDED_SRGB_LINEAR_EXT);
    with_window(|window| {
        kelson_tests::on_one_topology(|rig| {
            let device = rig.builder().window(window.clone()).build()?;
            let plain = SwapchainDesc::default().usage(COPIED);
            let hdr = plain.clone().hdr();
            let chosen = |desc| {
                let swapchain = Swapchain::new(&device, window.clone(), desc)?;
                Outcome::Ok(offer(swapchain.format(), swapchain.color_space()))
            };
            assert_eq!(chosen(&hdr)?, chosen(&plain)?);

            rig.layer().add_surface_formats(&[hdr10]);
            assert_eq!(chosen(&plain)?.color_space, Space::SRGB_NONLINEAR);
            // SAFETY: a query.
            let offered =
                unsafe { device.raw_entry().enumerate_instance_extension_properties(None) };
            let name = Ok(kelson_rhi::ash::ext::swapchain_colorspace::NAME);
            if !offered?.iter().any(|extension| extension.extension_name_as_c_str() == name) {
                kelson_tests::skip(
                    "this driver has no VK_EXT_swapchain_colorspace, so only sRGB is checked",
                );
                assert_eq!(chosen(&hdr)?, chosen(&plain)?);
                return Ok(());
            }
            let mut swapchain = Swapchain::new(&device, window.clone(), &hdr)?;
            assert_eq!(offer(swapchain.format(), swapchain.color_space()), hdr10);
            assert!(swapchain.surface_formats().contains(&hdr10));
            let mut frame = swapchain.next_frame(SIZE)?.expect("the frame was skipped");
            let image = frame.image();
            let clear = Attachment::clear(&image, [1.0, 1.0 / 1023.0, 0.0, 1.0]);
            frame.render(&PassDesc::new("ten bits").color(clear), |_| Ok(()))?;
            let pixels = frame.read_image(&image)?;
            frame.present()?;
            assert_eq!(pixels.wait::<u32>()?, [3 << 30 | 1 << 10 | 1023; 64 * 48]);
            drop((image, swapchain));

            rig.layer().add_surface_formats(&[scrgb]);
            assert_eq!(chosen(&hdr)?, scrgb);
            assert_eq!(chosen(&plain.clone().surface_formats(&[hdr10, scrgb]))?, hdr10);
            Ok(())
        });
    });
}
