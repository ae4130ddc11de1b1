//! One frame, from culling to the overlay.
//!
//! Each command names what it reads and writes, by binding it. That is all Kelson needs: the culling
//! shader's output becomes indirect arguments, depth becomes a texture and then an attachment again,
//! and the mips of one image take turns as source and target, with no barrier written here.

use std::collections::VecDeque;

use anyhow::Result;
use kelson_gfx::Gpu;
use kelson_gfx::debug::{DebugRenderer, Drawer, ShaderDrawer};
use kelson_gfx::rhi::vk::{self, BufferUsageFlags as Usage};
use kelson_gfx::rhi::{
    Attachment, Binding, Buffer, BufferDesc, Encoder, Image, PassDesc, Pipeline, Queue, Readback,
    Sampler, SamplerDesc, TransientFrame,
};
use kelson_gfx::viewer::ViewerFrame;

use super::Geometry;
use super::pipelines::{Pipelines, ready};
use super::scene::Scene;
use super::targets::{self, CASCADES, GBuffer, Target};
use super::view::View;

/// The passes that cull, as `cull.comp` numbers them. The cascades follow.
const EARLY: u32 = 0;
const LATE: u32 = 1;

pub(super) struct Renderer<'a> {
    scene: &'a Scene,
    geometry: Geometry,
    pipelines: Pipelines,
    linear: Sampler,
    nearest: Sampler,
    comparing: Sampler,
    /// What culling writes for one pass, and the next overwrites.
    draws: Buffer,
    commands: Buffer,
    /// The number of hidden objects, and then of each pass's draws.
    counts: Buffer,
    /// Whether each object was visible in the last frame.
    visible: Buffer,
    /// Is bound by the passes that do not read one.
    no_pyramid: Image,
    /// Where the culling shader marks the objects that it finds hidden.
    hidden: ShaderDrawer,
    overlay: DebugRenderer,
    /// Copies of `counts`, oldest first. Only the first may have arrived.
    readbacks: VecDeque<Readback>,
}

impl<'a> Renderer<'a> {
    pub(super) fn new(
        gpu: &Gpu,
        scene: &'a Scene,
        geometry: Geometry,
        debug: &Drawer,
    ) -> Result<Self> {
        let device = gpu.device();
        let buffer = |name, words: u64| {
            let usage = Usage::STORAGE_BUFFER | Usage::INDIRECT_BUFFER;
            device.create_buffer(name, &BufferDesc::new(4 * words, usage))
        };
        let objects = u64::from(scene.object_count);
        let visible = buffer("visible", objects)?;
        let mut cmd = device.encoder(Queue::Graphics)?;
        cmd.fill_buffer(&visible, 1)?;
        cmd.submit()?;
        let comparing = SamplerDesc::LINEAR.compare(vk::CompareOp::GREATER_OR_EQUAL);
        Ok(Self {
            scene,
            geometry,
            pipelines: Pipelines::new(gpu, scene, geometry),
            linear: device.create_sampler(&SamplerDesc::LINEAR)?,
            nearest: device.create_sampler(&SamplerDesc::NEAREST)?,
            comparing: device.create_sampler(&comparing)?,
            draws: buffer("draws", 2 * objects)?,
            commands: buffer("commands", 5 * objects)?,
            counts: buffer("counts", 3 + CASCADES as u64)?,
            visible,
            no_pyramid: device.create_image("no pyramid", &targets::floats([1, 1]))?,
            hidden: debug.for_shaders(device, scene.object_count)?,
            overlay: DebugRenderer::new(device, debug),
            readbacks: VecDeque::new(),
        })
    }

    pub(super) fn frame(
        &mut self,
        frame: &mut ViewerFrame<'_>,
        transients: &TransientFrame,
        culls: bool,
    ) -> Result<()> {
        let tone = ready(&self.pipelines.tone.get(frame.targets()))?;
        let view = View::of_camera(&frame.camera, frame.color.size(), culls);
        let cmd = &mut *frame.encoder;
        cmd.fill_buffer(&self.counts, 0)?;

        let gbuffer = GBuffer::new(transients, frame.depth)?;
        self.fill_gbuffer(cmd, transients, &view, &gbuffer)?;
        let sunlight = self.cast_shadows(cmd, transients, &view, &gbuffer)?;
        self.light(cmd, &view, &gbuffer, &sunlight)?;
        self.bloom(cmd, &gbuffer.hdr)?;
        self.readbacks.push_back(cmd.read_buffer(&self.counts)?);

        self.overlay.prepare_in(cmd, frame.elapsed)?;
        let desc = PassDesc::new("display")
            .color(Attachment::overwrite(frame.color))
            .depth(Attachment::read_only(frame.depth));
        Ok(cmd.render(&desc, |pass| {
            pass.pipeline(&tone)?;
            pass.push(0, &[Binding::texture(&gbuffer.hdr, &self.linear)])?;
            pass.draw(0..3, 0..1)?;
            self.overlay.draw(pass, &frame.camera)
        })?)
    }

    /// Draws what was visible in the last frame, and then whatever that does not hide.
    fn fill_gbuffer(
        &self,
        cmd: &mut Encoder,
        transients: &TransientFrame,
        view: &View,
        gbuffer: &GBuffer<'_>,
    ) -> Result<()> {
        let pipeline = ready(&self.pipelines.gbuffer)?;
        let early = PassDesc::new("early G-buffer")
            .color(Attachment::clear(&gbuffer.albedo, [0.0; 4]))
            .color(Attachment::clear(&gbuffer.normal, [0.0; 4]))
            .color(Attachment::clear(gbuffer.hdr.mip(0), [0.0; 4]))
            .depth(Attachment::clear(gbuffer.depth, 0.0));
        self.cull(cmd, EARLY, view, None)?;
        self.draw(cmd, EARLY, view, &early, &pipeline)?;

        let pyramid = transients.image("pyramid", &targets::pyramid(gbuffer.depth.size()))?;
        let reduce = ready(&self.pipelines.pyramid)?;
        for mip in 0..pyramid.mip_count() {
            let finer = if mip == 0 { gbuffer.depth.slice() } else { pyramid.mip(mip - 1) };
            let coarser = pyramid.mip(mip);
            cmd.compute(&reduce)
                .push(0, &[Binding::texture(finer, &self.nearest), Binding::image(coarser)])
                .dispatch_threads(pyramid.extent(mip))?;
        }

        let late = PassDesc::new("late G-buffer")
            .color(Attachment::load(&gbuffer.albedo))
            .color(Attachment::load(&gbuffer.normal))
            .color(Attachment::load(gbuffer.hdr.mip(0)))
            .depth(Attachment::load(gbuffer.depth));
        self.cull(cmd, LATE, view, Some(&pyramid))?;
        self.draw(cmd, LATE, view, &late, &pipeline)
    }

    fn cull(
        &self,
        cmd: &mut Encoder,
        pass: u32,
        view: &View,
        pyramid: Option<&Image>,
    ) -> Result<()> {
        let bindings = [
            Binding::value(view),
            Binding::buffer(&self.draws),
            Binding::buffer(&self.commands),
            Binding::buffer(&self.counts),
            Binding::buffer(&self.visible),
            Binding::texture(pyramid.unwrap_or(&self.no_pyramid), &self.nearest),
            self.hidden.binding(),
        ];
        Ok(cmd
            .compute(&ready(&self.pipelines.cull)?)
            .bind(0, &self.scene.bindings)
            .push(2, &bindings)
            .constants(&pass)
            .dispatch_threads([self.scene.object_count, 1, 1])?)
    }

    /// Draws all that culling has left, with one call.
    fn draw(
        &self,
        cmd: &mut Encoder,
        number: u32,
        view: &View,
        desc: &PassDesc<'_>,
        pipeline: &Pipeline,
    ) -> Result<()> {
        let count = self.counts.slice(4 * u64::from(1 + number)..);
        let most = self.scene.object_count;
        Ok(cmd.render(desc, |pass| {
            pass.pipeline(pipeline)?;
            pass.bind(0, &self.scene.bindings)?;
            pass.bind_table(1, &self.scene.materials.table)?;
            pass.push(2, &[Binding::value(view), Binding::buffer(&self.draws)])?;
            match self.geometry {
                Geometry::Vertex => {
                    pass.indices(&self.scene.indices, vk::IndexType::UINT32)?;
                    // SAFETY: `cull.comp` copies each command's range from a level of the scene.
                    unsafe { pass.draw_indexed_indirect_count(&self.commands, count, most) }
                }
                // SAFETY: no level has more meshlets than a device can launch tasks for.
                Geometry::Mesh => unsafe {
                    pass.draw_mesh_tasks_indirect_count(&self.commands, count, most)
                },
            }
        })?)
    }

    /// How much of the sun each pixel sees: by rays if the scene has a structure, or else by a map.
    fn cast_shadows<'f>(
        &self,
        cmd: &mut Encoder,
        transients: &'f TransientFrame,
        view: &View,
        gbuffer: &GBuffer<'_>,
    ) -> Result<Target<'f>> {
        let sunlight = transients.image("sunlight", &targets::floats(gbuffer.depth.size()))?;
        let pipeline = ready(&self.pipelines.sunlight)?;
        let pixels = sunlight.extent(0);
        let mut bindings = vec![
            Binding::value(view),
            Binding::texture(gbuffer.depth, &self.nearest),
            Binding::texture(&gbuffer.normal, &self.nearest),
            Binding::image(&sunlight),
        ];
        if let Some(structure) = &self.scene.structure {
            bindings.push(Binding::tlas(structure));
            cmd.trace(&pipeline)
                .bind(0, &self.scene.bindings)
                .bind_table(1, &self.scene.materials.table)
                .push(2, &bindings)
                .rays(pixels)?;
            return Ok(sunlight);
        }

        let map = transients.image("shadow map", &targets::shadow_map(pixels[0]))?;
        let cascades = view.cascades(self.scene.radius, map.size()[0]);
        for (layer, cascade) in (0..).zip(&cascades) {
            let desc = PassDesc::new("cascade").depth(Attachment::clear(map.layer(layer), 0.0));
            let pass = LATE + 1 + layer;
            self.cull(cmd, pass, cascade, None)?;
            self.draw(cmd, pass, cascade, &desc, &ready(&self.pipelines.cascade)?)?;
        }
        let matrices = cascades.map(|cascade| cascade.to_clip);
        bindings.extend([Binding::texture(&map, &self.comparing), Binding::buffer(&matrices)]);
        cmd.compute(&pipeline).push(2, &bindings).dispatch_threads(pixels)?;
        Ok(sunlight)
    }

    fn light(
        &self,
        cmd: &mut Encoder,
        view: &View,
        gbuffer: &GBuffer<'_>,
        sunlight: &Image,
    ) -> Result<()> {
        let bindings = [
            Binding::value(view),
            Binding::texture(gbuffer.depth, &self.nearest),
            Binding::texture(&gbuffer.normal, &self.nearest),
            Binding::texture(&gbuffer.albedo, &self.nearest),
            Binding::texture(sunlight, &self.nearest),
            Binding::image(gbuffer.hdr.mip(0)),
        ];
        let pipeline = ready(&self.pipelines.light)?;
        Ok(cmd.compute(&pipeline).push(2, &bindings).dispatch_threads(gbuffer.hdr.extent(0))?)
    }

    /// Blurs down the picture's mips and up again, which leaves the bloom in mip 1.
    fn bloom(&self, cmd: &mut Encoder, hdr: &Image) -> Result<()> {
        let pipeline = ready(&self.pipelines.bloom)?;
        let down = (1..hdr.mip_count()).map(|mip| (mip - 1, mip, 1.0_f32));
        let up = (2..hdr.mip_count()).rev().map(|mip| (mip, mip - 1, 0.7));
        for (from, to, share) in down.chain(up) {
            cmd.compute(&pipeline)
                .push(
                    0,
                    &[Binding::texture(hdr.mip(from), &self.linear), Binding::image(hdr.mip(to))],
                )
                .constants(&share)
                .dispatch_threads(hdr.extent(to))?;
        }
        Ok(())
    }

    /// What the newest finished frame drew, in words. It never waits.
    pub(super) fn counts(&mut self) -> Result<Option<String>> {
        while let Some(next) = self.readbacks.get(1)
            && next.try_get::<u32>()?.is_some()
        {
            self.readbacks.pop_front();
        }
        let Some(newest) = self.readbacks.front() else { return Ok(None) };
        Ok(newest.try_get::<u32>()?.map(|counts| {
            let all = self.scene.object_count;
            format!("{all} objects, {} drawn, {} hidden", counts[1] + counts[2], counts[0])
        }))
    }
}
