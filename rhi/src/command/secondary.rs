//! Secondary command buffers: whole recordings, and bundles of draws.

use std::fmt;

use ash::vk::{self, ImageAspectFlags as Aspects};
use smallvec::SmallVec;

use super::{Encoder, Pass, PassDesc, Recording, pass::render};
use crate::{
    Device, Queue, Result, Targets,
    error::require,
    recording::Recorder,
    recording::{Finished, Recorded},
};

/// Draws that were recorded apart from their pass, for [`Encoder::render_bundles`].
#[must_use = "nothing is drawn until it is rendered"]
pub struct Bundle {
    finished: Finished,
    targets: Targets,
    size: [u32; 2],
    writes_depth: bool,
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
        let most = [self.limits().max_framebuffer_width, self.limits().max_framebuffer_height];
        require!(
            (0..2).all(|axis| (1..=most[axis]).contains(&size[axis])),
            "a bundle",
            ("no pass can have the size {size:?}"),
            "give the size of the attachments",
        );
        let mut recorder = self.recorder(Queue::Graphics, true)?;
        let mut rendering = vk::CommandBufferInheritanceRenderingInfo::default()
            .color_attachment_formats(targets.color_formats())
            .depth_attachment_format(targets.format_of(Aspects::DEPTH))
            .stencil_attachment_format(targets.format_of(Aspects::STENCIL))
            .rasterization_samples(vk::SampleCountFlags::from_raw(targets.sample_count()));
        let commands = recorder.begin(Some(&mut rendering))?;
        recorder.recorded.command_buffers.push(commands);
        recorder.epoch += 1;
        let mut pass = Pass::begin(&mut recorder, commands, targets, size, false);
        draw(&mut pass)?;
        let writes_depth = pass.writes_depth;
        Ok(Bundle { finished: recorder.finish_bundle(commands)?, targets, size, writes_depth })
    }
}

impl Encoder {
    /// Runs a pass that consists of bundles, in order.
    ///
    /// # Errors
    /// As for [`render`](Self::render); if a bundle was made for other targets or another size;
    /// in a secondary encoder; or if two bundles conflict over a resource, in which case the pass
    /// runs with no draws.
    pub fn render_bundles(
        &mut self,
        desc: &PassDesc<'_>,
        bundles: impl IntoIterator<Item = Bundle>,
    ) -> Result<()> {
        let framebuffer = desc.check(&self.recorder.context)?;
        let bundles = Few::from_iter(bundles);
        for bundle in &bundles {
            check_child(&self.recorder, &bundle.finished)?;
            require!(
                (bundle.targets, bundle.size) == (framebuffer.targets, framebuffer.size)
                    && !(bundle.writes_depth && framebuffer.read_only_depth),
                format_args!("pass {:?}", desc.name),
                ("{bundle:?} does not suit its attachments"),
                "record the bundle for `PassDesc::targets` and the attachments' size",
            );
        }
        let flags = vk::RenderingFlags::CONTENTS_SECONDARY_COMMAND_BUFFERS;
        render(&mut self.recorder, desc.name, &framebuffer, flags, |recorder, commands| {
            for bundle in &bundles {
                let declared = recorder.recorded.tracker.declare_all(&bundle.finished.tracker);
                declared.map_err(|(index, conflict)| {
                    conflict.explain(&recorder.recorded.tracker.resource(index).tracked)
                })?;
            }
            recorder.count_driver_sets(bundles.iter().map(|it| it.finished.driver_sets).sum())?;
            let buffers: Few<vk::CommandBuffer> = bundles
                .iter()
                .flat_map(|bundle| bundle.finished.command_buffers.iter().copied())
                .collect();
            execute(recorder, commands, &buffers);
            bundles.into_iter().for_each(|bundle| adopt(recorder, bundle.finished));
            Ok(())
        })
    }

    /// Runs recordings from [`Device::secondary_encoder`], in order, as if their commands had been
    /// recorded here. Their hand-overs take place at the end of this recording.
    ///
    /// # Errors
    /// If one is not secondary or is for another queue, or this encoder is itself secondary.
    /// None is run then.
    pub fn execute(&mut self, recordings: impl IntoIterator<Item = Recording>) -> Result<()> {
        let recorder = &mut *self.recorder;
        let recordings = Few::from_iter(recordings);
        recordings.iter().try_for_each(|recording| check_child(recorder, &recording.0))?;
        let sets = |child: &Recording| child.0.driver_sets;
        recorder.split_if_long()?;
        let (commands, ()) = recorder
            .prepare(|recorder| recorder.count_driver_sets(recordings.iter().map(sets).sum()))?;
        for Recording(child) in recordings {
            recorder.recorded.tracker.append(&child.tracker, &mut recorder.batch);
            recorder.write_batch(commands);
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

fn check_child(recorder: &Recorder, child: &Recorded) -> Result<()> {
    recorder.context.require_same(child.context(), &"a secondary recording")?;
    require!(
        !recorder.recorded.secondary && child.secondary && child.queue == recorder.recorded.queue,
        recorder,
        ("it cannot execute that recording for the {} queue", child.role),
        "execute secondary recordings in a primary encoder of the same queue",
    );
    Ok(())
}

fn adopt(recorder: &mut Recorder, child: Finished) {
    recorder.note(|| "execute a secondary recording".into());
    if let (Some(log), Some(steps)) = (&mut recorder.recorded.log, &child.log) {
        log.extend_from_slice(steps);
    }
    recorder.recorded.children.push(child);
}

fn execute(recorder: &mut Recorder, commands: vk::CommandBuffer, buffers: &[vk::CommandBuffer]) {
    if !buffers.is_empty() {
        // SAFETY: they are complete, suit this point of the buffer, and become our children.
        unsafe { recorder.context.raw.cmd_execute_commands(commands, buffers) };
        recorder.compute_pipeline = 0;
    }
}

impl fmt::Debug for Bundle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Bundle({:?}, {:?})", self.targets, self.size)
    }
}
