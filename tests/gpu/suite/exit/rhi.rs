//! Programs that use the RHI alone, from threads of their own.

use std::ffi::c_int;
use std::ptr;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicPtr};
use std::sync::{Mutex, mpsc};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use kelson_rhi::{
    Binding, BufferDesc, ComputeDesc, Device, Host, ImageDesc, Queue, RequiredFeatures, Shader,
    ash, vk,
};
use kelson_tests::Outcome;
use kelson_tests::strict::LAYERS;

use super::Ending::{Exits, ExitsLate, Returns};
use super::{builder, exit, in_children, pause_at_random, validating};

unsafe extern "C" {
    safe fn atexit(function: extern "C" fn()) -> c_int;
    fn mprotect(start: *mut u8, len: usize, access: c_int) -> c_int;
}

/// Builds a pipeline, records with it, submits and waits.
fn work(device: &Device) -> Outcome {
    let spirv = kelson_shaders::include_spirv!("../../shaders/rhi/bump.comp.spv");
    // SAFETY: shaderc made it from the GLSL beside it.
    let shader = unsafe { Shader::new("bump", spirv) }?;
    let pipeline = device.create_compute_pipeline("bump", &ComputeDesc::new(&shader))?;
    let desc = ImageDesc::d2(vk::Format::R32_UINT, [16, 16]).layers(2);
    let image = device.create_image("bumped", &desc.usage(vk::ImageUsageFlags::STORAGE))?;
    let mut encoder = device.encoder(Queue::Compute)?;
    for _ in 0..20 {
        let bump = encoder.compute(&pipeline).push(0, &[Binding::image(&image)]);
        bump.constants(&1_u32).dispatch([4, 4, 2])?;
    }
    Ok(encoder.submit()?.wait()?)
}

fn repeat_on_a_thread(mut work: impl FnMut() -> Outcome + Send + 'static) {
    thread::spawn(move || {
        loop {
            work().unwrap();
        }
    });
}

fn keep_busy(device: &Device) {
    for device in [device.clone(), device.clone()] {
        repeat_on_a_thread(move || work(&device));
    }
    (0..4).for_each(|_| pause_at_random());
}

#[test]
fn threads_are_recording_on_two_devices() {
    in_children(Returns, || {
        [builder().build()?, builder().build()?].iter().for_each(keep_busy);
        Ok(())
    });
}

/// NVIDIA's driver unmaps the memory in a destructor. Lavapipe does not, so the test does as well.
#[test]
fn a_thread_is_writing_mapped_memory() {
    /// A multiple of any page size.
    const PAGE: usize = 64 << 10;
    static MAPPED: AtomicPtr<u8> = AtomicPtr::new(ptr::null_mut());

    extern "C" fn unmap() {
        const NO_ACCESS: c_int = 0;
        let page = MAPPED.load(SeqCst).map_addr(|address| address.next_multiple_of(PAGE));
        // SAFETY: it lies within the buffer, which only the writing thread uses.
        assert_eq!(unsafe { mprotect(page, PAGE, NO_ACCESS) }, 0);
        thread::sleep(Duration::from_millis(100));
    }

    in_children(Exits, || {
        let device = builder().build()?;
        let desc = BufferDesc::new(4 * PAGE as u64, vk::BufferUsageFlags::TRANSFER_SRC);
        let buffer = device.create_buffer("mapped", &desc.memory(kelson_rhi::Memory::Upload))?;
        MAPPED.store(buffer.slice(..).write::<u8>()?.as_mut_ptr(), SeqCst);
        assert_eq!(atexit(unmap), 0);
        repeat_on_a_thread(move || {
            let mut bytes = buffer.slice(..).write::<u8>()?;
            loop {
                std::hint::black_box(&mut *bytes).fill(1);
            }
        });
        pause_at_random();
        exit()
    });
}

#[test]
fn a_thread_is_opening_and_destroying_devices() {
    in_children(Returns, || {
        let (open, opened) = mpsc::channel();
        repeat_on_a_thread(move || {
            let device = builder().build()?;
            _ = open.send(());
            device.encoder(Queue::Graphics)?.submit()?;
            Ok(())
        });
        opened.recv()?;
        (0..fastrand::u32(..8)).for_each(|_| pause_at_random());
        Ok(())
    });
}

#[test]
fn the_holder_of_a_queue_exits() {
    in_children(Exits, || {
        let device = builder().build()?;
        keep_busy(&device);
        device.with_queue(Queue::Compute, |_| exit())
    });
}

#[test]
fn the_device_is_adopted() {
    in_children(Returns, || {
        // SAFETY: the system's Vulkan loader is fit to be loaded.
        let entry = unsafe { ash::Entry::load() }?;
        let layers = Vec::from_iter(validating().then_some(LAYERS[0].as_ptr()));
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
        let info = vk::InstanceCreateInfo::default().application_info(&application);
        // SAFETY: it asks only for a layer.
        let instance = unsafe { entry.create_instance(&info.enabled_layer_names(&layers), None) }?;
        // SAFETY: a query.
        let physical = unsafe { instance.enumerate_physical_devices() }?[0];
        let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
        let mut features = RequiredFeatures::default();
        let info = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .enabled_features(&features.core)
            .push_next(&mut features.vulkan_12)
            .push_next(&mut features.vulkan_13);
        // SAFETY: every device of Vulkan 1.3 has these features.
        let raw = unsafe { instance.create_device(physical, &info, None) }?;
        let host = Host::new(&entry, &instance, physical, &raw, 0);
        std::mem::forget(entry);
        // SAFETY: the host uses nothing and destroys nothing.
        keep_busy(&unsafe { builder().adopt(host) }?);
        Ok(())
    });
}

#[test]
fn a_thread_never_leaves_the_driver() {
    in_children(ExitsLate { gives_up: true }, || {
        let device = builder().build()?;
        let (enter, entered) = mpsc::channel();
        repeat_on_a_thread(move || {
            device.with_queue(Queue::Graphics, |_| {
                enter.send(())?;
                loop {
                    thread::park();
                }
            })
        });
        entered.recv()?;
        exit()
    });
}

#[test]
fn a_destructor_of_the_host_joins_a_thread_that_is_recording() {
    static STOP: AtomicBool = AtomicBool::new(false);
    static THREAD: Mutex<Option<JoinHandle<()>>> = Mutex::new(None);

    extern "C" fn join() {
        STOP.store(true, SeqCst);
        THREAD.lock().unwrap().take().unwrap().join().unwrap();
    }

    in_children(ExitsLate { gives_up: false }, || {
        let device = builder().build()?;
        // So that the driver's statics are older than the host's.
        work(&device)?;
        let record = move || {
            while !STOP.load(SeqCst) {
                thread::park_timeout(Duration::from_millis(1));
            }
            work(&device).unwrap();
        };
        *THREAD.lock().unwrap() = Some(thread::spawn(record));
        assert_eq!(atexit(join), 0);
        exit()
    });
}
