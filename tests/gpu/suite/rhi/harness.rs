//! The harness fails when it should.

use kelson_rhi::{Queue, vk};
use kelson_tests::on_one_topology;

use super::kit::*;

#[test]
#[should_panic(expected = "validation sent")]
fn a_hazard_fails_the_test() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let (buffer, mut cmd) = (device.buffer("buffer", 1)?, device.encoder(Queue::Graphics)?);
        cmd.fill_buffer(&buffer, 1)?;
        // SAFETY: the undeclared write is never submitted.
        let fill = |raw: &kelson_rhi::ash::Device, commands| unsafe {
            raw.cmd_fill_buffer(commands, buffer.raw(), 0, vk::WHOLE_SIZE, 2);
        };
        // SAFETY: as above.
        Ok(unsafe { cmd.raw(&[], fill) }?)
    });
}

#[test]
#[should_panic(expected = "UseWithoutOwnership")]
fn a_missing_transfer_fails_the_test() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let (from, to) = (device.buffer("from", 1)?, device.buffer("to", 1)?);
        device.run(Queue::Upload, |cmd| cmd.fill_buffer(&from, 1))?;
        device.drain()?;
        // SAFETY: the undeclared read gives undefined bytes, which nothing uses.
        let copy = |raw: &kelson_rhi::ash::Device, commands| unsafe {
            raw.cmd_copy_buffer(
                commands,
                from.raw(),
                to.raw(),
                &[vk::BufferCopy::default().size(4)],
            );
        };
        // SAFETY: as above, and both buffers outlive the work.
        device.run(Queue::Graphics, |cmd| unsafe { cmd.raw(&[], copy) })?;
        Ok(device.drain()?)
    });
}
