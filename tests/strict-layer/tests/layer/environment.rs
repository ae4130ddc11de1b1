//! The shared library by itself, in a program that knows nothing of it.

use std::process::{Command, Output};
use std::{env, fs};

use ash::vk;

/// Writes a buffer on family 1 and reads it on family 0, with no transfer.
#[test]
#[ignore = "the other tests here run it as a program of its own"]
fn unsuspecting_program() {
    unsafe {
        let entry = ash::Entry::load().unwrap();
        let instance = entry.create_instance(&Default::default(), None).unwrap();
        let gpu = instance.enumerate_physical_devices().unwrap()[0];
        let last = instance.get_physical_device_queue_family_properties(gpu).len() as u32 - 1;
        let queues: Vec<_> = (0..=last)
            .map(|family| {
                vk::DeviceQueueCreateInfo::default()
                    .queue_family_index(family)
                    .queue_priorities(&[1.0])
            })
            .collect();
        let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues);
        let device = instance.create_device(gpu, &info, None).unwrap();
        let usage = vk::BufferUsageFlags::TRANSFER_SRC | vk::BufferUsageFlags::TRANSFER_DST;
        let buffer = device
            .create_buffer(&vk::BufferCreateInfo::default().size(64).usage(usage), None)
            .unwrap();
        let needs = device.get_buffer_memory_requirements(buffer);
        let info = vk::MemoryAllocateInfo::default()
            .allocation_size(needs.size)
            .memory_type_index(needs.memory_type_bits.trailing_zeros());
        let memory = device.allocate_memory(&info, None).unwrap();
        device.bind_buffer_memory(buffer, memory, 0).unwrap();
        for (family, src_offset, dst_offset) in [(last, 0, 32), (0, 32, 0)] {
            let info = vk::CommandPoolCreateInfo::default().queue_family_index(family);
            let pool = device.create_command_pool(&info, None).unwrap();
            let info =
                vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
            let cmds = device.allocate_command_buffers(&info).unwrap();
            device.begin_command_buffer(cmds[0], &Default::default()).unwrap();
            device.cmd_copy_buffer(
                cmds[0],
                buffer,
                buffer,
                &[vk::BufferCopy { src_offset, dst_offset, size: 32 }],
            );
            device.end_command_buffer(cmds[0]).unwrap();
            let queue = device.get_device_queue(family, 0);
            let info = vk::SubmitInfo::default().command_buffers(&cmds);
            device.queue_submit(queue, &[info], vk::Fence::null()).unwrap();
            device.queue_wait_idle(queue).unwrap();
            device.destroy_command_pool(pool, None);
        }
        device.destroy_buffer(buffer, None);
        device.free_memory(memory, None);
        device.destroy_device(None);
        instance.destroy_instance(None);
    }
}

/// Returns whether it succeeded, and all that it printed.
fn run(variables: &[(&str, &str)]) -> (bool, String) {
    // The program inherits the paths of the layer and the driver.
    kelson_strict_layer::setup().unwrap();
    let Output { status, stdout, stderr } = Command::new(env::current_exe().unwrap())
        .args(["--ignored", "--nocapture", "unsuspecting_program"])
        .env("VK_INSTANCE_LAYERS", kelson_strict_layer::NAME.to_str().unwrap())
        .envs(variables.iter().map(|(name, value)| (format!("KELSON_STRICT_{name}"), value)))
        .current_dir(env::temp_dir())
        .output()
        .unwrap();
    (status.success(), String::from_utf8_lossy(&[stdout, stderr].concat()).into_owned())
}

#[test]
fn findings_go_to_the_report_file() {
    for (topology, findings) in [("single", 0), ("amd", 1)] {
        let report = tempfile::NamedTempFile::new().unwrap();
        let path = report.path().to_str().unwrap();
        let (success, text) = run(&[
            ("TOPOLOGY", topology),
            ("REPORT", path),
            ("HOLD", "all"),
            ("NON_COHERENT", "1"),
        ]);
        assert!(
            success
                && text.contains(&format!("topology {topology}, transfers 0, findings {findings}")),
            "{text}"
        );
        let lines = fs::read_to_string(path).unwrap();
        assert_eq!(
            lines.lines().filter(|line| line.starts_with("UseWithoutOwnership")).count(),
            findings
        );
    }
}

#[test]
fn a_finding_can_end_the_program() {
    for (topology, success) in [("single", true), ("graphics-transfer", false)] {
        let (succeeded, text) = run(&[("TOPOLOGY", topology), ("ABORT", "1")]);
        assert_eq!(
            (succeeded, text.contains("UseWithoutOwnership")),
            (success, !success),
            "{text}"
        );
    }
}

#[test]
fn faults_are_injected() {
    for (faults, error) in [
        ("allocation=2,submit=every-2", "OUT_OF_DEVICE_MEMORY"),
        ("device-lost=from-1", "DEVICE_LOST"),
    ] {
        let (success, text) = run(&[("FAULTS", faults)]);
        assert!(!success && text.contains(error), "{text}");
    }
}

#[test]
fn a_bad_value_is_named_and_refused() {
    for (name, value) in [
        ("TOPOLOGY", "intel"),
        ("FAULTS", "submit=0"),
        ("HOLD", "1.x"),
        ("HOLD_MS", "soon"),
        ("ABORT", "yes"),
        ("TABLE_INDICES", "first"),
    ] {
        let (success, text) = run(&[(name, value)]);
        assert!(
            !success && text.contains(&format!("KELSON_STRICT_{name} is `{value}`; expected")),
            "{text}"
        );
    }
}
