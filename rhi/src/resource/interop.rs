//! Resources that come from a host engine, or are lent to it.

use std::fmt;

use ash::vk;

use super::{
    AnyResource, Buffer, BufferDesc, Image, ImageDesc, Part, allocation::RawBuffer, image::Backing,
};
use crate::{
    Access, Device, Error, Queue, Result,
    error::{refusal, require},
    track::{CommandAccess, State},
};

impl Device {
    /// Tracks an image that you made. `last_use` is the queue and the access of the last work
    /// that you submitted on it, or `None` if its contents do not matter and no work is pending.
    /// `owner` is dropped, on any thread, when Kelson has done with the image, and before the
    /// device goes.
    ///
    /// # Errors
    /// If the description contradicts itself.
    ///
    /// # Safety
    /// `raw` is an optimally tiled image of this device, bound to memory, which matches `desc` and
    /// `last_use`. It lives until `owner` is dropped, and until then you use it only through
    /// Kelson or while it is [exported](Self::export).
    pub unsafe fn import_image(
        &self,
        name: &str,
        raw: vk::Image,
        desc: &ImageDesc,
        last_use: Option<(Queue, Access)>,
        owner: impl Send + Sync + 'static,
    ) -> Result<Image> {
        let backing = Backing::Imported { _owner: Box::new(owner) };
        let image = Image::new(self.context(), name, (desc, desc.check(name)?), raw, backing, true);
        self.take_up(&(&image).into(), last_use)?;
        Ok(image.register())
    }

    /// Tracks a buffer that you made. It is not mapped, and has only the usages that `desc` names.
    ///
    /// # Errors
    /// If it is empty.
    ///
    /// # Safety
    /// As for [`import_image`](Self::import_image).
    pub unsafe fn import_buffer(
        &self,
        name: &str,
        raw: vk::Buffer,
        desc: &BufferDesc,
        last_use: Option<(Queue, Access)>,
        owner: impl Send + Sync + 'static,
    ) -> Result<Buffer> {
        require!(
            desc.size > 0,
            format_args!("buffer {name:?}"),
            ("its size is 0"),
            "give its real size"
        );
        let raw = RawBuffer::imported(self.context(), raw);
        let buffer = Buffer::new(self, name, desc, raw, Some(Box::new(owner)));
        self.take_up(&(&buffer).into(), last_use)?;
        Ok(buffer.register())
    }

    fn take_up(&self, part: &Part<'_>, last_use: Option<(Queue, Access)>) -> Result<()> {
        let Some((queue, access)) = last_use else { return Ok(()) };
        let access = self.access_on(queue, part, access)?;
        // An empty submission gives the host's earlier work a point on the timeline.
        let point = self.submit(queue, [])?.point;
        let state = State::imported(point, access.layout, access.scope);
        part.tracked().status.lock().states.fill(0..part.tracked().len, state);
        Ok(())
    }

    fn access_on(&self, queue: Queue, part: &Part<'_>, access: Access) -> Result<Access> {
        part.check(access)?;
        let access = Access { layout: part.layout(access.layout), ..access };
        access.on_queue(self.queue_info(queue).abilities).ok_or_else(|| {
            let remedy = "name a queue that has those stages";
            refusal!(Misuse, part.tracked(), ("the {queue} queue cannot make {access:?}"), remedy)
        })
    }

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
        };
        let tracked = part.tracked();
        self.context().require_same(&tracked.context, tracked)?;
        let index = self.context().queue(queue);
        let access = self.access_on(queue, &part, access)?;

        let mut status = tracked.status.lock();
        let shares = |&(home, other): &(usize, Access)| {
            home == index
                && other.layout == access.layout
                && !other.scope.union(access.scope).writes()
        };
        if !status.exports.iter().all(shares) || !status.guards.is_empty() {
            return Err(refusal!(
                InUse,
                tracked,
                ("the host holds it for another use"),
                "drop that guard first"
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
        encoder.pool.for_export = true;
        encoder.pool.declare_whole(&self.resource, next)?;
        encoder.submit().map(drop)
    }
}

impl Drop for Export {
    fn drop(&mut self) {
        // This stands in for the host's work: it follows that on the queue, and so finishes after.
        if self.lent
            && let Err(error) = self.submit(CommandAccess::of(self.access))
            && !matches!(error, Error::DeviceLost)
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
