//! Volumetric clouds.
//!
//! A compute shader marches each layer at reduced size, and notes over what span of each ray it
//! met cloud. The composite compares that span with the scene's depth at full size.

use std::collections::BTreeMap;

use bytemuck::{Pod, Zeroable};
use glam::{DVec2, Vec2, Vec3};
use hecs::{Entity, World};
use kelson_gfx_core::Gpu;
use kelson_gfx_core::pipelines::LivePipeline;
use kelson_gfx_core::setters;
use kelson_rhi::vk::{Format, ImageUsageFlags as Usage};
use kelson_rhi::{
    Access, Binding, Blend, Encoder, Image, ImageDesc, Pass, Queue, Result, Sampler, SamplerDesc,
};
use kelson_runtime::Handle;
use kelson_shaders::FULLSCREEN_VERT;

use super::phase::hdr_targets;
use super::{Phase, Renderer, Step, View, WorldTransform, finite, within};
use crate::shaders::{SCENE_CLOUD_COMPOSITE_FRAG, SCENE_CLOUD_MARCH_COMP, SCENE_CLOUD_NOISE_COMP};

const NOISE_SIDE: u32 = 64;
/// The clouds repeat after this many thicknesses of their layer.
const PERIOD: f64 = 72.0;
/// The side of the march's workgroup.
const TILE: u32 = 8;
/// While only the wind changes the picture, its renewal is spread over up to this many frames.
const MOST_BANDS: u32 = 8;

/// An endless layer of cumulus clouds, lit by the [`Sun`](super::Sun) and the [`Sky`](super::Sky).
///
/// It can be seen from below, inside and above. Moving the entity moves it.
///
/// ```
/// # use kelson_gfx::{glam::Vec2, scene::{Clouds, World}};
/// # let mut world = World::new();
/// world.spawn((Clouds::default().with_coverage(0.8).with_wind(Vec2::X * 30.0),));
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Clouds {
    /// From 0 for a clear sky to 1 for an overcast one.
    pub coverage: f32,
    /// From 0 for none, through 0.1 for a veil, to 1 for cumulus and more for storm clouds.
    pub density: f32,
    /// The height of the layer's base above the entity.
    pub altitude: f32,
    /// The height of the tallest clouds. It scales their width too.
    pub thickness: f32,
    /// How fast they drift along X and Z, for each second.
    pub wind: Vec2,
    /// One ray serves a square of this many pixels a side, from 1 to 16.
    pub downscale: u32,
}

setters!(Clouds {
    with_coverage(coverage: f32),
    with_density(density: f32),
    with_altitude(altitude: f32),
    with_thickness(thickness: f32),
    with_wind(wind: Vec2),
    with_downscale(downscale: u32),
});

impl Default for Clouds {
    fn default() -> Self {
        Self {
            coverage: 0.45,
            density: 1.0,
            altitude: 1100.0,
            thickness: 1100.0,
            wind: Vec2::new(14.0, 5.0),
            downscale: 2,
        }
    }
}

/// The push constants of `scene/cloud_march.comp`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct March {
    origin: Vec3,
    coverage: f32,
    density: f32,
    bands: u32,
    band: u32,
}

#[derive(Default)]
struct Layer {
    clouds: Clouds,
    base: Vec3,
    /// How far the wind has carried it, and how far it had at the last march.
    drift: [DVec2; 2],
    /// Light, and spans.
    images: Option<[Image; 2]>,
    /// All but the drift that the images show.
    marched: Option<(u64, Clouds, Vec3)>,
    next_band: u32,
}

/// What is made when the first layer appears.
struct Tools {
    noise: Handle<Image>,
    march: LivePipeline,
    composite: LivePipeline,
}

pub(super) struct CloudRenderer {
    gpu: Gpu,
    tools: Option<Tools>,
    layers: BTreeMap<Entity, Layer>,
    repeat: Sampler,
    clamp: Sampler,
}

impl CloudRenderer {
    pub(super) fn new(gpu: &Gpu) -> Result<Self> {
        Ok(Self {
            gpu: gpu.clone(),
            tools: None,
            layers: BTreeMap::new(),
            repeat: gpu.device().create_sampler(&SamplerDesc::LINEAR.repeat())?,
            clamp: gpu.device().create_sampler(&SamplerDesc::LINEAR)?,
        })
    }
}

impl Tools {
    fn new(gpu: &Gpu) -> Self {
        let bake = gpu.compute_pipeline("cloud noise", SCENE_CLOUD_NOISE_COMP, |desc| desc);
        let baker = gpu.clone();
        let noise = bake.handle().then(move |pipeline| {
            let pipeline = pipeline.clone();
            baker.job(Queue::Compute, move |encoder| {
                let desc = ImageDesc::d3(Format::R8G8B8A8_UNORM, [NOISE_SIDE; 3]);
                let noise = encoder.device().create_image("cloud noise", &written(desc))?;
                let bake = encoder.compute(&pipeline).push(0, &[Binding::image(&noise)]);
                bake.dispatch_threads([NOISE_SIDE; 3])?;
                encoder.hand_over(&noise, Queue::Graphics, Access::SAMPLED)?;
                Ok(noise)
            })
        });
        let shaders = (FULLSCREEN_VERT, SCENE_CLOUD_COMPOSITE_FRAG);
        Self {
            noise,
            march: gpu.compute_pipeline("cloud march", SCENE_CLOUD_MARCH_COMP, |it| it.push_set(0)),
            composite: gpu.graphics_pipeline("cloud composite", shaders, hdr_targets(), |desc| {
                desc.blend(Blend::PREMULTIPLIED).push_set(0)
            }),
        }
    }
}

fn written(desc: ImageDesc) -> ImageDesc {
    desc.usage(Usage::STORAGE | Usage::SAMPLED | Usage::TRANSFER_SRC)
}

impl Layer {
    /// The constants of this picture's march.
    fn advance(&mut self, view: &View<'_>) -> March {
        let Clouds { coverage, density, thickness, downscale, .. } = self.clouds;
        let eye = view.camera.position() - self.base;
        let now = Some((view.fingerprint(), self.clouds, self.base));
        let gap = (-eye.y).max(eye.y - thickness).max(1e-3 * thickness);
        let focal = view.camera.projection.y_axis.y.abs() * view.size()[1] as f32 / 2.0;
        // The nearest cloud has moved by this many rays. Bands may differ by half of one.
        let moved = self.drift[0].distance(self.drift[1]) as f32 / gap * focal / downscale as f32;
        let bands = match std::mem::replace(&mut self.marched, now) == now {
            true => 1 << ((0.5 / moved) as u32).clamp(1, MOST_BANDS).ilog2(),
            false => 1,
        };
        self.drift[1] = self.drift[0];
        self.next_band = (self.next_band + 1) % MOST_BANDS;

        let across =
            (DVec2::new(eye.x.into(), eye.z.into()) - self.drift[0]) / f64::from(thickness);
        let across = across.rem_euclid(DVec2::splat(PERIOD)).as_vec2();
        let origin = Vec3::new(across.x, eye.y / thickness, across.y);
        March { origin, coverage, density, bands, band: self.next_band % bands }
    }
}

impl Renderer for CloudRenderer {
    fn update(&mut self, world: &mut World, step: &mut Step<'_>) -> Result<()> {
        let mut old = std::mem::take(&mut self.layers);
        for (entity, clouds, place) in world.query_mut::<(Entity, &Clouds, &WorldTransform)>() {
            if !(clouds.coverage > 0.0 && clouds.density > 0.0) {
                continue;
            }
            let layer =
                self.layers.entry(entity).or_insert(old.remove(&entity).unwrap_or_default());
            layer.base = finite(place.0.w_axis.truncate() + Vec3::Y * clouds.altitude);
            layer.clouds = Clouds {
                coverage: clouds.coverage.min(1.0),
                density: clouds.density.min(100.0),
                altitude: layer.base.y,
                thickness: within(clouds.thickness, 1e-3, 1e7),
                wind: finite(clouds.wind.extend(0.0)).truncate(),
                downscale: clouds.downscale.clamp(1, 16),
            };
            layer.drift[0] += layer.clouds.wind.as_dvec2() * step.elapsed.as_secs_f64();
        }
        if !self.layers.is_empty() {
            step.poll(&self.tools.get_or_insert_with(|| Tools::new(&self.gpu)).noise);
        }
        Ok(())
    }

    fn prepare(&mut self, encoder: &mut Encoder, view: &View<'_>) -> Result<()> {
        let Some(tools) = &self.tools else { return Ok(()) };
        let Some((noise, pipeline)) = tools.noise.try_get().zip(tools.march.try_get()) else {
            return Ok(());
        };
        for layer in self.layers.values_mut() {
            let size = view.size().map(|side| side.div_ceil(layer.clouds.downscale));
            let [light, spans] = match layer.images.take().filter(|it| it[0].size() == size) {
                Some(images) => images,
                None => {
                    layer.marched = None;
                    let desc = written(ImageDesc::d2(Format::R16G16B16A16_SFLOAT, size));
                    let create = |name| encoder.device().create_image(name, &desc);
                    [create("cloud light")?, create("cloud spans")?]
                }
            };
            let march = layer.advance(view);
            let noise = Binding::texture(noise, &self.repeat);
            let bindings = [view.uniforms(), noise, Binding::image(&light), Binding::image(&spans)];
            let groups = [size[0].div_ceil(TILE), size[1].div_ceil(TILE * march.bands), 1];
            encoder.scope("cloud march", |encoder| {
                encoder.compute(&pipeline).push(0, &bindings).constants(&march).dispatch(groups)
            })?;
            layer.images = Some([light, spans]);
        }
        Ok(())
    }

    fn draw(&mut self, phase: Phase, pass: &mut Pass<'_>, view: &View<'_>) -> Result<()> {
        let tools = self.tools.as_ref().filter(|_| phase == Phase::Transparent);
        let Some(pipeline) = tools.and_then(|it| it.composite.try_get()) else { return Ok(()) };
        let eye = view.camera.position().y;
        let distance = |it: &Layer| (it.base.y + it.clouds.thickness / 2.0 - eye).abs();
        let mut layers = Vec::from_iter(self.layers.values());
        layers.sort_by(|a, b| distance(b).total_cmp(&distance(a)));
        for layer in layers {
            let Some(images) = &layer.images else { continue };
            let [light, spans] = images.each_ref().map(|it| Binding::texture(it, &self.clamp));
            pass.pipeline(&pipeline)?;
            pass.push(0, &[view.uniforms(), light, spans, view.depth()])?;
            pass.constants(&layer.clouds.thickness)?;
            pass.draw(0..3, 0..1)?;
        }
        Ok(())
    }
}
