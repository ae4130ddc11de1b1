//! Hazards between an access through a table and another, across queues and on one.

use ash::vk::{self, AccessFlags2 as Mask, ImageLayout as Layout, PipelineStageFlags2 as Stages};
use kelson_strict_layer::FindingKind::{self, Hazard};

use crate::rig::*;
use crate::table::*;

type Side = (Stages, Mask);
/// The source and destination of each memory barrier.
type Call<'a> = &'a [(Side, Side)];
type Commands<'a> = &'a dyn Fn(vk::CommandBuffer);

pub(crate) const FILL: Side = (Stages::CLEAR, Mask::TRANSFER_WRITE);
const COPY: Side = (Stages::COPY, Mask::TRANSFER_READ);
const READ: Side = (Stages::COMPUTE_SHADER, Mask::SHADER_STORAGE_READ);
const WRITE: Side = (Stages::COMPUTE_SHADER, Mask::SHADER_STORAGE_WRITE);
const SAMPLE: Side = (Stages::COMPUTE_SHADER, Mask::SHADER_SAMPLED_READ);
const DRAW: Side = (Stages::COLOR_ATTACHMENT_OUTPUT, Mask::COLOR_ATTACHMENT_WRITE);
const NOTHING: Side = (Stages::NONE, Mask::NONE);

fn only(stages: Stages) -> Side {
    (stages, Mask::NONE)
}

pub(crate) fn unless(correct: bool) -> &'static [FindingKind] {
    if correct { &[] } else { &[Hazard] }
}

pub(crate) fn barriers(rig: &Rig, cmd: vk::CommandBuffer, call: Call) {
    let barriers = Vec::from_iter(call.iter().map(|(src, dst)| {
        vk::MemoryBarrier2::default()
            .src_stage_mask(src.0)
            .src_access_mask(src.1)
            .dst_stage_mask(dst.0)
            .dst_access_mask(dst.1)
    }));
    let info = vk::DependencyInfo::default().memory_barriers(&barriers);
    unsafe { rig.cmd_pipeline_barrier2(cmd, &info) }
}

fn between(barrier: vk::ImageMemoryBarrier2, src: Side, dst: Side) -> vk::ImageMemoryBarrier2 {
    barrier
        .src_stage_mask(src.0)
        .src_access_mask(src.1)
        .dst_stage_mask(dst.0)
        .dst_access_mask(dst.1)
}

/// A buffer that graphics and compute share, as element 1 of `INPUTS` and of `OUTPUTS`.
pub(crate) fn shared_buffer(rig: &Rig, table: &Table) -> Buffer {
    let buffer = rig.buffer_shared_by(&[rig.graphics().family, rig.compute().family]);
    table.put_buffer((INPUTS, 1), buffer.raw);
    table.put_buffer((OUTPUTS, 1), buffer.raw);
    buffer
}

#[test]
fn conflicting_accesses_need_a_semaphore_or_a_barrier_between_them() {
    for follows in [true, false] {
        let rig = Rig::for_tables(if follows { following_tables() } else { three_families() });
        let table = Table::new(&rig);
        let buffer = shared_buffer(&rig, &table);
        let sink = rig.buffer();
        let read = (READ, &(|cmd| table.uses(cmd, INPUTS)) as Commands);
        let write = (WRITE, &(|cmd| table.uses(cmd, OUTPUTS)) as Commands);
        let fill = (FILL, &(|cmd| rig.fill(cmd, buffer, 0)) as Commands);
        let copy = (COPY, &(|cmd| rig.copy(cmd, buffer, sink)) as Commands);
        let beside = |cmd| unsafe { rig.cmd_fill_buffer(cmd, buffer.raw, 0, 256, 0) };
        let beside = (FILL, &beside as Commands);
        for (one, other, conflict) in [
            (read, fill, true),
            (read, write, true),
            (write, fill, true),
            (write, copy, true),
            (write, write, true),
            (read, read, false),
            (read, copy, false),
            (write, beside, false),
        ] {
            for ((src, first), (dst, second)) in [(one, other), (other, one)] {
                for ordered in [true, false] {
                    let findings = unless(ordered || !conflict || !follows);
                    let done = rig.submit(rig.compute(), &[], first);
                    rig.submit(rig.graphics(), &[done][..ordered.into()], second);
                    unsafe { rig.device_wait_idle() }.unwrap();
                    rig.expect(findings);

                    rig.submit(rig.graphics(), &[], first);
                    rig.run(rig.graphics(), |cmd| {
                        barriers(&rig, cmd, &[(src, dst)][..ordered.into()]);
                        second(cmd);
                    });
                    rig.expect(findings);
                }
            }
        }
        rig.finish();
    }
}

#[test]
fn a_barrier_must_cover_both_accesses_alone_or_in_a_chain() {
    let rig = Rig::for_tables(following_tables());
    let table = Table::new(&rig);
    let buffer = shared_buffer(&rig, &table);
    let vertex = only(Stages::VERTEX_SHADER);
    let fragment = only(Stages::FRAGMENT_SHADER);
    let cases: [(&[Call], bool); 11] = [
        (&[&[((ALL, Mask::MEMORY_WRITE), (ALL, Mask::MEMORY_READ))]], true),
        (&[&[((Stages::ALL_TRANSFER, FILL.1), (READ.0, Mask::SHADER_READ))]], true),
        (&[&[(only(FILL.0), READ)]], false),
        (&[&[(WRITE, READ)]], false),
        (&[&[(FILL, SAMPLE)]], false),
        (&[&[(FILL, (Stages::FRAGMENT_SHADER, READ.1))]], false),
        (&[&[(FILL, vertex)], &[(vertex, READ)]], true),
        (&[&[(FILL, vertex)], &[(fragment, READ)]], true),
        (&[&[(FILL, fragment)], &[(vertex, READ)]], false),
        (&[&[(vertex, READ)], &[(FILL, vertex)]], false),
        (&[&[(FILL, vertex), (vertex, READ)]], false),
    ];
    for (calls, correct) in cases {
        rig.run(rig.graphics(), |cmd| {
            rig.fill(cmd, buffer, 0);
            calls.iter().for_each(|call| barriers(&rig, cmd, call));
            table.uses(cmd, INPUTS);
        });
        rig.expect(unless(correct));
    }
    let queues = [rig.graphics(); 2];
    for (halves, correct) in [([0..264, 264..272], true), ([0..260, 264..512], false)] {
        rig.run(rig.graphics(), |cmd| {
            rig.fill(cmd, buffer, 0);
            halves.into_iter().for_each(|bytes| rig.move_bytes(cmd, buffer, bytes, queues));
            table.uses(cmd, INPUTS);
        });
        rig.expect(unless(correct));
    }
    rig.finish();
}

#[test]
fn a_semaphore_orders_one_queue_by_way_of_another() {
    let rig = Rig::for_tables(following_tables());
    let table = Table::new(&rig);
    for correct in [true, false] {
        let buffer = shared_buffer(&rig, &table);
        let read = rig.submit(rig.graphics(), &[], |cmd| table.uses(cmd, INPUTS));
        let other = rig.submit(rig.compute(), &[read][..correct.into()], |_| ());
        rig.submit(rig.graphics(), &[other], |_| ());
        rig.run(rig.graphics(), |cmd| rig.fill(cmd, buffer, 0));
        rig.expect(unless(correct));
    }
    rig.finish();
}

#[test]
fn a_layout_change_and_a_release_are_writes() {
    let rig = Rig::for_tables(following_tables());
    let table = Table::new(&rig);
    let sampled = Layout::SHADER_READ_ONLY_OPTIMAL;
    for correct in [true, false] {
        let side = if correct { SAMPLE } else { COPY };
        let image = rig.ready_image(&image_info(RGBA));
        let whole = transition(image, at(0, 0));
        table.put_texture(image, at(0, 0), sampled);
        rig.run(rig.graphics(), |cmd| {
            rig.image_barrier(cmd, between(whole.new_layout(sampled), NOTHING, side));
            table.uses(cmd, TEXTURES);
        });
        rig.expect(unless(correct));

        rig.run(rig.graphics(), |cmd| {
            table.uses(cmd, TEXTURES);
            rig.image_barrier(cmd, between(whole.old_layout(sampled), only(side.0), COPY));
        });
        rig.expect(unless(correct));

        table.put_texture(image, at(0, 0), GENERAL);
        let read =
            rig.submit(rig.queue(rig.graphics().family, 1), &[], |cmd| table.uses(cmd, TEXTURES));
        rig.submit(rig.graphics(), &[read][..correct.into()], |cmd| {
            rig.image_barrier(cmd, handover(image, at(0, 0), [rig.graphics(), rig.compute()]));
        });
        unsafe { rig.device_wait_idle() }.unwrap();
        rig.expect(unless(correct));
    }
    rig.finish();
}

#[test]
fn an_attachment_is_written() {
    let rig = Rig::for_tables(following_tables());
    let table = Table::new(&rig);
    let image = rig.ready_image(&image_info(RGBA));
    table.put_texture(image, at(0, 0), GENERAL);
    let colors = [vk::RenderingAttachmentInfo::default()
        .image_view(rig.view(image, RGBA, at(0, 0)))
        .image_layout(GENERAL)];
    let info = vk::RenderingInfo::default()
        .render_area(vk::Extent2D { width: SIDE, height: SIDE }.into())
        .layer_count(1)
        .color_attachments(&colors);
    for (src, correct) in [(DRAW, true), (FILL, false)] {
        rig.run(rig.graphics(), |cmd| unsafe {
            rig.cmd_begin_rendering(cmd, &info);
            rig.cmd_end_rendering(cmd);
            barriers(&rig, cmd, &[(src, SAMPLE)]);
            table.uses(cmd, TEXTURES);
        });
        rig.expect(unless(correct));
    }
    rig.finish();
}
