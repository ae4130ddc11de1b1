//! Lending resources to a host engine.

use std::fmt;

use ash::vk;

use crate::{
    Access, Device, Error, Part, Queue, Result, error::refusal, track::CommandAccess,
    tracked::AnyResource,
};

impl Device {
    /// Lends a whole buffer or image to your own command buffers, which may make `access` on
    /// `queue` with no barrier before or after. It submits the wait, the ownership transfer and
    /// the layout change that this takes, and does not block.
    ///
    /// Submit your work after this call, and drop the guard after your last submission. There is
    /// no need to wait for that work: the resource lives until it has finished.
    ///
    /// # Errors
    /// If the resource or the queue cannot serve the access, or it is exported in another way.
    pub fn export<'a>(
        &self,
        resource: impl Into<Part<'a>>,
        queue: Queue,
        access: Access,
    ) -> Result<Export> {
        let part = match resource.into() {
            Part::Buffer(slice) => Part::from(slice.buffer),
            Part::Image(slice) => Part::from(slice.image),
            Part::Structure(structure) => return Err(structure.only_read()),
        };
        let tracked = part.tracked();
        self.context().require_same(&tracked.context, tracked)?;
        tracked.require_own_memory("be exported", "reach it with `Encoder::raw`")?;
        let index = self.context().queue(queue);
        let access = self.access_on(queue, &part, access)?;

        let mut status = tracked.status.lock();
        let shares = |&(home, other): &(usize, Access)| {
            home == index
                && other.layout == access.layout
                && !other.scope.union(access.scope).writes()
        };
        if !status.guards.is_empty() {
            let remedy = "drop the guard before exporting";
            return Err(refusal!(InUse, tracked, ("a host guard holds some of its bytes"), remedy));
        }
        if let Some((home, other)) = status.exports.iter().find(|export| !shares(export)) {
            let home = self.context().role(*home);
            return Err(refusal!(
                InUse,
                tracked,
                ("it is exported for another use, {:?} on the {home} queue", other.mask()),
                "drop that export first; only reads in one layout and on one queue can share it"
            ));
        }
        status.exports.push((index, access));
        drop(status);

        let mut export =
            Export { device: self.clone(), resource: part.resource(), queue, access, lent: false };
        export.submit(CommandAccess::hint(access))?;
        export.lent = true;
        Ok(export)
    }
}

/// Keeps a resource in the state that it was [exported](Device::export) in. Meanwhile Kelson
/// refuses work on it, other than reads on the same queue in the same layout.
///
/// Dropping it submits to the queue, so do not drop it inside [`Device::with_queue`].
///
/// ```
/// # use kelson_rhi::*;
/// # fn example(device: Device, texture: Image, submit_my_commands: fn(vk::Queue, vk::ImageLayout)) -> Result<()> {
/// let lent = device.export(&texture, Queue::Graphics, Access::SAMPLED)?;
/// device.with_queue(Queue::Graphics, |queue| submit_my_commands(queue, lent.layout()));
/// drop(lent);
/// # Ok(()) }
/// ```
#[must_use = "the resource is lent only while this lives"]
pub struct Export {
    device: Device,
    resource: AnyResource,
    queue: Queue,
    access: Access,
    lent: bool,
}

impl Export {
    /// The layout that an image is in.
    pub fn layout(&self) -> vk::ImageLayout {
        self.access.layout
    }

    fn submit(&self, next: CommandAccess) -> Result<()> {
        let mut encoder = self.device.encoder(self.queue)?;
        encoder.recorder.recorded.for_export = true;
        encoder.recorder.declare_whole(&self.resource, next)?;
        encoder.submit().map(drop)
    }
}

impl Drop for Export {
    fn drop(&mut self) {
        // This stands in for the host's work: it follows that on the queue, and so finishes after.
        if self.lent
            && let Err(error) = self.submit(CommandAccess::of(self.access))
            && !matches!(error, Error::DeviceLost(_))
        {
            log::error!("{} stays exported for good: {error}", self.resource.tracked);
            return std::mem::forget(self.resource.clone());
        }
        let own = (self.device.context().queue(self.queue), self.access);
        let exports = &mut self.resource.tracked.status.lock().exports;
        if let Some(index) = exports.iter().position(|export| *export == own) {
            exports.swap_remove(index);
        }
    }
}

impl fmt::Debug for Export {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Export({} on {})", self.resource.tracked, self.queue)
    }
}
