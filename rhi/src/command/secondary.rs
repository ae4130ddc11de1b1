//! Secondary command buffers: whole recordings, and bundles of draws.

use std::fmt;

use ash::vk::{self, ImageAspectFlags as Aspects};
use smallvec::SmallVec;

use super::{Encoder, Lease, Pass, PassDesc, Pool, Recording};
use crate::{Device, Queue, Result, Targets, error::require};

/// Draws that were recorded apart from their pass, for [`Encoder::render_bundles`].
#[must_use = "nothing is drawn until it is rendered"]
pub struct Bundle {
    pool: Lease,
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
        let mut pool = Lease::new(self, Queue::Graphics, true)?;
        let mut rendering = vk::CommandBufferInheritanceRenderingInfo::default()
            .color_attachment_formats(targets.color_formats())
            .depth_attachment_format(targets.format_of(Aspects::DEPTH))
            .stencil_attachment_format(targets.format_of(Aspects::STENCIL))
            .rasterization_samples(vk::SampleCountFlags::from_raw(targets.sample_count()));
        let commands = pool.begin(Some(&mut rendering))?;
        pool.recorded.push(commands);
        pool.epoch += 1;
        let mut pass = Pass::begin(&mut pool, commands, targets, size, false);
        draw(&mut pass)?;
        let writes_depth = pass.writes_depth;
        pool.end(commands)?;
        Ok(Bundle { pool, targets, size, writes_depth })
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
        let framebuffer = desc.check(&self.pool.context)?;
        let bundles = Few::from_iter(bundles);
        for bundle in &bundles {
            self.pool.check_child(&bundle.pool)?;
            require!(
                (bundle.targets, bundle.size) == (framebuffer.targets, framebuffer.size)
                    && !(bundle.writes_depth && framebuffer.read_only_depth),
                format_args!("pass {:?}", desc.name),
                ("{bundle:?} does not suit its attachments"),
                "record the bundle for `PassDesc::targets` and the attachments' size",
            );
        }
        let flags = vk::RenderingFlags::CONTENTS_SECONDARY_COMMAND_BUFFERS;
        self.pool.render(desc.name, &framebuffer, flags, |pool, commands| {
            for bundle in &bundles {
                let declared = pool.tracker.declare_all(&bundle.pool.tracker);
                declared.map_err(|(index, conflict)| {
                    conflict.explain(&pool.tracker.resource(index).tracked)
                })?;
            }
            let buffers: Few<vk::CommandBuffer> =
                bundles.iter().flat_map(|bundle| bundle.pool.recorded.iter().copied()).collect();
            pool.execute(commands, &buffers);
            bundles.into_iter().for_each(|bundle| pool.adopt(bundle.pool));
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
        let pool = &mut *self.pool;
        let recordings = Few::from_iter(recordings);
        recordings.iter().try_for_each(|recording| pool.check_child(&recording.0))?;
        let (commands, ()) = pool.prepare(|_| Ok(()))?;
        for Recording(child) in recordings {
            pool.tracker.append(&child.tracker, &mut pool.batch);
            pool.write_batch(commands);
            // Validation 1.4.341 misses the layout changes of earlier buffers in the same call.
            // They can share one once that is mended.
            for one in child.recorded.chunks(1) {
                pool.execute(commands, one);
            }
            pool.adopt(child);
        }
        Ok(())
    }
}

type Few<T> = SmallVec<[T; 16]>;

impl Pool {
    fn check_child(&self, child: &Self) -> Result<()> {
        self.context.require_same(&child.context, &"a secondary recording")?;
        require!(
            !self.secondary && child.secondary && child.queue == self.queue,
            self,
            ("it cannot execute that recording for the {} queue", child.role),
            "execute secondary recordings in a primary encoder of the same queue",
        );
        Ok(())
    }

    fn adopt(&mut self, mut child: Lease) {
        self.note(|| "execute a secondary recording".into());
        if let (Some(log), Some(steps)) = (&mut self.log, child.log.take()) {
            log.extend(steps);
        }
        self.children.push(child);
    }

    fn execute(&mut self, commands: vk::CommandBuffer, buffers: &[vk::CommandBuffer]) {
        if !buffers.is_empty() {
            // SAFETY: they are complete, suit this point of the buffer, and become our children.
            unsafe { self.context.raw.cmd_execute_commands(commands, buffers) };
            self.compute_pipeline = 0;
        }
    }
}

impl fmt::Debug for Bundle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Bundle({:?}, {:?})", self.targets, self.size)
    }
}
