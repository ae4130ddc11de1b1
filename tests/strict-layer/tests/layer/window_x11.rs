//! Swapchains, on an X server that each test starts for itself.
#![cfg(target_os = "linux")]

use std::ffi::CString;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;

use ash::prelude::VkResult;
use ash::vk::{self, Result as Code};
use kelson_strict_layer::{
    Config, Fault, FindingKind, Hold, LAYERS, Layer, Queues, Topology, When,
};
use x11_dl::xlib::{self, Xlib};

use crate::rig::*;

const SIZE: vk::Extent2D = vk::Extent2D { width: 64, height: 48 };

static XLIB: LazyLock<Xlib> = LazyLock::new(|| {
    let xlib = Xlib::open().unwrap();
    unsafe { (xlib.XInitThreads)() };
    xlib
});

struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        // With `-terminate` it ends when the display is closed, and then cleans up after itself.
        if std::thread::panicking() {
            self.0.kill().ok();
        }
        self.0.wait().ok();
    }
}

struct Window {
    rig: Rig,
    display: *mut xlib::Display,
    id: xlib::Window,
    surfaces: ash::khr::surface::Instance,
    swapchains: ash::khr::swapchain::Device,
    surface: vk::SurfaceKHR,
    swapchain: vk::SwapchainKHR,
    _server: Server,
}

impl Window {
    fn new(config: Config) -> Self {
        let rig = Rig::open(Layer::new(config).unwrap(), &LAYERS, true);
        let server = Command::new("Xvfb")
            .args(["-displayfd", "1", "-terminate", "-screen", "0", "320x240x24"])
            .env_remove("LD_LIBRARY_PATH")
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn();
        let mut server = Server(server.expect("the window tests need Xvfb"));
        let number =
            BufReader::new(server.0.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
        unsafe {
            let display = (XLIB.XOpenDisplay)(CString::new(format!(":{number}")).unwrap().as_ptr());
            assert!(!display.is_null());
            let root = (XLIB.XDefaultRootWindow)(display);
            let id =
                (XLIB.XCreateSimpleWindow)(display, root, 0, 0, SIZE.width, SIZE.height, 0, 0, 0);
            (XLIB.XMapWindow)(display, id);
            (XLIB.XSync)(display, 0);
            let info = vk::XlibSurfaceCreateInfoKHR::default().dpy(display.cast()).window(id);
            let surface = ash::khr::xlib_surface::Instance::new(&rig.entry, &rig.instance)
                .create_xlib_surface(&info, None)
                .unwrap();
            let surfaces = ash::khr::surface::Instance::new(&rig.entry, &rig.instance);
            let swapchains = ash::khr::swapchain::Device::new(&rig.instance, &rig);
            let mut window = Self {
                rig,
                display,
                id,
                surfaces,
                swapchains,
                surface,
                swapchain: vk::SwapchainKHR::null(),
                _server: server,
            };
            window.recreate().unwrap();
            window
        }
    }

    fn capabilities(&self) -> vk::SurfaceCapabilitiesKHR {
        unsafe {
            self.surfaces.get_physical_device_surface_capabilities(self.rig.gpu, self.surface)
        }
        .unwrap()
    }

    fn recreate(&mut self) -> VkResult<()> {
        let capabilities = self.capabilities();
        let info = vk::SwapchainCreateInfoKHR::default()
            .surface(self.surface)
            .min_image_count(capabilities.min_image_count)
            .image_format(vk::Format::B8G8R8A8_UNORM)
            .image_extent(capabilities.current_extent)
            .image_array_layers(1)
            .image_usage(vk::ImageUsageFlags::TRANSFER_DST)
            .pre_transform(capabilities.current_transform)
            .composite_alpha(vk::CompositeAlphaFlagsKHR::OPAQUE)
            .present_mode(vk::PresentModeKHR::FIFO);
        self.destroy_swapchain();
        self.swapchain = unsafe { self.swapchains.create_swapchain(&info, None) }?;
        Ok(())
    }

    fn destroy_swapchain(&mut self) {
        unsafe {
            self.rig.device_wait_idle().unwrap();
            self.swapchains.destroy_swapchain(std::mem::take(&mut self.swapchain), None);
        }
    }

    /// Clears an image to a level of red on `queue`, and presents it on graphics. Returns whether
    /// the acquire or the present was suboptimal.
    fn frame_on(&self, queue: Queue, red: u8, transfer: bool) -> VkResult<bool> {
        let rig = &self.rig;
        let graphics = self.rig.graphics();
        let images = unsafe { self.swapchains.get_swapchain_images(self.swapchain) }?;
        let (acquired, mut drawn) = (rig.binary(), rig.binary());
        let (index, suboptimal) = unsafe {
            self.swapchains.acquire_next_image(
                self.swapchain,
                60 * SECOND,
                acquired,
                vk::Fence::null(),
            )
        }?;
        let image = images[index as usize];
        let last = if transfer {
            handover(image, at(0, 0), [queue, graphics])
        } else {
            transition(image, at(0, 0))
        };
        let last = last.new_layout(vk::ImageLayout::PRESENT_SRC_KHR);
        let color = vk::ClearColorValue { float32: [f32::from(red) / 255.0, 0.0, 0.0, 1.0] };
        let cmd = rig.record(queue, |cmd| {
            rig.discard(cmd, image, at(0, 0));
            unsafe { rig.cmd_clear_color_image(cmd, image, GENERAL, &color, &[at(0, 0)]) };
            rig.image_barrier(cmd, last);
        });
        rig.try_submit(queue, &[(acquired, 0)], cmd, (drawn, 0))?;
        if transfer {
            let released = std::mem::replace(&mut drawn, rig.binary());
            let cmd = rig.record(graphics, |cmd| rig.image_barrier(cmd, last));
            rig.try_submit(graphics, &[(released, 0)], cmd, (drawn, 0))?;
        }
        let waits = [drawn];
        let swapchains = [self.swapchain];
        let indices = [index];
        let info = vk::PresentInfoKHR::default()
            .wait_semaphores(&waits)
            .swapchains(&swapchains)
            .image_indices(&indices);
        unsafe { self.swapchains.queue_present(graphics.raw, &info) }.map(|also| suboptimal || also)
    }

    fn frame(&self, red: u8) -> VkResult<bool> {
        self.frame_on(self.rig.graphics(), red, false)
    }

    /// Waits for the X server to show a level of red.
    fn shows(&self, red: u8) -> bool {
        (0..2000).any(|_| unsafe {
            std::thread::sleep(std::time::Duration::from_millis(5));
            let image = (XLIB.XGetImage)(self.display, self.id, 5, 5, 1, 1, !0, xlib::ZPixmap);
            let pixel = (XLIB.XGetPixel)(image, 0, 0);
            (XLIB.XDestroyImage)(image);
            (pixel >> 16) as u8 == red
        })
    }

    /// Returns validation's messages.
    fn close(mut self) -> Vec<String> {
        self.destroy_swapchain();
        unsafe { self.surfaces.destroy_surface(self.surface, None) };
        unsafe { (XLIB.XCloseDisplay)(self.display) };
        let layer = self.rig.layer.clone();
        let messages = self.rig.close();
        layer.assert_clean();
        messages
    }

    fn finish(self) {
        assert_eq!(self.close(), [""; 0]);
    }
}

#[test]
fn frames_reach_the_screen_although_every_queue_is_held() {
    for topology in [Topology::Native, Topology::Nvidia] {
        let window = Window::new(Config::new(topology).hold(Queues::All, Hold::UntilWaited));
        for red in 1..=10 {
            window.frame(red * 20).unwrap();
        }
        assert!(window.shows(200));
        window.finish();
    }
}

#[test]
fn only_some_families_present_and_they_must_own_the_image() {
    let window = Window::new(Config::new(Topology::Amd));
    let presents = |family| {
        unsafe {
            window.surfaces.get_physical_device_surface_support(
                window.rig.gpu,
                family,
                window.surface,
            )
        }
        .unwrap()
    };
    assert_eq!([0, 1, 2].map(presents), [true, true, false]);
    window.frame_on(window.rig.compute(), 90, true).unwrap();
    assert!(window.shows(90));
    window.rig.expect(&[]);
    window.frame_on(window.rig.compute(), 90, false).unwrap();
    window.rig.expect(&[FindingKind::UseWithoutOwnership]);
    window.finish();
}

#[test]
fn a_swapchain_is_out_of_date_until_it_is_made_again() {
    let mut window = Window::new(three_families());
    for fault in [Some(Fault::AcquireOutOfDate), Some(Fault::PresentOutOfDate), None] {
        fault.inspect(|&fault| window.rig.layer.inject(fault, When::Nth(2)));
        assert_eq!(window.frame(1), Ok(false));
        if fault.is_none() {
            window.rig.layer.expire_swapchains();
        }
        assert_eq!([window.frame(2), window.frame(3)], [Err(Code::ERROR_OUT_OF_DATE_KHR); 2]);
        window.recreate().unwrap();
    }
    window.rig.layer.inject(Fault::Suboptimal, When::Nth(1));
    assert_eq!([window.frame(4), window.frame(5)], [Ok(true), Ok(false)]);
    assert!(window.shows(5));
    window.rig.layer.inject(Fault::PresentSuboptimal, When::Nth(1));
    assert_eq!([window.frame(6), window.frame(7)], [Ok(true), Ok(false)]);
    window.finish();
}

#[test]
fn a_minimised_surface_has_a_side_of_zero_until_it_is_restored() {
    let mut window = Window::new(three_families());
    for (red, [width, height]) in (1..).zip([[0, 0], [0, 600], [800, 0]]) {
        window.rig.layer.set_surface_extent(Some([width, height]));
        assert_eq!(window.frame(0), Err(Code::ERROR_OUT_OF_DATE_KHR));
        let capabilities = window.capabilities();
        assert_eq!(
            [capabilities.current_extent, capabilities.max_image_extent],
            [vk::Extent2D { width, height }; 2]
        );
        window.rig.layer.set_surface_extent(None);
        assert_eq!(window.capabilities().current_extent, SIZE);
        window.recreate().unwrap();
        window.frame(red).unwrap();
        assert!(window.shows(red));
    }
    window.finish();
}

#[test]
fn an_empty_swapchain_is_refused() {
    let mut window = Window::new(three_families());
    window.rig.layer.set_surface_extent(Some([800, 0]));
    assert!(window.recreate().is_err());
    window.rig.expect(&[FindingKind::EmptySwapchain]);
    window.close();
}
