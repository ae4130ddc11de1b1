//! Particles that live on the GPU alone: stepped on the compute queue, and drawn indirectly.

mod births;
mod pool;
mod step;

use std::collections::BTreeMap;
use std::fmt;

use bytemuck::{Pod, Zeroable};
use glam::{Vec2, Vec3, Vec4};
use hecs::{Entity, World};
use kelson_gfx_core::pipelines::LivePipeline;
use kelson_gfx_core::setters;
use kelson_gfx_core::{Gpu, SetCache};
use kelson_rhi::{Binding, Blend, Pass, Queue, Result, vk::CompareOp};
use kelson_runtime::Handle;

use self::pool::ParticleBuffers;
use self::step::{Kernels, System};
use super::phase::hdr_targets;
use super::{Phase, Renderer, Step, View, WorldTransform, finite, within};
use crate::shaders::{SCENE_PARTICLE_FRAG, SCENE_PARTICLE_VERT};

/// A source of particles. Once born, they move through the world and no longer follow the entity.
///
/// Room for them grows as needed. They go when the component does; to let them die out, set the
/// rate to 0.
///
/// ```
/// # use kelson_gfx::{glam::Vec3, scene::{Emitter, World}};
/// # let mut world = World::new();
/// let grenade = world.spawn((Emitter::default().with_rate(0.0).with_spread(12.0),));
///
/// // Later:
/// world.get::<&mut Emitter>(grenade).unwrap().burst = 5000;
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Emitter {
    /// Births for each second, evenly spaced whatever the time step.
    pub rate: f32,
    /// Extra births at the start of the next step, which sets this back to 0.
    pub burst: u32,
    /// The shortest and the longest life, in seconds.
    pub lifetime: [f32; 2],
    /// They are born within this distance of the entity.
    pub radius: f32,
    /// The mean velocity at birth, in the entity's space.
    pub velocity: Vec3,
    /// The most by which a velocity at birth differs from the mean, in any direction.
    pub spread: f32,
    /// A constant acceleration in the world, such as gravity.
    pub acceleration: Vec3,
    /// How fast they take on the wind's velocity: by 63% in `1 / drag` seconds.
    pub drag: f32,
    /// The velocity of the air.
    pub wind: Vec3,
    /// The acceleration of eddies about a unit across.
    pub turbulence: f32,
    /// Colour and opacity at birth, in the middle of life and at death. Colours may exceed 1.
    pub colors: [Vec4; 3],
    /// The diameter at those three times.
    pub sizes: [f32; 3],
    /// From 0 for smoke, which is lit and covers what is behind it, to 1 for sparks, which add light.
    pub glow: f32,
    /// Each is drawn as a streak over the path that it covers in this many seconds.
    pub stretch: f32,
}

setters!(Emitter {
    with_rate(rate: f32),
    with_burst(burst: u32),
    with_lifetime(lifetime: [f32; 2]),
    with_radius(radius: f32),
    with_velocity(velocity: Vec3),
    with_spread(spread: f32),
    with_acceleration(acceleration: Vec3),
    with_drag(drag: f32),
    with_wind(wind: Vec3),
    with_turbulence(turbulence: f32),
    with_colors(colors: [Vec4; 3]),
    with_sizes(sizes: [f32; 3]),
    with_glow(glow: f32),
    with_stretch(stretch: f32),
});

impl Default for Emitter {
    /// A fountain of sparks.
    fn default() -> Self {
        Self {
            rate: 300.0,
            burst: 0,
            lifetime: [0.8, 1.4],
            radius: 0.05,
            velocity: Vec3::Y * 5.5,
            spread: 1.5,
            acceleration: Vec3::NEG_Y * 9.81,
            drag: 0.3,
            wind: Vec3::ZERO,
            turbulence: 0.0,
            colors: [[8.0, 5.0, 1.5, 1.0], [6.0, 1.6, 0.2, 1.0], [2.0, 0.2, 0.0, 0.0]]
                .map(Vec4::from),
            sizes: [0.04, 0.04, 0.02],
            glow: 1.0,
            stretch: 0.03,
        }
    }
}

/// One particle, as [`ParticleRenderer::read`] gives it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Particle {
    /// Where it is in the world.
    pub position: Vec3,
    /// Its velocity.
    pub velocity: Vec3,
    /// The seconds since its birth.
    pub age: f32,
    /// The age at which it dies.
    pub lifetime: f32,
}

/// The push constants of `scene/particle.vert`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Appearance {
    colors: [[f32; 4]; 3],
    sizes: Vec3,
    glow: f32,
    stretch: f32,
}

impl Appearance {
    fn of(emitter: &Emitter) -> Self {
        Self {
            colors: emitter.colors.map(|color| color.to_array().map(|it| within(it, 0.0, 1e4))),
            sizes: finite(emitter.sizes.into()),
            glow: within(emitter.glow, 0.0, 1.0),
            stretch: within(emitter.stretch, 0.0, 1e3),
        }
    }
}

/// The [`Renderer`] of [`Emitter`]s. Get it from [`Scene::renderer`](super::Scene::renderer).
pub struct ParticleRenderer {
    gpu: Gpu,
    /// Made when the first emitter appears.
    pipelines: Option<(Kernels, LivePipeline)>,
    systems: BTreeMap<Entity, (System, Appearance)>,
    /// The pools that the last step read, which the next may write.
    spares: Vec<ParticleBuffers>,
}

impl ParticleRenderer {
    pub(super) fn new(gpu: &Gpu) -> Self {
        Self { gpu: gpu.clone(), pipelines: None, systems: BTreeMap::new(), spares: Vec::new() }
    }

    /// Copies an emitter's particles as of the last update, oldest first, for tools and tests.
    /// Nothing else ever reads them back. An entity with no emitter has none.
    ///
    /// # Errors
    /// If the device is out of memory or lost.
    pub fn read(&self, entity: Entity) -> Result<Handle<Vec<Particle>>> {
        let Some(region) = self.systems.get(&entity).and_then(|(system, _)| system.region()) else {
            return Ok(Handle::ready(Vec::new()));
        };
        let mut encoder = self.gpu.device().encoder(Queue::Compute)?;
        let header = encoder.read_buffer(region.header())?;
        let clocks = encoder.read_buffer(region.clocks())?;
        let motion = region.motion().into_iter().map(|plane| encoder.read_buffer(plane));
        let motion = motion.collect::<Result<Vec<_>>>()?;
        Ok(self.gpu.after(&encoder.submit()?, ()).try_map(move |()| -> Result<_> {
            let count = header.wait::<u32>()?[pool::COUNT_WORD] as usize;
            let clocks = clocks.wait::<Vec2>()?;
            let motion = motion.iter().map(|it| it.wait::<Vec2>()).collect::<Result<Vec<_>>>()?;
            let particles = clocks.iter().take(count).enumerate().map(|(index, clock)| {
                let planes = [0, 1, 2].map(|plane| motion[plane][index]);
                let [position, velocity] = bytemuck::cast(planes);
                Particle { position, velocity, age: clock.x, lifetime: clock.y }
            });
            // One that was born and died within the last step is still in the pool.
            Ok(particles.filter(|it| it.age < it.lifetime).collect())
        }))
    }
}

impl Renderer for ParticleRenderer {
    fn update(&mut self, world: &mut World, step: &mut Step<'_>) -> Result<()> {
        self.systems.retain(|&entity, _| world.satisfies::<(&Emitter, &WorldTransform)>(entity));
        let emitters = world.query_mut::<(Entity, &mut Emitter, &WorldTransform)>().into_iter();
        if emitters.len() == 0 {
            self.spares.clear();
            return Ok(());
        }
        let (kernels, _) = self.pipelines.get_or_insert_with(|| {
            let gpu = &self.gpu;
            let shaders = (SCENE_PARTICLE_VERT, SCENE_PARTICLE_FRAG);
            let draw = gpu.graphics_pipeline("particles", shaders, hdr_targets(), |desc| {
                desc.depth_test(CompareOp::GREATER_OR_EQUAL).blend(Blend::PREMULTIPLIED)
            });
            (Kernels::new(gpu), draw)
        });
        let Some(kernels) = kernels.poll(step) else { return Ok(()) };
        let mut emitters = Vec::from_iter(emitters);
        emitters.sort_unstable_by_key(|(entity, ..)| *entity);
        for (entity, emitter, _) in &emitters {
            let new = || (System::new(entity.id()), Appearance::zeroed());
            self.systems.entry(*entity).or_insert_with(new).1 = Appearance::of(emitter);
        }
        // Both lists now hold the same entities, in the same order.
        let most = ParticleBuffers::most(self.gpu.device());
        let all = self.systems.values_mut().zip(emitters);
        let plans = Vec::from_iter(all.filter_map(|((system, _), (_, emitter, place))| {
            system.plan(emitter, place.0, step.elapsed, most)
        }));
        if plans.is_empty() && step.elapsed.is_zero() {
            return Ok(());
        }
        let spares = std::mem::take(&mut self.spares);
        if plans.is_empty() {
            return Ok(());
        }
        let result = self.gpu.device().encoder(Queue::Compute).and_then(|mut encoder| {
            let record = |encoder: &mut _| step::record(encoder, &kernels, plans, spares);
            self.spares = encoder.scope("particle step", record)?;
            encoder.submit().map(drop)
        });
        // The pools were swapped for a step that did not run.
        result.inspect_err(|_| self.systems.clear())
    }

    fn draw(&mut self, phase: Phase, pass: &mut Pass<'_>, view: &View<'_>) -> Result<()> {
        let pipelines = self.pipelines.as_ref().filter(|_| phase == Phase::Transparent);
        let Some(pipeline) = pipelines.and_then(|(_, draw)| draw.try_get()) else { return Ok(()) };
        let eye = view.camera.position();
        let mut systems = Vec::from_iter(self.systems.values());
        systems.sort_by(|(a, _), (b, _)| {
            b.origin().distance_squared(eye).total_cmp(&a.origin().distance_squared(eye))
        });
        let sets = SetCache::new(self.gpu.device());
        for (system, look) in systems {
            let Some(region) = system.region() else { continue };
            let [clocks, motion] = [&region.pool.clocks, &region.pool.motion].map(Binding::buffer);
            let bindings = [view.uniforms(), clocks, motion, view.depth()];
            pass.pipeline(&pipeline)?;
            sets.bind(pass, (&pipeline, 0), region.pool.clocks.id(), &bindings)?;
            pass.constants(look)?;
            // SAFETY: the scan wrote this draw, of one instance and no more than the pool holds.
            unsafe { pass.draw_indirect(region.header(), 1) }?;
        }
        Ok(())
    }
}

impl fmt::Debug for ParticleRenderer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ParticleRenderer({} emitters)", self.systems.len())
    }
}
