//! Ray pipelines beside other devices of the process.

use std::{
    sync::mpsc::{self, TryRecvError},
    thread,
};

use kelson_rhi::Queue::Graphics;
use kelson_tests::on_one_topology;

use super::*;

/// NVIDIA's 580 driver deadlocks here, unless Kelson keeps the two apart.
#[test]
fn pipelines_are_made_and_dropped_while_other_devices_open_and_close() {
    on_one_topology(|rig| {
        Caster::test(rig, |caster| {
            let blas = caster.floor_on(Graphics, "floor", 3)?;
            let tlas = &caster.row_on(Graphics, [&blas])?;
            thread::scope(|scope| {
                let (opening, ended) = mpsc::channel::<()>();
                let tracing = scope.spawn(move || -> Result<()> {
                    loop {
                        let fresh = Caster::new(&caster.device)?.expect("it has ray pipelines");
                        assert_eq!(fresh.depths_on(Graphics, tlas, 1)?, [3]);
                        if ended.try_recv() == Err(TryRecvError::Disconnected) {
                            return Ok(());
                        }
                    }
                });
                for _ in 0..16 {
                    rig.device()?;
                }
                drop(opening);
                Ok(tracing.join().unwrap()?)
            })
        })
    });
}
