//! Leaving Vulkan's render pass open, so that the next pass can go on in it.
//!
//! An engine's sky, transparent objects, debug lines and UI are often passes of their own that load
//! the same attachments. Within one render pass, draws reach the attachments in order with no
//! barrier, and a tiler need not store and load them in between. So a pass that stores all that it
//! has does not end its render pass at once. The next one continues it if it loads the same views and
//! needs no barrier but for those. Any other command ends it first.

use ash::vk::{self, AttachmentLoadOp as Load, AttachmentStoreOp as Store};
use smallvec::SmallVec;

use super::Recorder;
use crate::{Access, Scope, track::Barrier};

type Views = SmallVec<[(vk::ImageView, vk::ImageLayout, vk::ImageAspectFlags); 4]>;

/// The attachments of a pass, as far as they decide whether it can share a render pass.
#[derive(Default)]
pub(crate) struct Attachments {
    /// Each with its layout and the aspects that it stands for, in the order of the description.
    views: Views,
    /// One of them is cleared, overwritten or resolved.
    must_begin: bool,
    /// One of them is transient or resolved.
    must_end: bool,
}

/// A render pass whose last pass has ended.
#[derive(Default)]
pub(crate) struct OpenRendering {
    /// `None` if there is no such render pass. Otherwise the recorder has no current buffer.
    pub commands: Option<vk::CommandBuffer>,
    area: vk::Rect2D,
    layers: u32,
    views: Views,
}

impl Attachments {
    #[inline]
    pub(crate) fn add(
        &mut self,
        info: &vk::RenderingAttachmentInfo<'_>,
        aspects: vk::ImageAspectFlags,
    ) {
        let resolves = !info.resolve_mode.is_empty();
        self.views.push((info.image_view, info.image_layout, aspects));
        self.must_begin |= resolves || info.load_op != Load::LOAD;
        self.must_end |= resolves || info.store_op == Store::DONT_CARE;
    }
}

/// Whether draws inside a render pass are ordered like this by themselves.
fn is_implied(Barrier { dependency, transfer, .. }: &Barrier) -> bool {
    let drawing = Access::COLOR_ATTACHMENT.scope.union(Access::DEPTH_ATTACHMENT.scope);
    let is_drawing = |scope: Scope| scope.union(drawing) == drawing;
    transfer.is_none()
        && dependency.keeps_layout()
        && is_drawing(dependency.src)
        && is_drawing(dependency.dst)
}

impl Recorder {
    /// Whether the open render pass, if there is one, suits a pass that needs no barrier.
    #[inline]
    pub(crate) fn can_continue(&self, info: &vk::RenderingInfo<'_>, next: &Attachments) -> bool {
        let open = &self.rendering;
        open.commands.is_some()
            && !next.must_begin
            // Without attachments, nothing says that the numbers of samples agree.
            && !next.views.is_empty()
            // The barrier of a pending transition may look implied, and be for another image.
            && !self.recorded.tracker.has_declared()
            && (open.area, open.layers) == (info.render_area, info.layer_count)
            && open.views == next.views
    }

    /// Empties the batch if a render pass needs none of it, and says whether that was so.
    pub(crate) fn skip_implied_barriers(&mut self) -> bool {
        let are_implied = self.batch.iter().all(is_implied);
        if are_implied {
            self.batch.clear();
        }
        are_implied
    }

    /// Leaves the render pass that `commands` is in open, unless its attachments need it to end.
    #[inline]
    pub(crate) fn leave_rendering(
        &mut self,
        commands: vk::CommandBuffer,
        info: &vk::RenderingInfo<'_>,
        attachments: &Attachments,
    ) {
        self.current = None;
        let open = &mut self.rendering;
        open.commands = Some(commands);
        open.area = info.render_area;
        open.layers = info.layer_count;
        open.views.clear();
        open.views.extend_from_slice(&attachments.views);
        if attachments.must_end || self.has_ended_queries() {
            self.end_rendering();
        }
    }

    /// Ends the open render pass, if there is one, and makes its command buffer the current one.
    #[inline]
    pub(crate) fn end_rendering(&mut self) {
        if let Some(commands) = self.rendering.commands.take() {
            // SAFETY: a render pass is open in that buffer, with no query or label open in it.
            unsafe { self.context.raw.cmd_end_rendering(commands) };
            self.current = Some(commands);
        }
    }
}
