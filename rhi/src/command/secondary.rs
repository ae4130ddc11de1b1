//! Secondary command buffers: whole recordings, and bundles of draws.

use std::fmt;

use ash::vk::{self, ImageAspectFlags as Aspects};
use smallvec::SmallVec;

use super::{
    Encoder, Pass, PassDesc, Recording,
    framebuffer::{Area, Framebuffer, Rendering},
    pass::OpenPass,
};
use crate::{
    Device, Queue, Result, Targets,
    error::require,
    format::aspect_names,
    recording::{Finished, Recorded, Recorder, Sink},
};

/// Draws that were recorded apart from their pass, for [`Encoder::render_bundles`].
#[must_use = "nothing is drawn until it is rendered"]
pub struct Bundle {
    pub(super) finished: Finished,
    pub(super) needs: Needs,
}

/// What a bundle needs of its pass.
#[derive(Clone, Copy)]
pub(super) struct Needs {
    rendering: Rendering,
    /// As in `Pass`.
    written: Aspects,
    clears: bool,
}

impl Device {
    /// Records draws for a pass with these targets and this size, so that several threads can
    /// share the work of one pass.
    ///
    /// # Errors
    /// If the device cannot render to such targets, and those of `draw`.
    pub fn bundle(
        &self,
        targets: Targets,
        size: [u32; 2],
        draw: impl FnOnce(&mut Pass<'_>) -> Result<()>,
    ) -> Result<Bundle> {
        targets.check(self.context(), &"a bundle")?;
        let area = Area { offset: [0; 2], size };
        area.check(self.context(), &"a bundle")?;
        self.record_bundle(
            Rendering { targets, area, layers: 1, read_only: Aspects::empty() },
            false,
            draw,
        )
    }

    /// The same for a pass like this one, which may have an area and layers. The bundle is not tied
    /// to these attachments, and does not keep them.
    ///
    /// # Errors
    /// If the attachments are not valid together, and those of `draw`.
    pub fn bundle_for(
        &self,
        desc: &PassDesc<'_>,
        draw: impl FnOnce(&mut Pass<'_>) -> Result<()>,
    ) -> Result<Bundle> {
        self.record_bundle(Rendering::of(self.context(), desc)?, false, draw)
    }

    pub(super) fn record_bundle(
        &self,
        rendering: Rendering,
        reusable: bool,
        draw: impl FnOnce(&mut Pass<'_>) -> Result<()>,
    ) -> Result<Bundle> {
        let targets = &rendering.targets;
        let mut recorder = self.recorder(Queue::Graphics, true)?;
        recorder.recorded.reusable = reusable;
        let mut inherited = vk::CommandBufferInheritanceRenderingInfo::default()
            .view_mask(targets.views())
            .color_attachment_formats(targets.color_formats())
            .depth_attachment_format(targets.format_of(Aspects::DEPTH))
            .stencil_attachment_format(targets.format_of(Aspects::STENCIL))
            .rasterization_samples(vk::SampleCountFlags::from_raw(targets.sample_count()));
        let commands = recorder.begin(Some(&mut inherited))?;
        recorder.recorded.command_buffers.push(commands);
        recorder.epoch += 1;
        let mut pass = Pass::new(&mut recorder, commands.into(), None, rendering);
        pass.reset_state();
        draw(&mut pass)?;
        let Pass { written, clears, .. } = pass;
        pass.end();
        drop(pass);
        Ok(Bundle {
            finished: recorder.finish_bundle(commands)?,
            needs: Needs { rendering, written, clears },
        })
    }
}

impl Needs {
    fn check(&self, pass: &Rendering, object: &dyn fmt::Display) -> Result<()> {
        let own = &self.rendering;
        let remedy = "record it with `Device::bundle_for` and the pass's description";
        require!(
            own.targets == pass.targets,
            object,
            ("it was recorded for {}, but the pass has {}", own.targets, pass.targets),
            remedy,
        );
        require!(
            own.area == pass.area,
            object,
            ("it was recorded for an area of {}, but the pass has {}", own.area, pass.area),
            remedy,
        );
        require!(
            !self.clears || own.layers == pass.layers,
            object,
            ("it clears {} layers, but the pass has {}", own.layers, pass.layers),
            remedy,
        );
        require!(
            !self.written.intersects(pass.read_only),
            object,
            (
                "it writes {}, which the pass only reads",
                aspect_names(self.written & pass.read_only)
            ),
            "use `Attachment::load`, or pipelines that only test",
        );
        Ok(())
    }
}

impl Encoder {
    /// Runs a pass that consists of bundles, in order.
    ///
    /// # Errors
    /// As for [`render`](Self::render); if a bundle was made for other targets or another area;
    /// in a secondary or kept recording; or if two bundles conflict over a resource, in which case the pass
    /// runs with no draws.
    pub fn render_bundles(
        &mut self,
        desc: &PassDesc<'_>,
        bundles: impl IntoIterator<Item = Bundle>,
    ) -> Result<()> {
        let mut framebuffer = Framebuffer::empty();
        framebuffer.fill(&self.recorder.context, desc)?;
        let bundles = Few::from_iter(bundles);
        for (index, bundle) in bundles.iter().enumerate() {
            check_child(&self.recorder, &bundle.finished)?;
            let object = format_args!("bundle {index} of pass {:?}", desc.name);
            bundle.needs.check(&framebuffer.rendering, &object)?;
        }
        let flags = vk::RenderingFlags::CONTENTS_SECONDARY_COMMAND_BUFFERS;
        let recorder = &mut *self.recorder;
        let mut open = OpenPass::new(recorder, desc.name, &framebuffer, flags)?;
        let adopted = adopt_bundles(recorder, bundles);
        open.end(recorder, Sink::DEFERRED, |recorder, commands| {
            execute(recorder, commands, adopted.as_deref().unwrap_or_default());
        })?;
        adopted.map(drop)
    }

    /// Runs recordings from [`Device::secondary_encoder`], in order, as if their commands had been
    /// recorded here. Their hand-overs take place at the end of this recording.
    ///
    /// # Errors
    /// If one is not secondary or is for another queue, or this encoder is itself secondary or kept.
    /// None is run then.
    pub fn execute(&mut self, recordings: impl IntoIterator<Item = Recording>) -> Result<()> {
        let recorder = &mut *self.recorder;
        recorder.require_no_query("execute a recording")?;
        let recordings = Few::from_iter(recordings);
        recordings.iter().try_for_each(|recording| check_child(recorder, &recording.0))?;
        let sets = |child: &Recording| child.0.driver_sets;
        recorder.split_if_long()?;
        let (commands, ()) = recorder
            .prepare(|recorder| recorder.count_driver_sets(recordings.iter().map(sets).sum()))?;
        for Recording(child) in recordings {
            recorder.append(commands, &child)?;
            // Validation 1.4.341 misses the layout changes of earlier buffers in the same call.
            // They can share one once that is mended.
            for one in child.command_buffers.chunks(1) {
                execute(recorder, commands, one);
            }
            adopt(recorder, child);
        }
        Ok(())
    }
}

type Few<T> = SmallVec<[T; 16]>;

/// Declares the uses of bundles and keeps them. Returns their command buffers.
fn adopt_bundles(recorder: &mut Recorder, bundles: Few<Bundle>) -> Result<Few<vk::CommandBuffer>> {
    for bundle in &bundles {
        recorder.recorded.aliases.active |= bundle.finished.aliases.active;
        let declared = recorder.recorded.tracker.declare_all(&bundle.finished.tracker);
        declared.map_err(|(index, conflict)| {
            conflict.explain(&recorder.recorded.tracker.resource(index).tracked)
        })?;
    }
    recorder.count_driver_sets(bundles.iter().map(|it| it.finished.driver_sets).sum())?;
    let mut buffers = Few::new();
    for bundle in bundles {
        buffers.extend_from_slice(&bundle.finished.command_buffers);
        // Not before now: it is the adopted bundle that keeps the groups' members alive.
        recorder.recorded.groups.add_all(bundle.finished.groups());
        recorder.adopt_queries(&bundle.finished);
        adopt(recorder, bundle.finished);
    }
    Ok(buffers)
}

fn check_child(recorder: &Recorder, child: &Recorded) -> Result<()> {
    recorder.context.require_same(child.context(), &"a secondary recording")?;
    require!(
        !recorder.recorded.secondary,
        recorder,
        ("it cannot execute recordings or bundles, since it is itself secondary"),
        "do that in a primary encoder",
    );
    require!(
        !recorder.recorded.reusable,
        recorder,
        ("it cannot execute recordings or bundles, since it is to be kept"),
        "record their commands into it",
    );
    require!(
        child.secondary,
        recorder,
        ("it cannot execute a primary recording"),
        "submit that, or record it with `Device::secondary_encoder`",
    );
    require!(
        child.queue == recorder.recorded.queue,
        recorder,
        ("it cannot execute a recording for the {} queue", child.role),
        "execute it in an encoder of the queue that it was recorded for",
    );
    Ok(())
}

fn adopt(recorder: &mut Recorder, child: Finished) {
    recorder.note(|| "execute a secondary recording".into());
    if let (Some(log), Some(steps)) = (&mut recorder.recorded.log, &child.log) {
        log.extend_from_slice(steps);
    }
    recorder.recorded.outline.append(&child.outline);
    recorder.recorded.children.push(child);
}

fn execute(recorder: &mut Recorder, commands: vk::CommandBuffer, buffers: &[vk::CommandBuffer]) {
    if !buffers.is_empty() {
        // SAFETY: they are complete, suit this point of the buffer, and become our children.
        unsafe { recorder.context.raw.cmd_execute_commands(commands, buffers) };
        recorder.forget_bindings();
    }
}

impl fmt::Debug for Bundle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Bundle({}, {})", self.needs.rendering.targets, self.needs.rendering.area)
    }
}
