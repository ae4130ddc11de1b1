//! CPU time to record, finish and submit, against hand-written Vulkan, wgpu and vk-graph.

mod bindless;
mod fixtures;
mod frame;
mod graph;
mod growth;
mod kelson;
mod level_load;
mod meshes;
mod raw;
mod streaming;
mod tlas;
mod web;
mod work;

use std::time::Duration;

use anyhow::Result;
use kelson_gfx::rhi::{Device, vk};

pub use self::level_load::as_child;
use self::{
    raw::Submits,
    work::{COPIES, DISPATCHES, DRAWS, UPLOADS},
};
use crate::harness::Bench;

/// Does the work once, checks the output, and returns the time that counts.
type Run<'a> = Box<dyn FnMut() -> Result<Duration> + 'a>;
type Prepare<'a, 'run> = &'a dyn Fn() -> Result<Run<'run>>;
/// Its name, and the target for our time over its.
type Peer<'a, 'run> = (&'a str, Option<f64>, Prepare<'a, 'run>);

pub(crate) fn run(bench: &mut Bench) -> Result<()> {
    // First, so that this process has no device open beside them.
    level_load::run(bench)?;
    if bench.options.only.as_ref().is_some_and(|only| only.starts_with("level_load")) {
        return Ok(());
    }
    // Room for one whole round of uploads, as the hand-written side has.
    let device = &Device::builder().staging_limit(576 << 20).build()?;
    eprintln!("{} ({})", device.adapter().name, device.adapter().driver);
    let web = &web::Web::new(device.adapter())?;
    let graph = &graph::open(device.adapter())?;
    let on_gpu = device.adapter().properties.device_type != vk::PhysicalDeviceType::CPU;

    let mut rows = |name: &str,
                    (operations, runs): (u64, usize),
                    ours: Prepare<'_, '_>,
                    peers: &[Peer<'_, '_>]| {
        if !bench.wants(name) {
            return Ok(());
        }
        let mut ours = ours()?;
        peers.iter().try_for_each(|(peer, target, prepare)| {
            let case = bench.case(name, peer).per(operations).runs(runs);
            target.iter().fold(case, |case, ratio| case.at_most(*ratio)).run(&mut ours, prepare()?)
        })
    };
    rows(
        "draw",
        (DRAWS.into(), 41),
        &|| kelson::draw(device),
        &[
            ("ash", Some(1.25), &|| raw::draw(device, Submits::Recorded)),
            ("wgpu", Some(if on_gpu { 0.33 } else { 0.6 }), &|| web.draw()),
        ],
    )?;
    rows(
        "replay",
        (1, 41),
        &|| kelson::replay(device),
        &[
            ("ash", Some(0.1), &|| raw::draw(device, Submits::Recorded)),
            ("ash resubmit", Some(2.0), &|| raw::draw(device, Submits::Kept)),
        ],
    )?;
    rows(
        "dispatch",
        (DISPATCHES.into(), 41),
        &|| kelson::dispatch(device, DISPATCHES),
        &[
            ("ash", Some(1.1), &|| raw::dispatch(device)),
            ("wgpu", Some(0.75), &|| web.dispatch()),
            ("vk-graph", None, &|| graph::dispatch(graph)),
        ],
    )?;
    rows(
        "mips",
        (COPIES.into(), 41),
        &|| kelson::mips(device),
        &[
            ("ash", Some(1.2), &|| raw::mips(device)),
            ("wgpu", Some(0.6), &|| web.mips()),
            ("vk-graph", None, &|| graph::mips(graph)),
        ],
    )?;
    rows(
        "round_trip",
        (work::ROUND_TRIPS.into(), 21),
        &|| kelson::round_trip(device),
        &[("ash", Some(1.15), &|| raw::round_trip(device)), ("wgpu", None, &|| web.round_trip())],
    )?;
    rows(
        "upload",
        (UPLOADS.into(), 11),
        &|| kelson::upload(device),
        &[
            ("ash", Some(1.1), &|| raw::upload(device)),
            ("wgpu", None, &|| web.upload(true)),
            ("wgpu write_texture", None, &|| web.upload(false)),
        ],
    )?;
    frame::run(bench, device, web, on_gpu)?;
    meshes::run(bench, device)?;
    tlas::run(bench, device)?;
    bindless::run(bench, device)?;
    growth::run(bench, device)?;
    streaming::run(bench, web, on_gpu)
}
