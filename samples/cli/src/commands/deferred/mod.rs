//! `kelson deferred`: a GPU-driven renderer on the public API, and an example of how to write one.
//!
//! The CPU uploads the scene once. After that it records the same few dozen commands in each frame,
//! however many objects there are, and none of them is a barrier. Start with [`frame`].
//!
//! | Module | Job |
//! | --- | --- |
//! | `frame`, `targets`, `view` | The passes of a frame, the images that they pass on, and the cameras |
//! | `pipelines` | The shaders of `shaders/deferred`, built on workers |
//! | `scene`, `geometry`, `materials` | What the GPU holds: objects, meshlets and the table of textures |
//! | `model` | The copies, if a file is given |
//! | `island`, `tower`, `surface` | Generated land, towers and trees, which have nothing of Kelson to teach |

mod frame;
mod geometry;
mod island;
mod materials;
mod model;
mod pipelines;
mod scene;
mod surface;
mod targets;
mod tower;
mod view;

use std::path::PathBuf;

use anyhow::{Result, bail};
use kelson_gfx::debug::Drawer;
use kelson_gfx::glam::vec2;
use kelson_gfx::model::Model;
use kelson_gfx::rhi::Device;
use kelson_gfx::runtime::Source;
use kelson_gfx::viewer::{Viewer, ViewerFrame};
use kelson_gfx::{Gpu, TextureCache};

use self::frame::Renderer;
use self::island::Island;
use self::materials::Materials;
use self::scene::{Content, Scene};
use crate::identity::protect_model;
use crate::model_args::ModelArgs;
use crate::output;
use crate::status::{CannotRun, OrCannotRun, Outcome};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A glTF or OBJ file to make copies of, in place of the generated towers and trees
    model: Option<PathBuf>,
    /// Draw with index buffers or with meshlets [default: mesh, if the device can]
    #[arg(long)]
    geometry: Option<Geometry>,
    /// Shadows from a cascaded map or from rays [default: rays, if the device can]
    #[arg(long)]
    shadows: Option<Shadows>,
    /// Stop after this many frames, each a sixtieth of a second
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    frames: Option<u64>,
    /// The width of the picture, whose sides are as 16 to 9
    #[arg(long, default_value_t = 1280, value_parser = clap::value_parser!(u32).range(16..=8192))]
    width: u32,
    /// Write the last frame as a PNG instead of opening a window
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// How many copies stand on the island
    #[arg(long, value_name = "N", default_value_t = 4096, value_parser = clap::value_parser!(u32).range(1..=100_000))]
    copies: u32,
    /// Draw every object and meshlet. In the window, C switches
    #[arg(long)]
    no_culling: bool,
    /// Leave out the debug overlays. In the window, O switches
    #[arg(long)]
    no_overlays: bool,
    #[command(flatten)]
    model_args: ModelArgs,
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
enum Geometry {
    Vertex,
    Mesh,
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
enum Shadows {
    Map,
    Rays,
}

pub(crate) fn run(mut args: Args) -> Result<Outcome> {
    if let (Some(out), Some(model)) = (&args.out, &args.model) {
        protect_model("--out", out, model)?;
    }
    let read = |path| Model::read_with(&Source::file(path), &args.model_args.options());
    let model = args.model.as_ref().map(read).transpose()?;
    let gpu = Gpu::builder().build().or_cannot_run()?;
    let (geometry, shadows) = choose(gpu.device(), &args)?;

    let materials = Materials::new(&TextureCache::new(&gpu)?)?;
    let mut content = Content { arrays: <_>::default(), materials, objects: Vec::new() };
    let shapes = match &model {
        Some(model) => vec![model::shape(model, &mut content)?],
        None => vec![tower::tower(&mut content)?, tower::tree(&mut content)?],
    };
    let island = Island::new(args.copies);
    island.populate(&shapes, &mut content)?;
    let scene = Scene::upload(gpu.device(), content, island.reach(), shadows)?;
    let debug = Drawer::new().channel("overlays");
    let mut renderer = Renderer::new(&gpu, &scene, geometry, &debug)?;
    let mut transients = gpu.device().create_transients();
    // A window shows placeholders until the textures arrive. A picture waits for them.
    if args.out.is_some() {
        scene.materials.wait();
    }

    let method = format!("{geometry:?} geometry, shadows from {shadows:?}").to_lowercase();
    let draw = |frame: &mut ViewerFrame<'_>| {
        args.no_culling ^= frame.typed.contains(['c', 'C']);
        args.no_overlays ^= frame.typed.contains(['o', 'O']);
        debug.set_channel("overlays", !args.no_overlays);
        frame.orbit.yaw += 0.02 * Viewer::TIME_STEP.as_secs_f32();
        debug.screen().text(vec2(12.0, 12.0), "A dot marks each object that culling found hidden");
        // A picture leaves the counts out, since which frame they are of depends on timing.
        if let Some(counts) = renderer.counts()?.filter(|_| args.out.is_none()) {
            debug.screen().text(vec2(12.0, 32.0), format_args!("{method}: {counts}"));
        }
        Ok(renderer.frame(frame, transients.frame(), !args.no_culling)?)
    };
    let size = [args.width, args.width * 9 / 16];
    let viewer = Viewer::new(gpu.device(), "kelson deferred").size(size).orbit(island.orbit());
    let viewer = args.frames.into_iter().fold(viewer, Viewer::frames);
    crate::view::run(&viewer, args.out.as_deref(), draw)?;

    gpu.device().drain()?;
    if let Some(counts) = renderer.counts()? {
        output::line(format_args!("{method}: {counts}"))?;
    }
    let failures = scene.materials.failures();
    failures.iter().for_each(|error| output::note(format_args!("error: {error}")));
    Ok(if failures.is_empty() { Outcome::Success } else { Outcome::InputFailed })
}

/// What was asked for, or else the best that the device has.
fn choose(device: &Device, args: &Args) -> Result<(Geometry, Shadows)> {
    let has = device.features();
    let best_geometry = if has.task_shader { Geometry::Mesh } else { Geometry::Vertex };
    let best_shadows = if has.ray_pipelines { Shadows::Rays } else { Shadows::Map };
    let geometry = args.geometry.unwrap_or(best_geometry);
    let shadows = args.shadows.unwrap_or(best_shadows);
    let counted_draws = has.draw_indirect_count
        && has.multi_draw_indirect
        && device.enabled().has_feature("shader_draw_parameters");
    let needs = [
        (has.task_shader || geometry == Geometry::Vertex, "mesh shaders, for --geometry mesh"),
        (has.ray_pipelines || shadows == Shadows::Map, "ray pipelines, for --shadows rays"),
        (has.descriptor_indexing, "descriptor indexing, for bindless materials"),
        (counted_draws, "indirect draws with a count and an index"),
    ];
    let lacking = Vec::from_iter(needs.iter().filter(|(met, _)| !met).map(|(_, what)| *what));
    if !lacking.is_empty() {
        let name = &device.adapter().name;
        let remedy = "`kelson info` lists the devices, and KELSON_DEVICE chooses one.";
        bail!(CannotRun::new(format!("{name} lacks {}\n{remedy}", lacking.join("; "))));
    }
    Ok((geometry, shadows))
}
