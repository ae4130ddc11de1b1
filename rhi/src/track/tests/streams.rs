//! The exact submissions and barriers of the common cases.

use ash::vk::PipelineStageFlags2 as Stages;

use super::machine::{Event, Machine, Op};
use crate::{
    Access,
    track::{CommandAccess, Span},
};

const GRAPHICS: usize = 0;
const COMPUTE: usize = 1;
const UPLOAD: usize = 2;
const DOWNLOAD: usize = 3;
const SAMPLE: Access = Access::SAMPLED.in_stages(Stages::FRAGMENT_SHADER);

/// A discrete GPU with an image of four cells, which is resource 0, and a buffer, which is 1.
fn machine() -> Machine {
    let mut machine = Machine::new([0, 1, 2, 2]);
    machine.create(4, true, true);
    machine.create(64, false, true);
    machine
}

fn command(resource: usize, span: Span, access: Access) -> Op {
    Op::Command(vec![(resource, span, CommandAccess::of(access))])
}

/// Takes the submissions so far, one a line, with each barrier call in brackets.
fn stream(machine: &mut Machine) -> Vec<String> {
    let lines = machine.submissions.drain(..).map(|submission| {
        let mut words = vec![format!("queue {}:", submission.point.queue)];
        let waits = submission.waits.iter().enumerate().filter(|(_, value)| **value > 0);
        words.extend(waits.map(|(queue, value)| format!("wait {queue}@{value}")));
        words.extend(submission.events.iter().filter_map(|event| match event {
            Event::Barriers(barriers) => {
                let barriers =
                    barriers.iter().map(|b| format!("{:?} {:?}", b.dependency.reason, b.span));
                Some(format!("[{}]", Vec::from_iter(barriers).join(", ")))
            }
            Event::Command(uses) if !uses.is_empty() => Some("command".into()),
            _ => None,
        }));
        words.join(" ")
    });
    lines.collect()
}

#[test]
fn a_hand_over_carries_its_release_and_later_reads_need_nothing() {
    let mut machine = machine();
    machine.run(
        UPLOAD,
        &[command(0, 0..4, Access::TRANSFER_WRITE), Op::HandOver(0, 0..4, GRAPHICS, SAMPLE)],
    );
    machine.run(GRAPHICS, &[command(0, 0..4, SAMPLE)]);
    machine.run(GRAPHICS, &[command(0, 0..4, SAMPLE), command(0, 0..4, SAMPLE)]);
    let expected = [
        "queue 2: [LayoutChange 0..4] command [Release 0..4]",
        "queue 0: wait 2@1 [Acquire 0..4] command",
        "queue 0: command command",
    ];
    assert_eq!(stream(&mut machine), expected);
    assert_eq!(machine.settled_reads, 1);
}

#[test]
fn without_a_hand_over_the_planner_submits_the_release_of_just_the_used_part() {
    let mut machine = machine();
    machine.run(UPLOAD, &[command(0, 0..4, Access::TRANSFER_WRITE)]);
    machine.run(GRAPHICS, &[command(0, 1..3, SAMPLE)]);
    let expected = ["queue 2: [Release 1..3]", "queue 0: wait 2@2 [Acquire 1..3] command"];
    assert_eq!(stream(&mut machine)[1..], expected);
}

#[test]
fn a_release_is_acquired_whole_by_its_family_before_another_takes_a_part() {
    let mut machine = machine();
    machine.run(
        UPLOAD,
        &[command(0, 0..4, Access::TRANSFER_WRITE), Op::HandOver(0, 0..4, GRAPHICS, SAMPLE)],
    );
    machine.run(UPLOAD, &[command(0, 0..1, Access::TRANSFER_READ)]);
    let expected = [
        "queue 0: wait 2@1 [Acquire 0..4] [Release 0..1]",
        "queue 2: wait 0@1 [Acquire 0..1] command",
    ];
    assert_eq!(stream(&mut machine)[1..], expected);
}

#[test]
fn discarded_contents_and_queues_of_one_family_need_a_wait_and_no_transfer() {
    let mut machine = machine();
    machine.run(UPLOAD, &[command(1, 0..64, Access::TRANSFER_WRITE)]);
    machine.run(DOWNLOAD, &[command(1, 0..64, Access::TRANSFER_READ)]);
    machine.run(COMPUTE, &[Op::Discard(1, 0..64), command(1, 0..64, Access::TRANSFER_WRITE)]);
    let expected =
        ["queue 2: command", "queue 3: wait 2@1 command", "queue 1: wait 2@1 wait 3@1 command"];
    assert_eq!(stream(&mut machine), expected);
}

#[test]
fn a_write_waits_for_reads_that_took_the_fast_path() {
    let mut machine = machine();
    machine.run(GRAPHICS, &[command(1, 0..64, Access::TRANSFER_WRITE)]);
    for _ in 0..3 {
        machine.run(GRAPHICS, &[command(1, 0..64, Access::VERTEX)]);
    }
    machine.run(UPLOAD, &[Op::Discard(1, 0..64), command(1, 0..64, Access::TRANSFER_WRITE)]);
    assert_eq!(machine.settled_reads, 2);
    assert_eq!(stream(&mut machine)[4], "queue 2: wait 0@4 command");
}

#[test]
fn ranges_that_do_not_meet_need_no_barrier_and_neighbours_share_one() {
    let mut machine = machine();
    let (write, read) = (Access::TRANSFER_WRITE, Access::TRANSFER_READ);
    machine.run(
        GRAPHICS,
        &[command(1, 0..32, write), command(1, 32..64, write), command(1, 8..56, read)],
    );
    assert_eq!(stream(&mut machine), ["queue 0: command command [ReadAfterWrite 8..56] command"]);
}

#[test]
fn a_release_stands_when_the_submission_that_wanted_it_fails() {
    let mut machine = machine();
    machine.run(UPLOAD, &[command(0, 0..4, Access::TRANSFER_WRITE)]);
    machine.submit(GRAPHICS, vec![machine.record(GRAPHICS, &[command(0, 0..4, SAMPLE)])], true);
    machine.run(GRAPHICS, &[command(0, 0..4, SAMPLE)]);
    let expected = ["queue 2: [Release 0..4]", "queue 0: wait 2@2 [Acquire 0..4] command"];
    assert_eq!(stream(&mut machine)[1..], expected);
}

#[test]
fn a_state_that_was_split_merges_again() {
    let mut machine = machine();
    for cell in 0..4 {
        machine.run(GRAPHICS, &[command(0, cell..cell + 1, Access::TRANSFER_WRITE)]);
    }
    assert_eq!(machine.resources[0].states.iter().count(), 4);
    machine.run(GRAPHICS, &[command(0, 0..4, SAMPLE)]);
    assert!(machine.resources[0].states.uniform().is_some());
}

/// The replaced hand-over used to pass for a write, and so hid the real one from later readers.
#[test]
fn a_hand_over_that_is_replaced_leaves_no_trace() {
    let mut machine = machine();
    machine.run(GRAPHICS, &[command(1, 0..64, Access::TRANSFER_WRITE)]);
    let hand_over = |to| Op::HandOver(1, 0..64, to, Access::VERTEX);
    machine.run(GRAPHICS, &[hand_over(COMPUTE), hand_over(GRAPHICS)]);
    machine.run(GRAPHICS, &[command(1, 0..64, Access::INDEX)]);
    assert_eq!(stream(&mut machine)[2], "queue 0: [ReadAfterWrite 0..64] command");
}
