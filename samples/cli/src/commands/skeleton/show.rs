//! The picture and the window.

use std::time::Duration;

use anyhow::Result;
use kelson_gfx::debug::{DebugRenderer, DebugView, Drawer};
use kelson_gfx::glam::Vec2;
use kelson_gfx::model::ModelRenderer;
use kelson_gfx::overlay::{ForceOverlay, PhysicsOverlay, SkeletonOverlay};
use kelson_gfx::text::Anchor;
use kelson_gfx::viewer::{Viewer, ViewerFrame};
use kelson_gfx::{Gpu, Orbit, TextureCache};

use super::Args;
use super::subject::Subject;
use crate::record::Recording;
use crate::status::{OrCannotRun, Outcome};
use crate::{output, view};

pub(super) const KEYS: &str = "Keys: space pause, R ragdoll, M mesh, S skeleton, A axes, \
    N names, C colliders, J constraints, F forces";

/// That of the physics.
const STEPS_PER_SECOND: f32 = 60.0;

#[derive(Default)]
struct Switches {
    paused: bool,
    no_mesh: bool,
    no_skeleton: bool,
    no_colliders: bool,
    no_constraints: bool,
    axes: bool,
    names: bool,
    forces: bool,
}

pub(super) fn run(mut subject: Subject, args: &Args) -> Result<Outcome> {
    let bounds = subject.bounds();
    let size = Some(bounds.radius() * 2.0).filter(|it| it.is_normal()).unwrap_or(1.0);
    // From higher up, the flatter the subject lies.
    let flatness = 1.0 - bounds.size().y / size;
    let orbit = Orbit::framing(bounds.center(), size * 0.5).with_angles(0.8, 0.15 + flatness * 0.5);
    let Args { axes, names, forces, .. } = *args;
    let mut switches = Switches { axes, names, forces, ..Switches::default() };

    let debug = Drawer::new();
    let mut recording = Recording::start(&debug, args.record.as_deref(), args.out.as_deref())?;
    if args.record.is_some() && (args.json || args.out.is_some()) {
        // The camera follows from the last pose, so the way there is gone a second time.
        let mut earlier = Subject::new(subject.model.clone(), subject.clip, args);
        let step_time = Duration::from_secs_f32(STEPS_PER_SECOND.recip());
        for step in 0..(subject.time * STEPS_PER_SECOND).round() as u32 {
            recording.step(&orbit, step_time, || {
                earlier.seek(step as f32 / STEPS_PER_SECOND);
                switches.draw(&debug, &earlier, size);
            });
        }
        recording.step(&orbit, step_time, || switches.draw(&debug, &subject, size));
        recording.stop();
    }
    if args.json && args.out.is_none() {
        return Ok(recording.finish());
    }

    let gpu = Gpu::builder().build().or_cannot_run()?;
    let mut mesh = ModelRenderer::new(&TextureCache::new(&gpu)?, subject.model.clone())?;
    let mut lines = DebugRenderer::new(gpu.device(), &debug);
    let draw = |frame: &mut ViewerFrame<'_>| {
        if frame.index == 0 {
            let targets = frame.targets();
            for problem in mesh.wait(targets, frame.camera.depth_order)? {
                output::note(format_args!("warning: {problem}"));
            }
        }
        frame.typed.chars().for_each(|key| switches.press(key, &mut subject));
        if args.out.is_none() {
            let elapsed = if switches.paused { 0.0 } else { frame.elapsed.as_secs_f32() };
            subject.seek(subject.time + elapsed);
            debug.screen().text(Vec2::splat(12.0), KEYS).anchor(Anchor::TOP_LEFT).size(13.0);
        }
        switches.draw(&debug, &subject, size);
        lines.prepare(frame.elapsed)?;
        mesh.prepare(frame.encoder, &subject.pose)?;
        Ok(frame.render(view::BACKGROUND, |pass, camera| {
            if !switches.no_mesh {
                mesh.draw(pass, camera)?;
            }
            lines.draw(pass, DebugView::new(camera))
        })?)
    };
    let viewer = Viewer::new(gpu.device(), "kelson skeleton").orbit(orbit);
    view::run(&viewer, args.out.as_deref(), draw)?;
    Ok(recording.finish())
}

impl Switches {
    fn press(&mut self, key: char, subject: &mut Subject) {
        let switch = match key.to_ascii_lowercase() {
            ' ' => &mut self.paused,
            'm' => &mut self.no_mesh,
            's' => &mut self.no_skeleton,
            'c' => &mut self.no_colliders,
            'j' => &mut self.no_constraints,
            'a' => &mut self.axes,
            'n' => &mut self.names,
            'f' => &mut self.forces,
            'r' if cfg!(feature = "rapier") => {
                if subject.colliders.is_empty() {
                    subject.colliders = subject.model.fit_colliders();
                }
                let is_down = subject.ragdoll_at.is_some_and(|at| at <= subject.time);
                subject.ragdoll_at = (!is_down).then_some(subject.time);
                return subject.seek(subject.time);
            }
            _ => return,
        };
        *switch = !*switch;
    }

    fn draw(&self, debug: &Drawer, subject: &Subject, size: f32) {
        let physics = PhysicsOverlay::new().marker_size(size * 0.035);
        subject.draw_physics(
            &debug.channel("physics"),
            physics.colliders(!self.no_colliders).constraints(!self.no_constraints),
        );
        if !self.no_skeleton {
            let skeleton = SkeletonOverlay::new().size(size).axes(self.axes).names(self.names);
            skeleton.draw(&debug.channel("skeleton"), &subject.model.skeleton(&subject.pose));
        }
        if let Some(report) = self.forces.then(|| subject.force_report()).flatten() {
            let forces = ForceOverlay::new().torques(false).length(size * 0.3);
            forces
                .labels(self.names)
                .threshold(report.peak_force * 0.02)
                .draw(&debug.channel("forces"), &report);
        }
    }
}
