//! The commands that build, refit and trace. Each bottom level is a floor at some depth, and a trace
//! measures the depths of the floors in a top level.

use std::collections::HashMap;

use fastrand::Rng;
use kelson_rhi::{
    Blas, Buffer, Encoder, Geometry, Instance, Instances, Queue, Readback, Result, Tlas,
};

use crate::rhi::{
    kit::Kit,
    rays::{Caster, floor, in_row, row},
};

/// How many floors there are at a time, and how many instances each top level has.
const FLOORS: usize = 3;
const FLOOR_BYTES: u64 = 36;

/// Floors go by their ids.
#[derive(Clone, Debug)]
pub(super) enum RayStep {
    /// Gives the corners of a floor to a place in the buffer.
    Write {
        place: usize,
        depth: i32,
    },
    /// Refits or rebuilds a floor from a place in the buffer.
    Change {
        floor: u64,
        place: usize,
    },
    Build {
        tlas: usize,
        floors: [u64; FLOORS],
    },
    Trace {
        tlas: usize,
    },
}

#[derive(Clone, Default)]
pub(super) struct RayModel {
    places: [i32; FLOORS],
    depths: HashMap<u64, i32>,
    /// The floors of each top level, or `None` if one has changed since it was built.
    tlases: [Option<[u64; FLOORS]>; 2],
}

pub(super) struct Rays<'a> {
    caster: &'a Caster,
    corners: Buffer,
    /// One that was replaced here lives on only in the top levels and their lists.
    floors: Vec<Blas>,
    /// Each with its instances, and their floors.
    tlases: Vec<(Tlas, Instances, [u64; FLOORS])>,
    pub model: RayModel,
}

pub(super) fn computing_queue(rng: &mut Rng) -> Queue {
    [Queue::Graphics, Queue::Compute][rng.usize(..2)]
}

impl<'a> Rays<'a> {
    pub(super) fn new(caster: &'a Caster, rng: &mut Rng) -> Result<Self> {
        let corners = caster.input("corners", FLOORS as u64 * FLOOR_BYTES)?;
        let model = RayModel { places: [1; FLOORS], ..RayModel::default() };
        let queue = Queue::ALL[rng.usize(..4)];
        caster.device.run(queue, |cmd| cmd.write_buffer(&corners, &[floor(1); FLOORS]))?;
        let mut this = Self { caster, corners, floors: Vec::new(), tlases: Vec::new(), model };
        for _ in 0..FLOORS {
            let new = this.new_floor(rng)?;
            this.floors.push(new);
        }
        let ids = std::array::from_fn(|place| this.floors[place].id());
        for built in &mut this.model.tlases {
            let tlas = caster.row_on(computing_queue(rng), &this.floors)?;
            this.tlases.push((tlas, row(&this.floors)?, ids));
            *built = Some(ids);
        }
        Ok(this)
    }

    fn new_floor(&mut self, rng: &mut Rng) -> Result<Blas> {
        let depth = rng.i32(1..500);
        let blas = self.caster.floor_on(computing_queue(rng), "floor", depth)?;
        self.model.depths.insert(blas.id(), depth);
        Ok(blas)
    }

    /// Records a few commands. A queue that cannot compute only writes corners.
    pub(super) fn record(
        &mut self,
        cmd: &mut Encoder,
        computes: bool,
        rng: &mut Rng,
    ) -> Result<Vec<(RayStep, Option<Readback>)>> {
        let tlas = rng.usize(..2);
        let steps = match if computes { rng.u8(..8) } else { 0 } {
            0 => vec![self.write(cmd, rng)?],
            1 => vec![self.change(cmd, rng)?],
            2 => vec![self.change(cmd, rng)?, self.build(cmd, 0, rng)?, self.build(cmd, 1, rng)?],
            3 | 4 => vec![self.build(cmd, tlas, rng)?],
            _ => return Ok(vec![self.trace(cmd, tlas, rng)?]),
        };
        Ok(steps.into_iter().map(|step| (step, None)).collect())
    }

    fn write(&self, cmd: &mut Encoder, rng: &mut Rng) -> Result<RayStep> {
        let place = rng.usize(..FLOORS);
        let depth = rng.i32(1..500);
        let start = place as u64 * FLOOR_BYTES;
        cmd.write_buffer(self.corners.slice(start..start + FLOOR_BYTES), &floor(depth))?;
        Ok(RayStep::Write { place, depth })
    }

    pub(super) fn change(&self, cmd: &mut Encoder, rng: &mut Rng) -> Result<RayStep> {
        let blas = &self.floors[rng.usize(..FLOORS)];
        let place = rng.usize(..FLOORS);
        let start = place as u64 * FLOOR_BYTES;
        let geometry = [Geometry::triangles(self.corners.slice(start..start + FLOOR_BYTES), 12)];
        if rng.bool() {
            // SAFETY: it has no indices, and its triangle stays active.
            unsafe { cmd.refit_blases(&[(blas, &geometry)]) }?;
        } else {
            cmd.rebuild_blases(&[(blas, &geometry)])?;
        }
        Ok(RayStep::Change { floor: blas.id(), place })
    }

    /// Changes one instance, perhaps to a new floor, and builds or refits.
    pub(super) fn build(
        &mut self,
        cmd: &mut Encoder,
        tlas: usize,
        rng: &mut Rng,
    ) -> Result<RayStep> {
        let which = rng.usize(..FLOORS);
        if rng.u8(..3) == 0 {
            self.floors[which] = self.new_floor(rng)?;
        }
        let (structure, instances, floors) = &mut self.tlases[tlas];
        let place = rng.usize(..FLOORS);
        instances.set(place, Instance::new(&self.floors[which]).transform(in_row(place)))?;
        floors[place] = self.floors[which].id();
        if rng.bool() {
            cmd.refit_tlas(structure, instances)
        } else {
            cmd.build_tlas(structure, instances)
        }?;
        Ok(RayStep::Build { tlas, floors: *floors })
    }

    pub(super) fn trace(
        &self,
        cmd: &mut Encoder,
        tlas: usize,
        rng: &mut Rng,
    ) -> Result<(RayStep, Option<Readback>)> {
        let read = self.caster.probe(cmd, &self.tlases[tlas].0, FLOORS as u32, rng.bool())?;
        Ok((RayStep::Trace { tlas }, Some(read)))
    }
}

/// A trace of a top level whose floor has changed since, which Kelson refuses.
pub(super) struct Stale(pub usize);

impl RayModel {
    /// Takes a step, and returns the depths that it reads back.
    pub(super) fn apply(&mut self, step: &RayStep) -> Result<Option<Vec<i32>>, Stale> {
        match *step {
            RayStep::Write { place, depth } => self.places[place] = depth,
            RayStep::Change { floor, place } => {
                self.depths.insert(floor, self.places[place]);
                self.tlases
                    .iter_mut()
                    .for_each(|it| _ = it.take_if(|floors| floors.contains(&floor)));
            }
            RayStep::Build { tlas, floors } => self.tlases[tlas] = Some(floors),
            RayStep::Trace { tlas } => {
                let floors = self.tlases[tlas].ok_or(Stale(tlas))?;
                return Ok(Some(floors.iter().map(|floor| self.depths[floor]).collect()));
            }
        }
        Ok(None)
    }
}
