//! Resources that come from a host engine.

use ash::vk;

use super::{Buffer, BufferDesc, Image, ImageDesc, Part, image::Backing};
use crate::{
    Access, Device, Queue, Result,
    error::{refusal, require},
    memory::RawBuffer,
    track::State,
    tracked::Tracked,
};

impl Device {
    /// Tracks an image that you made. `last_use` is the queue and the access of the last work
    /// that you submitted on it, or `None` if its contents do not matter and no work is pending.
    /// `owner` is dropped, on any thread, when Kelson has done with the image, and before the
    /// device goes.
    ///
    /// It may share its memory with other resources that are used on the same queue. Clear it,
    /// overwrite it or [`discard`](crate::Encoder::discard) it when it takes the memory over: such
    /// a write waits for all that the queue did before, and changes the layout only then.
    ///
    /// # Errors
    /// If the description contradicts itself.
    ///
    /// # Safety
    /// `raw` is an optimally tiled image of this device, bound to memory, which matches `desc` and
    /// `last_use`. It lives until `owner` is dropped, and until then you use it only through
    /// Kelson or while it is [exported](Self::export). A volume that is drawn into is
    /// `2D_ARRAY_COMPATIBLE`.
    pub unsafe fn import_image(
        &self,
        name: &str,
        raw: vk::Image,
        desc: &ImageDesc,
        last_use: Option<(Queue, Access)>,
        owner: impl Send + Sync + 'static,
    ) -> Result<Image> {
        let backing = Backing::Imported { _owner: Box::new(owner) };
        let may_alias = |tracked: &mut Tracked| tracked.may_alias = true;
        let image =
            Image::new(self.context(), name, (desc, desc.check(name)?), raw, backing, may_alias);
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
        let buffer = Buffer::new(self, name, desc, raw, Some(Box::new(owner)), |_| ());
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

    pub(crate) fn access_on(
        &self,
        queue: Queue,
        part: &Part<'_>,
        access: Access,
    ) -> Result<Access> {
        part.check(access)?;
        let access = Access { layout: part.layout(access.layout), ..access };
        let access = access.of_shaders(self.context().enabled.shader_stages);
        access.on_queue(self.queue_info(queue).abilities).ok_or_else(|| {
            let remedy = "name a queue that has those stages";
            refusal!(
                Misuse,
                part.tracked(),
                ("the {queue} queue has no {:?} stage", access.stages()),
                remedy
            )
        })
    }
}
