//! `kelson skeleton`: a model with its skeleton, colliders, ragdoll and forces.

#[cfg(feature = "rapier")]
mod ragdoll;
mod row;
mod show;
mod subject;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, bail};
use kelson_gfx::model::{Model, ModelCache};
use kelson_gfx::runtime::Scheduler;

use self::subject::Subject;
use crate::identity::protect_model;
use crate::model_args::ModelArgs;
use crate::output;
use crate::status::{CannotRun, Outcome};

/// Long enough for a ragdoll to come to rest.
const FALL_SECONDS: f32 = 5.0;

#[derive(clap::Args)]
#[command(after_help = show::KEYS)]
pub(crate) struct Args {
    /// A .glb, .gltf or .obj file, or `mannequin` for the built-in humanoid
    model: PathBuf,
    /// The clip to play in a loop, by number or by name [default: the first]
    #[arg(long, value_name = "N")]
    animation: Option<String>,
    /// The moment to show, in seconds [default: 0, or 5 after --ragdoll-at]
    #[arg(long, value_name = "T", value_parser = seconds)]
    time: Option<f32>,
    /// Hand the model to the physics at this time. Fits colliders if it has none
    #[arg(long, value_name = "T", value_parser = seconds)]
    ragdoll_at: Option<f32>,
    /// Show the forces on the ragdoll, and print them unless --json is given
    #[arg(long)]
    forces: bool,
    /// Fit colliders to the skin, whatever the model's extras say
    #[arg(long)]
    fit: bool,
    /// Show each joint's axes
    #[arg(long)]
    axes: bool,
    /// Show each joint's name
    #[arg(long)]
    names: bool,
    /// Write a PNG instead of opening a window
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Print the joints and colliders instead of opening a window
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    models: ModelArgs,
    /// Also record the debug drawing, for `kelson replay`. Without a window, each step is a frame
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
}

pub(super) fn seconds(text: &str) -> Result<f32, String> {
    let seconds = text.parse().ok().filter(|it| (0.0..=86_400.0).contains(it));
    seconds.ok_or_else(|| "expected seconds, from 0 to 86400".into())
}

pub(crate) fn run(args: Args) -> Result<Outcome> {
    if !cfg!(feature = "rapier") && (args.ragdoll_at.is_some() || args.forces) {
        bail!(CannotRun::new(
            "--ragdoll-at and --forces need physics, and this kelson was built without the \
             `rapier` feature"
        ));
    }
    for (option, path) in [("--out", &args.out), ("--record", &args.record)] {
        path.iter().try_for_each(|path| protect_model(option, path, &args.model))?;
    }
    let model = load(&args.model, &args.models)?;
    let clip = choose_clip(&model, args.animation.as_deref())?;
    let mut subject = Subject::new(model, clip, &args);
    for warning in subject.warnings() {
        output::note(format_args!("warning: {warning}"));
    }

    let is_still = args.json || args.out.is_some();
    let after_fall = args.ragdoll_at.filter(|_| is_still).map(|at| at + FALL_SECONDS);
    subject.seek(args.time.or(after_fall).unwrap_or(0.0));
    if args.forces && is_still && subject.force_report().is_none() {
        output::note("warning: there are no forces to show: they act only after --ragdoll-at");
    }
    if args.json {
        output::json(&row::Row::new(&subject))?;
    } else if let Some(report) = subject.force_report().filter(|_| is_still && args.forces) {
        output::line(report)?;
    }
    show::run(subject, &args)
}

fn load(path: &Path, args: &ModelArgs) -> Result<Arc<Model>> {
    if path == Path::new("mannequin") && !path.is_file() {
        return Ok(Arc::new(Model::mannequin()));
    }
    Ok(ModelCache::with_options(&Scheduler::new(), args.options()).load(path).wait()?.clone())
}

fn choose_clip(model: &Model, wanted: Option<&str>) -> Result<Option<usize>> {
    let clips = model.clips();
    let Some(wanted) = wanted else { return Ok((!clips.is_empty()).then_some(0)) };
    let is_named = |name: Option<&str>| name.is_some_and(|it| it.eq_ignore_ascii_case(wanted));
    let by_number = wanted.parse().ok().filter(|&index| index < clips.len());
    if let Some(index) = by_number.or_else(|| clips.iter().position(|it| is_named(it.name()))) {
        return Ok(Some(index));
    }
    let known = clips.iter().enumerate().map(|(index, clip)| match clip.name() {
        Some(name) => format!("{index} ({name})"),
        None => index.to_string(),
    });
    let known = known.reduce(|all, next| format!("{all}, {next}")).unwrap_or("none".into());
    let path = model.path().display();
    let problem = format!("{path} has no animation {wanted}; it has {known}");
    bail!(CannotRun::new(output::printable(&problem)))
}
