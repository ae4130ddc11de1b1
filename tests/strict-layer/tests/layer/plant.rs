//! Runs a command on graphics, on a resource that the compute family wrote, with and without the
//! transfer that it needs. The clean run transfers no more than the command touches, so each test
//! also shows that the layer follows exactly that part.

use std::ops::Range;

use ash::vk;
use kelson_strict_layer::FindingKind::UseWithoutOwnership;

use crate::rig::*;

impl Rig {
    /// A buffer of zeros that compute owns, but for the bytes that it has handed to graphics.
    pub(crate) fn foreign_buffer(&self, handed: Range<u64>) -> Buffer {
        let buffer = self.buffer();
        let queues = [self.compute(), self.graphics()];
        self.run(queues[0], |cmd| self.fill(cmd, buffer, 0));
        for queue in queues.into_iter().filter(|_| !handed.is_empty()) {
            self.run(queue, |cmd| self.move_bytes(cmd, buffer, handed.clone(), queues));
        }
        buffer
    }

    pub(crate) fn foreign_image(
        &self,
        info: &vk::ImageCreateInfo,
        handed: Option<vk::ImageSubresourceRange>,
    ) -> vk::Image {
        let image = self.image_from(info);
        let queues = [self.compute(), self.graphics()];
        self.run(queues[0], |cmd| self.discard(cmd, image, whole(info.format)));
        if let Some(range) = handed {
            for queue in queues {
                self.run(queue, |cmd| self.image_barrier(cmd, handover(image, range, queues)));
            }
        }
        image
    }

    /// The command needs these bytes, from the first to the last, and no others.
    #[track_caller]
    pub(crate) fn needs_bytes(
        &self,
        bytes: Range<u64>,
        command: impl Fn(vk::CommandBuffer, vk::Buffer),
    ) {
        for short in [bytes.start + 1..bytes.end, bytes.start..bytes.end - 1] {
            let buffer = self.foreign_buffer(short);
            self.run(self.graphics(), |cmd| command(cmd, buffer.raw));
            self.expect(&[UseWithoutOwnership]);
        }
        let buffer = self.foreign_buffer(bytes);
        self.run(self.graphics(), |cmd| command(cmd, buffer.raw));
        self.expect(&[]);
    }

    /// The command is content with these bytes, and not with none.
    #[track_caller]
    pub(crate) fn needs_some_bytes(
        &self,
        bytes: Range<u64>,
        command: impl Fn(vk::CommandBuffer, vk::Buffer),
    ) {
        for (handed, findings) in [(0..0, &[UseWithoutOwnership][..]), (bytes, &[])] {
            let buffer = self.foreign_buffer(handed);
            self.run(self.graphics(), |cmd| command(cmd, buffer.raw));
            self.expect(findings);
        }
    }

    /// The command takes these bytes without a transfer, and leaves their neighbours.
    #[track_caller]
    pub(crate) fn takes_bytes(
        &self,
        bytes: Range<u64>,
        command: impl Fn(vk::CommandBuffer, vk::Buffer),
    ) {
        let buffer = self.foreign_buffer(0..0);
        let sink = self.buffer();
        let read = |queue, bytes: Range<u64>| {
            let region =
                vk::BufferCopy::default().src_offset(bytes.start).size(bytes.end - bytes.start);
            self.run(queue, |cmd| unsafe {
                self.cmd_copy_buffer(cmd, buffer.raw, sink.raw, &[region])
            });
        };
        self.run(self.graphics(), |cmd| command(cmd, buffer.raw));
        read(self.graphics(), bytes.clone());
        read(self.compute(), bytes.start - 1..bytes.start);
        read(self.compute(), bytes.end..bytes.end + 1);
        self.expect(&[]);
        read(self.compute(), bytes);
        self.expect(&[UseWithoutOwnership]);
    }

    /// The command needs these subresources, to the last layer, and no others.
    #[track_caller]
    pub(crate) fn needs_image(
        &self,
        info: &vk::ImageCreateInfo,
        range: vk::ImageSubresourceRange,
        command: impl Fn(vk::CommandBuffer, vk::Image),
    ) {
        let short = (range.layer_count > 1).then(|| range.layer_count(range.layer_count - 1));
        for (handed, findings) in [(short, &[UseWithoutOwnership][..]), (Some(range), &[])] {
            let image = self.foreign_image(info, handed);
            self.run(self.graphics(), |cmd| command(cmd, image));
            self.expect(findings);
        }
    }

    /// The command takes these subresources without a transfer, and leaves layer 0.
    #[track_caller]
    pub(crate) fn takes_image(
        &self,
        info: &vk::ImageCreateInfo,
        range: vk::ImageSubresourceRange,
        command: impl Fn(vk::CommandBuffer, vk::Image),
    ) {
        let image = self.foreign_image(info, None);
        // A change of layout keeps the contents, and so needs them.
        let keep = |queue, range| {
            self.run(queue, |cmd| {
                let other = vk::ImageLayout::TRANSFER_SRC_OPTIMAL;
                self.image_barrier(cmd, transition(image, range).new_layout(other));
                self.image_barrier(cmd, transition(image, range).old_layout(other));
            });
        };
        self.run(self.graphics(), |cmd| command(cmd, image));
        keep(self.graphics(), range);
        keep(self.compute(), range.base_array_layer(0).layer_count(1));
        self.expect(&[]);
        keep(self.compute(), range);
        self.expect(&[UseWithoutOwnership]);
    }
}
