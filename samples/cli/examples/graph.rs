//! Times the layouts, the drawing and the picking of a large graph, and can save pictures of it.
//!
//! `cargo run --release --example graph [NODES] [FOLDER]`

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use kelson_gfx::glam::Vec2;
use kelson_gfx::graph::{Diagram, Graph, GraphRenderer, GraphStats, GraphView, Layout};
use kelson_gfx::rhi::{Attachment, Image, ImageDesc, PassDesc, Queue, Targets, vk};
use kelson_gfx::{Color, Gpu, decode};

const SIZE: Vec2 = Vec2::new(1920.0, 1080.0);
const ROUNDS: usize = 21;

fn main() -> Result<()> {
    let nodes = std::env::args().nth(1).map_or(Ok(10_000), |text| text.parse::<usize>())?;
    let folder = std::env::args_os().nth(2).map(PathBuf::from);
    let gpu = Gpu::builder().build()?;
    let usage = vk::ImageUsageFlags::COLOR_ATTACHMENT | vk::ImageUsageFlags::TRANSFER_SRC;
    let desc = ImageDesc::d2(vk::Format::R8G8B8A8_SRGB, SIZE.as_uvec2().into()).usage(usage);
    let target = gpu.device().create_image("target", &desc)?;
    let renderer = GraphRenderer::new(&gpu)?;
    renderer.warm_up(Targets::new(&[target.format()])).wait()?;

    let graph = stages(nodes);
    println!("{nodes} nodes and {} edges on {}", graph.edges().len(), gpu.device().adapter().name);
    for layout in [Layout::Layered, Layout::ForceDirected] {
        let start = Instant::now();
        let mut view = GraphView::new(Diagram::new(graph.clone(), layout)?);
        println!("{layout:?}: laid out in {:.1?}", start.elapsed());
        view.fit(SIZE);
        for (name, zoom) in [("whole", view.zoom()), ("near", 0.5)] {
            view.zoom_at(SIZE / 2.0, zoom / view.zoom());
            let mut times = [const { Vec::new() }; 3];
            let mut stats = GraphStats::default();
            for _ in 0..ROUNDS {
                let start = Instant::now();
                view.pan([1.0, 0.0]);
                view.selected = view.pick(SIZE / 2.0);
                times[0].push(start.elapsed());
                let (recording, drawn) = frame(&gpu, &target, &renderer, &view)?;
                times[1].push(recording);
                times[2].push(start.elapsed());
                stats = drawn;
            }
            let [picking, recording, all] =
                times.map(|mut times| *times.select_nth_unstable(ROUNDS / 2).1);
            println!(
                "  {name}: picking {picking:.2?}, recording {recording:.2?}, frame {all:.2?}; {stats:?}"
            );
            if let Some(folder) = &folder {
                let mut encoder = gpu.device().encoder(Queue::Graphics)?;
                let pixels = encoder.read_image(&target)?;
                encoder.submit()?;
                let png = decode::encode_png(target.size(), &pixels.wait::<u8>()?)?;
                std::fs::write(folder.join(format!("{layout:?}-{name}.png")), png)?;
            }
        }
    }
    Ok(())
}

/// Draws one frame and waits for the GPU. Gives the time that recording took.
fn frame(
    gpu: &Gpu,
    target: &Image,
    renderer: &GraphRenderer,
    view: &GraphView,
) -> Result<(Duration, GraphStats)> {
    let start = Instant::now();
    let mut encoder = gpu.device().encoder(Queue::Graphics)?;
    let desc = PassDesc::new("graph").color(Attachment::clear(target, [0.01, 0.01, 0.015, 1.0]));
    let stats = encoder.render(&desc, |pass| renderer.draw(pass, view))?;
    let recording = start.elapsed();
    encoder.submit()?;
    gpu.device().drain()?;
    Ok((recording, stats))
}

/// A square of stages, in which each node needs two of the five nearest in the stage before.
fn stages(nodes: usize) -> Graph {
    let mut graph = Graph::new();
    let mut random = fastrand::Rng::with_seed(1);
    let side = nodes.isqrt();
    for node in 0..nodes {
        let stage = node / side;
        let row = node % side;
        let color = Color::rgb(
            120 + (120 * row / side) as u8,
            190,
            250 - (stage * 120 / side).min(250) as u8,
        );
        graph.add_node(format!("{stage}.{row}"), color);
        if stage > 0 {
            for row in random.choose_multiple(row.saturating_sub(2)..side.min(row + 3), 2) {
                graph.add_edge((stage - 1) * side + row, node, "");
            }
        }
    }
    graph
}
