//! `kelson info`: the devices, the queue chosen for each role, and the optional features.

use anyhow::Result;
use kelson_gfx::rhi::{Adapter, Device, Queue, vk};
use serde_json::{Map, Value, json};

use crate::output;
use crate::status::{OrCannotRun, Outcome};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Print one JSON object for each device
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(args: Args) -> Result<Outcome> {
    let adapters = Device::builder().adapters().or_cannot_run()?;
    let chosen = Device::builder().build().map(|device| device.adapter().index);
    for adapter in &adapters {
        let selected = chosen.as_ref().is_ok_and(|&index| index == adapter.index);
        match args.json {
            true => output::json(&row(adapter, selected))?,
            false => output::line(describe(adapter, selected))?,
        }
    }
    chosen.or_cannot_run()?;
    Ok(Outcome::Success)
}

fn row(adapter: &Adapter, selected: bool) -> Value {
    let queue = |role: Queue| {
        let queue = adapter.queue(role)?;
        Some((role.to_string(), json!({ "family": queue.family, "index": queue.index })))
    };
    let family = |family: &vk::QueueFamilyProperties| json!({ "queues": family.queue_count, "abilities": abilities(family.queue_flags) });
    let features = adapter.features.list().map(|(name, has)| (name.to_owned(), has.into()));
    json!({
        "index": adapter.index,
        "name": adapter.name,
        "type": kind(adapter),
        "driver": adapter.driver,
        "vulkan": version(adapter),
        "selected": selected,
        "lacks": adapter.lacks,
        "families": adapter.families.iter().map(family).collect::<Vec<_>>(),
        "roles": Queue::ALL.into_iter().filter_map(queue).collect::<Map<_, _>>(),
        "features": features.collect::<Map<_, _>>(),
    })
}

fn describe(adapter: &Adapter, selected: bool) -> String {
    let mark = if selected { "  (selected)" } else { "" };
    let mut lines = vec![format!("{}: {}{mark}", adapter.index, adapter.name)];
    let mut add = |label: &str, text: String| {
        lines.extend((!text.is_empty()).then(|| format!("  {label:<10}{text}")));
    };
    add("type", format!("{}, Vulkan {}", kind(adapter), version(adapter)));
    add("driver", adapter.driver.clone());
    add(
        "unusable",
        adapter.lacks.iter().map(|what| format!("lacks {what}")).collect::<Vec<_>>().join("; "),
    );
    for (index, family) in adapter.families.iter().enumerate() {
        let abilities = abilities(family.queue_flags).join(", ");
        add(&format!("family {index}"), format!("{} x {abilities}", family.queue_count));
    }
    for role in Queue::ALL {
        let place = adapter.queue(role).map(|q| format!("family {}, queue {}", q.family, q.index));
        add(&role.to_string(), place.unwrap_or_default());
    }
    for (label, wanted) in [("with", true), ("without", false)] {
        let names = adapter.features.list().filter(|&(_, has)| has == wanted).map(|(name, _)| name);
        add(label, names.collect::<Vec<_>>().join(", "));
    }
    lines.join("\n")
}

fn kind(adapter: &Adapter) -> &'static str {
    match adapter.properties.device_type {
        vk::PhysicalDeviceType::DISCRETE_GPU => "discrete",
        vk::PhysicalDeviceType::INTEGRATED_GPU => "integrated",
        vk::PhysicalDeviceType::VIRTUAL_GPU => "virtual",
        vk::PhysicalDeviceType::CPU => "software",
        _ => "other",
    }
}

fn version(adapter: &Adapter) -> String {
    let parts = [vk::api_version_major, vk::api_version_minor, vk::api_version_patch];
    parts.map(|part| part(adapter.properties.api_version).to_string()).join(".")
}

fn abilities(flags: vk::QueueFlags) -> Vec<&'static str> {
    let names = [
        (vk::QueueFlags::GRAPHICS, "graphics"),
        (vk::QueueFlags::COMPUTE, "compute"),
        (vk::QueueFlags::TRANSFER, "transfer"),
        (vk::QueueFlags::VIDEO_DECODE_KHR, "video decode"),
        (vk::QueueFlags::VIDEO_ENCODE_KHR, "video encode"),
        (vk::QueueFlags::OPTICAL_FLOW_NV, "optical flow"),
    ];
    names.into_iter().filter(|&(flag, _)| flags.contains(flag)).map(|(_, name)| name).collect()
}
