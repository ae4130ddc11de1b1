//! The swapchain, on a real window.

mod presents;

use std::{
    sync::{Arc, Barrier},
    thread,
};

use kelson_rhi::{
    Attachment, Device, Error, ImageDesc, PassDesc, Pipeline,
    Queue::{Compute, Graphics, Upload},
    Readback, Result, Swapchain, SwapchainDesc, WindowFrame,
    raw_window_handle::{HasWindowHandle, RawWindowHandle},
    vk::{self, ImageUsageFlags as Usage},
};
use kelson_tests::{
    Config, Outcome, Rig, Topology,
    strict::{Fault, When},
    usual_topology, with_window,
};
use winit::{dpi::PhysicalSize, window::Window};

use super::{kit::*, passes::paint};

const SIZE: [u32; 2] = [64, 48];
const DEPTH: vk::Format = vk::Format::D32_SFLOAT;

struct Screen<'a> {
    rig: &'a Rig,
    window: &'a Arc<Window>,
    device: Device,
    swapchain: Swapchain,
    flat: Pipeline,
}

fn on_screen(rig: fn(Config) -> Rig, test: impl FnMut(&mut Screen<'_>) -> Outcome) {
    on_screens(&[usual_topology()], rig, test);
}

fn on_screens(
    topologies: &[Topology],
    rig: fn(Config) -> Rig,
    mut test: impl FnMut(&mut Screen<'_>) -> Outcome,
) {
    with_window(|window| {
        for &topology in topologies {
            rig(Config::new(topology).history(false)).run(|rig| {
                let device = rig.builder().window(window.clone()).build()?;
                let desc = SwapchainDesc::default().usage(COPIED);
                let swapchain = Swapchain::new(&device, window.clone(), &desc)?;
                let flat = cover("flat.frag", swapchain.targets().depth(DEPTH))?;
                let flat =
                    device.create_graphics_pipeline("flat", &flat.depth(vk::CompareOp::LESS))?;
                test(&mut Screen { rig, window: &window, device, swapchain, flat })
            });
        }
    });
}

fn is_wayland(window: &Window) -> bool {
    matches!(window.window_handle().map(|it| it.as_raw()), Ok(RawWindowHandle::Wayland(_)))
}

/// Paints the frame green, with a depth buffer of its size, and reads it back.
fn draw(frame: &mut WindowFrame<'_>, flat: &Pipeline) -> Result<Readback> {
    let image = frame.image();
    let depth = ImageDesc::d2(DEPTH, image.size()).usage(Usage::DEPTH_STENCIL_ATTACHMENT);
    let depth = frame.device().create_image("depth", &depth)?;
    let desc = PassDesc::new("frame")
        .color(Attachment::clear(&image, [0.0; 4]))
        .depth(Attachment::clear(&depth, 1.0).transient());
    frame.render(&desc, |pass| paint(pass, flat, [0, u32::MAX], GREEN))?;
    frame.read_image(&image)
}

impl Screen<'_> {
    /// Shows a frame, checks each of its pixels, and returns its size.
    fn show(&mut self, asked: [u32; 2]) -> Result<[u32; 2]> {
        let mut frame = self.swapchain.next_frame(asked)?.expect("the frame was skipped");
        let size = frame.image().size();
        let pixels = draw(&mut frame, &self.flat)?;
        frame.present()?;
        assert!(pixels.wait::<u32>()? == vec![GREEN; (size[0] * size[1]) as usize]);
        Ok(size)
    }
}

#[test]
fn five_hundred_frames_in_each_present_mode() {
    on_screen(Rig::new, |screen| {
        let modes = screen.swapchain.present_modes().to_vec();
        for &mode in &modes {
            screen.swapchain.set_present_mode(mode);
            for _ in 0..500 {
                let mut frame = screen.swapchain.next_frame(SIZE)?.expect("the frame was skipped");
                let image = frame.image();
                let desc = PassDesc::new("clear").color(Attachment::clear(&image, color(BLUE)));
                frame.render(&desc, |_| Ok(()))?;
                frame.present()?;
            }
            assert_eq!((screen.show(SIZE)?, screen.swapchain.present_mode()), (SIZE, mode));
            assert!(screen.swapchain.image_count() >= 3);
        }
        let layer = screen.rig.layer();
        assert_eq!(layer.calls("vkCreateSwapchainKHR"), modes.len() as u64);
        assert!(layer.calls("vkCreateSemaphore") < 20 * modes.len() as u64);
        Ok(())
    });
}

#[test]
fn a_minimised_window_skips_frames_while_uploads_go_on() {
    on_screen(Rig::new, |screen| {
        screen.show(SIZE)?;
        for extent in [[0, 0], [0, 600], [800, 0]] {
            screen.rig.layer().set_surface_extent(Some(extent));
            let image = screen.device.create_image("image", &ImageDesc::d2(RGBA, [1, 1]))?;
            for turn in 0..100 {
                screen.device.run(Upload, |cmd| cmd.write_image(&image, &[turn]))?;
                // The caller may or may not have heard of it.
                assert!(screen.swapchain.next_frame([extent, SIZE][turn as usize % 2])?.is_none());
            }
            assert_eq!(screen.device.texels(Graphics, &image)?, [99]);
            screen.rig.layer().set_surface_extent(None);
            assert_eq!(screen.show(SIZE)?, SIZE);
        }
        Ok(())
    });
}

#[test]
fn a_resize_on_every_frame_follows_the_surface_and_not_the_stale_size() {
    on_screen(Rig::new, |screen| {
        let mut previous = SIZE;
        for turn in 0..200 {
            let size = [20 + turn * 7 % 61, 20 + turn * 13 % 47];
            _ = screen.window.request_inner_size(PhysicalSize::<u32>::from(size));
            // A window manager takes its time.
            while screen.window.inner_size() != size.into() {
                thread::yield_now();
            }
            // A Wayland surface has no size but the one that it is given.
            let asked = if is_wayland(screen.window) { size } else { previous };
            assert_eq!(screen.show(asked)?, size);
            previous = size;
        }
        screen.device.drain()?;
        let live = screen.rig.layer().live_objects();
        assert_eq!(live.iter().filter(|o| o.kind == vk::ObjectType::SWAPCHAIN_KHR).count(), 1);
        Ok(())
    });
}

#[test]
fn a_swapchain_that_is_out_of_date_or_suboptimal_is_replaced() {
    on_screen(Rig::new, |screen| {
        let layer = screen.rig.layer();
        screen.show(SIZE)?;
        let faults = [Fault::AcquireOutOfDate, Fault::PresentOutOfDate, Fault::Suboptimal];
        for (count, fault) in (1..).zip(faults) {
            layer.inject(fault, When::Nth(1));
            (0..4).try_for_each(|_| screen.show(SIZE).map(drop))?;
            let swapchains = layer.calls("vkCreateSwapchainKHR");
            assert_eq!((layer.faults_fired(), swapchains), (count, 1 + count));
        }
        Ok(())
    });
}

#[test]
fn frames_can_be_dropped_left_empty_or_drawn_by_another_queue() {
    on_screen(Rig::new, |screen| {
        for _ in 0..5 {
            draw(&mut screen.swapchain.next_frame(SIZE)?.unwrap(), &screen.flat).map(drop)?;
        }
        screen.swapchain.next_frame(SIZE)?.unwrap().present()?;

        let mut frame = screen.swapchain.next_frame(SIZE)?.unwrap();
        let image = frame.image();
        screen.device.run(Compute, |cmd| cmd.clear_image(&image, color(GREEN)))?;
        let pixels = frame.read_image(&image)?;
        frame.present()?;
        assert_eq!(pixels.wait::<u32>()?, [GREEN; 64 * 48]);
        let late = screen.device.run(Graphics, |cmd| cmd.clear_image(&image, color(RED)));
        refused(late, "outside its frame");

        // An image that is held when the swapchain is replaced, and when it is dropped.
        drop(screen.swapchain.next_frame(SIZE)?);
        screen.swapchain.set_present_mode(vk::PresentModeKHR::IMMEDIATE);
        screen.show(SIZE)?;
        drop(screen.swapchain.next_frame(SIZE)?);
        Ok(())
    });
}

#[test]
fn a_frame_follows_a_failed_one_until_the_device_is_lost() {
    on_screen(Rig::for_faults, |screen| {
        screen.show(SIZE)?;
        screen.rig.layer().inject(Fault::Submit, When::Nth(1));
        assert!(matches!(screen.show(SIZE), Err(Error::OutOfMemory(_))));
        screen.show(SIZE)?;
        screen.rig.layer().lose_device();
        assert!(matches!(screen.show(SIZE), Err(Error::DeviceLost(_))));
        Ok(())
    });
}

/// The image used to be withdrawn only after the frame's submit. Work that slipped in between
/// changed its layout under the present.
#[test]
fn another_threads_work_comes_before_the_present_or_is_refused() {
    on_screen(Rig::new, |screen| {
        for _ in 0..100 {
            let frame = screen.swapchain.next_frame(SIZE)?.unwrap();
            let image = frame.image();
            let device = &screen.device;
            let started = Barrier::new(2);
            let clear = || {
                let mut cmd = device.encoder(Graphics)?;
                cmd.clear_image(&image, color(RED)).and_then(|()| cmd.finish())
            };
            let clears = (0..8).map(|_| clear()).collect::<Result<Vec<_>>>()?;
            thread::scope(|scope| {
                scope.spawn(|| {
                    started.wait();
                    let submit = |clear| device.submit(Graphics, [clear]).map(drop);
                    if let late @ Err(_) = clears.into_iter().try_for_each(submit) {
                        refused(late, "outside its frame");
                    }
                });
                started.wait();
                frame.present()
            })?;
            assert_eq!(image.states()[0].layout, vk::ImageLayout::PRESENT_SRC_KHR);
        }
        Ok(())
    });
}
