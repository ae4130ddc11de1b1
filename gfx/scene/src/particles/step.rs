//! A step of each emitter: count the survivors, find their places, then move them and emit.

use std::collections::hash_map::{Entry, HashMap};
use std::sync::Arc;
use std::time::Duration;

use bytemuck::{Pod, Zeroable};
use glam::{Mat4, Vec3};
use kelson_gfx_core::Gpu;
use kelson_gfx_core::pipelines::LivePipeline;
use kelson_rhi::{Binding, Encoder, Pipeline, Result};

use super::Emitter;
use super::births::AliveBound;
use super::pool::{GROUP, ParticleBuffers, ROW, Region, SHARED};
use crate::shaders::{
    SCENE_PARTICLE_COUNT_COMP, SCENE_PARTICLE_MOVE_COMP, SCENE_PARTICLE_SCAN_COMP,
};
use crate::{Step, finite, within};

/// The push constants of `scene/particles.glsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Constants {
    origin: Vec3,
    elapsed: f32,
    last_origin: Vec3,
    radius: f32,
    velocity: Vec3,
    spread: f32,
    force: Vec3,
    drag: f32,
    lifetimes: [f32; 2],
    first_age: f32,
    interval: f32,
    old_limit: u32,
    burst: u32,
    births: u32,
    serial: u32,
    capacity: u32,
    seed: u32,
    turbulence: f32,
    old_first: u32,
    new_first: u32,
}

pub(super) struct Kernels([LivePipeline; 3]);

impl Kernels {
    pub(super) fn new(gpu: &Gpu) -> Self {
        let kernels = [
            ("particle count", SCENE_PARTICLE_COUNT_COMP),
            ("particle scan", SCENE_PARTICLE_SCAN_COMP),
            ("particle move", SCENE_PARTICLE_MOVE_COMP),
        ];
        Self(kernels.map(|(name, shader)| gpu.compute_pipeline(name, shader, |desc| desc)))
    }

    pub(super) fn poll(&self, step: &mut Step<'_>) -> Option<[Pipeline; 3]> {
        let [count, scan, advance] =
            self.0.each_ref().map(|kernel| step.poll(&kernel.handle())?.ok().cloned());
        Some([count?, scan?, advance?])
    }
}

/// The particles of one emitter.
#[derive(Default)]
pub(super) struct System {
    seed: u32,
    /// The births so far, which each get their own random numbers.
    serial: u32,
    origin: Option<Vec3>,
    alive_bound: AliveBound,
    /// What the last step wrote.
    current: Option<Region>,
}

impl System {
    pub(super) fn new(seed: u32) -> Self {
        Self { seed, ..Self::default() }
    }

    pub(super) fn region(&self) -> Option<&Region> {
        self.current.as_ref()
    }

    pub(super) fn origin(&self) -> Vec3 {
        self.origin.unwrap_or_default()
    }

    /// Counts the births of a step, unless there is nothing to record.
    pub(super) fn plan(
        &mut self,
        emitter: &mut Emitter,
        place: Mat4,
        elapsed: Duration,
        most: u32,
    ) -> Option<Plan<'_>> {
        if elapsed.is_zero() && emitter.burst == 0 {
            return None;
        }
        let amount = |value| within(value, 0.0, 1e9);
        let lifetimes = emitter.lifetime.map(amount);
        let old_limit = self.alive_bound.limit();
        let wanted = (amount(emitter.rate), std::mem::take(&mut emitter.burst));
        let births = self.alive_bound.step(elapsed, wanted, lifetimes[0].max(lifetimes[1]), most);
        let serial = self.serial;
        self.serial = serial.wrapping_add(births.total);
        let origin = finite(place.w_axis.truncate());
        let drag = amount(emitter.drag);
        let constants = Constants {
            origin,
            elapsed: elapsed.as_secs_f32(),
            last_origin: self.origin.replace(origin).unwrap_or(origin),
            radius: amount(emitter.radius),
            velocity: finite(place.transform_vector3(emitter.velocity)),
            spread: amount(emitter.spread),
            force: finite(emitter.acceleration + emitter.wind * drag),
            drag,
            lifetimes,
            first_age: births.first_age,
            interval: births.interval,
            old_limit,
            burst: births.burst,
            births: births.total,
            serial,
            capacity: self.alive_bound.limit().next_multiple_of(GROUP),
            seed: self.seed,
            turbulence: amount(emitter.turbulence),
            old_first: self.current.as_ref().map_or(0, |it| it.first),
            new_first: 0,
        };
        if constants.capacity == 0 {
            self.current = None;
            return None;
        }
        Some(Plan { region: &mut self.current, constants })
    }
}

/// One emitter's step, before it has a place in a pool.
pub(super) struct Plan<'a> {
    region: &'a mut Option<Region>,
    constants: Constants,
}

/// Records the steps, into `spares` where those fit. Returns the pools that they have left.
pub(super) fn record(
    encoder: &mut Encoder,
    kernels: &[Pipeline; 3],
    mut plans: Vec<Plan<'_>>,
    mut spares: Vec<ParticleBuffers>,
) -> Result<Vec<ParticleBuffers>> {
    let device = encoder.device().clone();
    // An emitter's first step reads nothing from its old pool, but must bind one.
    let is_any_new = plans.iter().any(|plan| plan.region.is_none());
    let empty = is_any_new.then(|| ParticleBuffers::new(&device, 0).map(Arc::new)).transpose()?;
    let mut left = Vec::new();
    let mut taken = 0;
    let share = |last: &Plan<'_>, next: &Plan<'_>| {
        taken += last.constants.capacity;
        let fits = taken + next.constants.capacity <= SHARED;
        taken = if fits { taken } else { 0 };
        fits
    };
    for together in plans.chunk_by_mut(share) {
        let total = together.iter().map(|plan| plan.constants.capacity).sum();
        let new = Arc::new(
            match spares.iter().position(|pool| (total..=total * 8).contains(&pool.capacity)) {
                Some(index) => spares.swap_remove(index),
                None => ParticleBuffers::new(&device, total)?,
            },
        );
        let mut sets = HashMap::new();
        let mut first = 0;
        for Plan { region, constants } in together {
            let next = Region { pool: new.clone(), first, len: constants.capacity };
            let old = region.replace(next).map(|it| it.pool);
            let from = old.as_ref().or(empty.as_ref()).expect("it is made if an emitter is new");
            let sets = match sets.entry(from.headers.id()) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(entry) => {
                    let counting = [&from.headers, &from.clocks, &from.groups, &new.headers];
                    let all = counting.into_iter().chain([&from.motion, &new.clocks, &new.motion]);
                    let bindings = Vec::from_iter(all.map(Binding::buffer));
                    let create = |kernel| device.create_binding_set(kernel, 0, &bindings);
                    entry.insert(kernels.iter().map(create).collect::<Result<Vec<_>>>()?)
                }
            };
            constants.new_first = first;
            first += constants.capacity;
            let old_groups = constants.old_limit.div_ceil(GROUP);
            let groups = [old_groups, 1, old_groups + constants.births.div_ceil(GROUP)];
            for ((kernel, set), groups) in kernels.iter().zip(sets).zip(groups) {
                encoder.compute(kernel).bind(0, set).constants(constants).dispatch([
                    groups.min(ROW),
                    groups.div_ceil(ROW),
                    1,
                ])?;
            }
            left.extend(old.and_then(Arc::into_inner));
        }
    }
    Ok(left)
}
