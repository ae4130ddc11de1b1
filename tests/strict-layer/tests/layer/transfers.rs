//! Releases and acquires: that they match, and that something orders them.

use ash::vk;
use kelson_strict_layer::FindingKind::{
    MismatchedTransfer, UnorderedTransfer, UseWithoutOwnership,
};

use crate::rig::*;

/// A buffer on its way from the transfer family to graphics.
struct Move<'a> {
    rig: &'a Rig,
    buffer: Buffer,
    queues: [Queue; 2],
}

impl<'a> Move<'a> {
    fn new(rig: &'a Rig) -> Self {
        Self { rig, buffer: rig.buffer(), queues: [rig.transfer(), rig.graphics()] }
    }

    fn release(&self, cmd: vk::CommandBuffer) {
        self.rig.fill(cmd, self.buffer, 7);
        self.acquire(cmd);
    }

    fn acquire(&self, cmd: vk::CommandBuffer) {
        self.rig.move_bytes(cmd, self.buffer, 0..BUFFER_SIZE, self.queues);
    }

    fn submit_release(&self) -> Point {
        self.rig.submit(self.queues[0], &[], |cmd| self.release(cmd))
    }

    fn submit_acquire(&self, waits: &[Point]) -> Point {
        self.rig.submit(self.queues[1], waits, |cmd| self.acquire(cmd))
    }
}

#[test]
fn ownership_transfers_need_a_semaphore() {
    let rig = Rig::new(three_families());
    for (ordered, findings) in [(true, &[][..]), (false, &[UnorderedTransfer])] {
        let moved = Move::new(&rig);
        let released = moved.submit_release();
        moved.submit_acquire(&[released][..usize::from(ordered)]);
        rig.expect(findings);
    }
    rig.close();
}

#[test]
fn ownership_transfers_are_not_ordered_by_a_signal_before_the_release() {
    let rig = Rig::new(three_families());
    for (value, findings) in [(2, &[][..]), (1, &[UnorderedTransfer])] {
        let moved = Move::new(&rig);
        let timeline = rig.timeline();
        let queue = moved.queues[0];
        rig.try_submit(queue, &[], rig.record(queue, |_| ()), (timeline, 1)).unwrap();
        rig.try_submit(queue, &[], rig.record(queue, |cmd| moved.release(cmd)), (timeline, 2))
            .unwrap();
        moved.submit_acquire(&[(timeline, value)]);
        rig.expect(findings);
    }
    rig.close();
}

#[test]
fn ownership_transfers_may_be_ordered_through_other_work() {
    let rig = Rig::new(three_families().require_semaphores(true));
    let moved = Move::new(&rig);
    moved.submit_release();
    let later = rig.submit(moved.queues[0], &[], |_| ());
    let relayed = rig.submit(rig.compute(), &[later], |_| ());
    rig.submit(moved.queues[1], &[relayed], |_| ());
    moved.submit_acquire(&[]);
    assert_eq!(rig.layer.transfers().buffers, 1);
    rig.finish();
}

#[test]
fn ownership_transfers_may_be_ordered_by_a_binary_semaphore_in_the_first_form() {
    let rig = Rig::new(three_families());
    for (ordered, findings) in [(true, &[][..]), (false, &[UnorderedTransfer])] {
        let image = rig.image_from(&image_info(RGBA));
        let semaphores = [rig.binary()];
        let queues = [rig.transfer(), rig.graphics()];
        let all = vk::PipelineStageFlags::ALL_COMMANDS;
        let barrier = vk::ImageMemoryBarrier::default()
            .image(image)
            .subresource_range(whole(RGBA))
            .new_layout(GENERAL)
            .src_queue_family_index(queues[0].family)
            .dst_queue_family_index(queues[1].family);
        let [release, acquire] = queues.map(|queue| {
            [rig.record(queue, |cmd| unsafe {
                rig.cmd_pipeline_barrier(cmd, all, all, Default::default(), &[], &[], &[barrier])
            })]
        });
        let stages = [all];
        let waits = &semaphores[..usize::from(ordered)];
        let first =
            vk::SubmitInfo::default().command_buffers(&release).signal_semaphores(&semaphores);
        let second = vk::SubmitInfo::default()
            .command_buffers(&acquire)
            .wait_dst_stage_mask(&stages)
            .wait_semaphores(waits);
        for (queue, info) in queues.into_iter().zip([first, second]) {
            unsafe { rig.queue_submit(queue.raw, &[info], vk::Fence::null()) }.unwrap();
        }
        rig.expect(findings);
    }
    assert_eq!(rig.layer.transfers().images, 2);
    rig.close();
}

#[test]
fn ownership_transfers_may_be_ordered_by_the_host_unless_semaphores_are_required() {
    fn fenced(rig: &Rig) -> vk::Fence {
        let fence = rig.fence();
        unsafe { rig.queue_submit(rig.transfer().raw, &[], fence) }.unwrap();
        fence
    }
    let waits: [fn(&Rig, Point); 6] = [
        |rig, point| rig.wait(point, u64::MAX).unwrap(),
        |rig, point| while unsafe { rig.get_semaphore_counter_value(point.0) }.unwrap() == 0 {},
        |rig, _| unsafe { rig.wait_for_fences(&[fenced(rig)], true, u64::MAX) }.unwrap(),
        |rig, _| {
            let fence = fenced(rig);
            while !unsafe { rig.get_fence_status(fence) }.unwrap() {}
        },
        |rig, _| unsafe { rig.queue_wait_idle(rig.transfer().raw) }.unwrap(),
        |rig, _| unsafe { rig.device_wait_idle() }.unwrap(),
    ];
    for (required, findings) in [(false, &[][..]), (true, &[UnorderedTransfer])] {
        let rig = Rig::new(three_families().require_semaphores(required));
        for wait in waits {
            let moved = Move::new(&rig);
            wait(&rig, moved.submit_release());
            moved.submit_acquire(&[]);
            rig.expect(findings);
        }
        rig.finish();
    }
}

#[test]
fn ownership_is_checked_in_the_order_of_the_semaphores() {
    let rig = Rig::new(three_families());
    let moved = Move::new(&rig);
    let acquired = (rig.timeline(), 1);
    let result = rig.buffer();
    let graphics = moved.queues[1];
    let sibling = rig.queue(moved.queues[1].family, 1);
    let released = moved.submit_release();
    let done = rig.submit(sibling, &[acquired], |cmd| rig.copy(cmd, moved.buffer, result));
    assert_eq!(rig.layer.held_batches(), 1);
    let acquire = rig.record(graphics, |cmd| moved.acquire(cmd));
    rig.try_submit(graphics, &[released], acquire, acquired).unwrap();
    rig.wait(done, 60 * SECOND).unwrap();
    assert_eq!((result.get(0), rig.layer.transfers().completed()), (7, 1));
    rig.finish();
}

#[test]
fn ownership_acquired_on_one_queue_needs_a_semaphore_to_reach_another_of_the_family() {
    let rig = Rig::new(three_families());
    for (ordered, findings) in [(true, &[][..]), (false, &[UnorderedTransfer])] {
        let moved = Move::new(&rig);
        let acquired = moved.submit_acquire(&[moved.submit_release()]);
        let sibling = rig.queue(moved.queues[1].family, 1);
        let sink = rig.buffer();
        rig.submit(sibling, &[acquired][..usize::from(ordered)], |cmd| {
            rig.copy(cmd, moved.buffer, sink)
        });
        rig.expect(findings);
    }
    rig.finish();
}

#[test]
fn ownership_is_nobodys_between_release_and_acquire() {
    let rig = Rig::new(three_families());
    let moved = Move::new(&rig);
    let sink = rig.buffer();
    rig.name(moved.buffer.raw, "vertices");
    let released = moved.submit_release();
    for queue in moved.queues {
        rig.submit(queue, &[released], |cmd| rig.copy(cmd, moved.buffer, sink));
        let text = rig.layer.findings()[0].to_string();
        assert!(text.contains("BUFFER \"vertices\": vkCmdCopyBuffer"), "{text}");
        assert!(text.contains("bytes 0..4096") && text.contains("has not acquired"), "{text}");
        rig.expect(&[UseWithoutOwnership]);
    }
    moved.submit_acquire(&[released]);
    rig.run(moved.queues[1], |cmd| rig.copy(cmd, moved.buffer, sink));
    rig.finish();
}

#[test]
fn ownership_cannot_be_released_by_a_family_that_lacks_it() {
    let rig = Rig::new(three_families());
    let queues = [rig.graphics(), rig.transfer()];
    for (handed, findings) in [(0..64, &[][..]), (0..0, &[UseWithoutOwnership])] {
        let buffer = rig.foreign_buffer(handed);
        rig.run(queues[0], |cmd| rig.move_bytes(cmd, buffer, 0..64, queues));
        rig.expect(findings);
    }
    rig.finish();
}

#[test]
fn ownership_transfers_must_match() {
    type Barrier = vk::ImageMemoryBarrier2<'static>;
    let rig = Rig::new(three_families());
    let queues = [rig.compute(), rig.graphics()];
    let third = rig.transfer();
    let range = at(1, 1).level_count(2).layer_count(2);
    let remaining =
        range.level_count(vk::REMAINING_MIP_LEVELS).layer_count(vk::REMAINING_ARRAY_LAYERS);
    let other = vk::ImageLayout::TRANSFER_SRC_OPTIMAL;
    let attempt = |queue: Queue, change: &dyn Fn(Barrier) -> Barrier| {
        let release = handover(rig.foreign_image(&image_info(RGBA), None), range, queues);
        rig.run(queues[0], |cmd| rig.image_barrier(cmd, release));
        rig.run(queue, |cmd| rig.image_barrier(cmd, change(release)));
    };
    attempt(queues[1], &|same| same);
    attempt(queues[1], &|same| same.subresource_range(remaining));
    rig.expect(&[]);
    let mistakes: [(Queue, &dyn Fn(Barrier) -> Barrier); 8] = [
        (queues[1], &|one| one.subresource_range(range.level_count(1))),
        (queues[1], &|one| one.subresource_range(whole(RGBA))),
        (queues[1], &|one| one.subresource_range(at(0, 0))),
        (queues[1], &|one| one.new_layout(other)),
        (queues[1], &|one| one.old_layout(vk::ImageLayout::UNDEFINED)),
        (queues[1], &|one| one.src_queue_family_index(third.family)),
        (third, &|one| one.dst_queue_family_index(third.family)),
        (third, &|one| one),
    ];
    for (queue, mistake) in mistakes {
        attempt(queue, mistake);
        rig.expect(&[MismatchedTransfer]);
    }

    let moved = Move::new(&rig);
    let released = moved.submit_release();
    rig.submit(queues[1], &[released], |cmd| {
        rig.move_bytes(cmd, moved.buffer, 0..64, moved.queues)
    });
    rig.expect(&[MismatchedTransfer]);
    let twice = Move::new(&rig);
    twice.submit_acquire(&[twice.submit_acquire(&[twice.submit_release()])]);
    rig.expect(&[MismatchedTransfer]);
    rig.close();
}

#[test]
fn ownership_follows_barriers_through_their_alias_and_events() {
    let rig = Rig::new(three_families());
    let aliases = ash::khr::synchronization2::Device::new(&rig.instance, &rig);
    for by_event in [false, true] {
        rig.needs_image(&image_info(RGBA), at(1, 1), |cmd, image| unsafe {
            let barriers =
                [transition(image, at(1, 1)).new_layout(vk::ImageLayout::TRANSFER_SRC_OPTIMAL)];
            let info = vk::DependencyInfo::default().image_memory_barriers(&barriers);
            if by_event {
                let event = rig
                    .own(rig.create_event(&Default::default(), None), ash::Device::destroy_event);
                rig.cmd_set_event2(cmd, event, &info);
                rig.cmd_wait_events2(cmd, &[event], &[info]);
            } else {
                aliases.cmd_pipeline_barrier2(cmd, &info);
            }
        });
    }
    rig.needs_image(&image_info(RGBA), at(1, 1), |cmd, image| unsafe {
        let event =
            rig.own(rig.create_event(&Default::default(), None), ash::Device::destroy_event);
        let all = vk::PipelineStageFlags::ALL_COMMANDS;
        let barrier = vk::ImageMemoryBarrier::default()
            .image(image)
            .subresource_range(at(1, 1))
            .old_layout(GENERAL)
            .new_layout(vk::ImageLayout::TRANSFER_SRC_OPTIMAL);
        rig.cmd_set_event(cmd, event, all);
        rig.cmd_wait_events(cmd, &[event], all, all, &[], &[], &[barrier]);
    });
    rig.finish();
}

#[test]
fn ownership_does_not_apply_to_concurrent_resources_or_to_what_only_the_host_wrote() {
    let rig = Rig::new(three_families());
    let queues = [rig.compute(), rig.graphics()];
    let families = queues.map(|queue| queue.family);
    let sink = rig.buffer();
    let shared = rig.buffer_shared_by(&families);
    let staging = rig.buffer();
    let info =
        image_info(RGBA).sharing_mode(vk::SharingMode::CONCURRENT).queue_family_indices(&families);
    let image = rig.image_from(&info);
    rig.run(queues[0], |cmd| {
        rig.copy(cmd, staging, shared);
        rig.discard(cmd, image, whole(RGBA));
    });
    rig.run(queues[1], |cmd| {
        rig.copy(cmd, staging, sink);
        rig.copy(cmd, shared, sink);
        rig.image_barrier(
            cmd,
            transition(image, at(0, 0)).new_layout(vk::ImageLayout::TRANSFER_SRC_OPTIMAL),
        );
    });
    rig.finish();
}
