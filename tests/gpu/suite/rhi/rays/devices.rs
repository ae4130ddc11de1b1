//! Ray pipelines beside other devices of the process.

use std::{thread, time::Duration};

use kelson_tests::on_one_topology;

use super::*;

/// Checks that the one call of `function` that `work` makes waits while another device opens.
fn waits_for_an_opening(rig: &Rig, function: &str, work: impl FnOnce() + Send) -> Outcome {
    let layer = rig.layer();
    let before = layer.calls(function);
    let gate = layer.block_device_creations();
    let meanwhile = thread::scope(|scope| {
        let watcher = scope.spawn(move || {
            gate.wait_for_call();
            scope.spawn(work);
            thread::sleep(Duration::from_millis(200));
            let calls = layer.calls(function);
            drop(gate);
            calls
        });
        rig.device().map(|_| watcher.join().unwrap())
    })?;
    assert_eq!([meanwhile, layer.calls(function)], [before, before + 1], "{function}");
    Ok(())
}

/// NVIDIA's 580 driver can deadlock otherwise.
#[test]
fn a_pipeline_is_neither_made_nor_destroyed_while_another_device_opens() {
    on_one_topology(|rig| {
        Caster::test(rig, |caster| {
            let desc = cast_desc()?;
            let mut made = None;
            waits_for_an_opening(rig, "vkCreateRayTracingPipelinesKHR", || {
                made = Some(caster.device.create_ray_pipeline("late", &desc).unwrap());
            })?;
            waits_for_an_opening(rig, "vkDestroyPipeline", || drop(made))
        })
    });
}
