//! One emitter's step: count the survivors, find their places, then move them and emit.

use std::time::Duration;

use bytemuck::{Pod, Zeroable};
use glam::{Mat4, Vec3};
use kelson_gfx_core::Gpu;
use kelson_gfx_core::pipelines::LivePipeline;
use kelson_rhi::{Binding, Encoder, Pipeline, Result};

use super::Emitter;
use super::births::Census;
use super::pool::{GROUP, Pool, ROW};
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
}

pub(super) struct Kernels([LivePipeline; 3]);

impl Kernels {
    pub(super) fn new(gpu: &Gpu) -> Self {
        let kernels = [
            ("particle count", SCENE_PARTICLE_COUNT_COMP),
            ("particle scan", SCENE_PARTICLE_SCAN_COMP),
            ("particle move", SCENE_PARTICLE_MOVE_COMP),
        ];
        Self(kernels.map(|(name, shader)| gpu.compute_pipeline(name, shader, |it| it.push_set(0))))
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
    census: Census,
    /// What the last step wrote, and what the next may write.
    current: Option<Pool>,
    spare: Option<Pool>,
}

impl System {
    pub(super) fn new(seed: u32) -> Self {
        Self { seed, ..Self::default() }
    }

    pub(super) fn pool(&self) -> Option<&Pool> {
        self.current.as_ref()
    }

    pub(super) fn origin(&self) -> Vec3 {
        self.origin.unwrap_or_default()
    }

    /// Says whether there was anything to record.
    pub(super) fn step(
        &mut self,
        encoder: &mut Encoder,
        [count, scan, advance]: &[Pipeline; 3],
        emitter: &mut Emitter,
        place: Mat4,
        elapsed: Duration,
    ) -> Result<bool> {
        if elapsed.is_zero() && emitter.burst == 0 {
            return Ok(false);
        }
        let device = encoder.device();
        let mut constants = self.plan(emitter, place, elapsed, Pool::most(device));
        let limit = self.census.limit();
        if limit == 0 {
            (self.current, self.spare) = (None, None);
            return Ok(false);
        }
        let fits = |pool: &Pool| (limit..=limit.max(GROUP) * 8).contains(&pool.capacity);
        let new = self.spare.take().filter(fits).map_or_else(|| Pool::new(device, limit), Ok)?;
        let old = match self.current.take() {
            Some(old) => old,
            None => {
                let empty = Pool::new(device, 0)?;
                encoder.fill_buffer(&empty.header, 0)?;
                empty
            }
        };
        constants.capacity = new.capacity;

        let counting = [&old.header, &old.clocks, &old.groups, &new.header];
        let all = counting.into_iter().chain([&old.motion, &new.clocks, &new.motion]);
        let bindings = Vec::from_iter(all.map(Binding::buffer));
        let old_groups = constants.old_limit.div_ceil(GROUP);
        let all_groups = old_groups + constants.births.div_ceil(GROUP);
        encoder.scope("particle step", |encoder| {
            for (kernel, groups) in [(count, old_groups), (scan, 1), (advance, all_groups)] {
                let dispatch = encoder.compute(kernel).push(0, &bindings).constants(&constants);
                dispatch.dispatch([groups.min(ROW), groups.div_ceil(ROW), 1])?;
            }
            Ok(())
        })?;
        (self.current, self.spare) = (Some(new), Some(old));
        Ok(true)
    }

    fn plan(
        &mut self,
        emitter: &mut Emitter,
        place: Mat4,
        elapsed: Duration,
        most: u32,
    ) -> Constants {
        let amount = |value| within(value, 0.0, 1e9);
        let lifetimes = emitter.lifetime.map(amount);
        let old_limit = self.census.limit();
        let wanted = (amount(emitter.rate), std::mem::take(&mut emitter.burst));
        let births = self.census.step(elapsed, wanted, lifetimes[0].max(lifetimes[1]), most);
        let serial = self.serial;
        self.serial = serial.wrapping_add(births.total);
        let origin = finite(place.w_axis.truncate());
        let drag = amount(emitter.drag);
        Constants {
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
            capacity: 0,
            seed: self.seed,
            turbulence: amount(emitter.turbulence),
        }
    }
}
