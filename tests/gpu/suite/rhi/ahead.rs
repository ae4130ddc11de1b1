//! Encoders that a pass has submitted ahead of its own.

use kelson_rhi::{
    Attachment, Binding, Device, Encoder, Image, ImageDesc, Pass, PassDesc, Pipeline, Queue,
    Queue::{Graphics, Upload},
    Result, Sampler, SamplerDesc,
};
use kelson_tests::{on_each_topology, on_one_topology};

use super::kit::*;

/// A texture of one texel, and a target that shows it.
#[derive(Clone)]
struct Stage {
    device: Device,
    texture: Image,
    target: Image,
    pipeline: Pipeline,
    sampler: Sampler,
}

impl Stage {
    fn new(device: Device) -> Result<Self> {
        let texture = device.create_image("texture", &ImageDesc::d2(RGBA, [1, 1]))?;
        device.run(Graphics, |cmd| cmd.write_image(&texture, &[BLUE]))?;
        let target = device.target("target", RGBA, [1, 1])?;
        let targets = PassDesc::new("show").color(Attachment::overwrite(&target)).targets();
        let pipeline = device.create_graphics_pipeline("show", &cover("sample.frag", targets)?)?;
        let sampler = device.create_sampler(&SamplerDesc::NEAREST)?;
        Ok(Self { device, texture, target, pipeline, sampler })
    }

    fn desc(&self) -> PassDesc<'_> {
        PassDesc::new("show").color(Attachment::overwrite(&self.target))
    }

    fn painted(&self, queue: Queue, texel: u32) -> Result<Encoder> {
        let mut cmd = self.device.encoder(queue)?;
        cmd.write_image(&self.texture, &[texel])?;
        Ok(cmd)
    }

    fn show(&self, pass: &mut Pass<'_>, ahead: impl IntoIterator<Item = Encoder>) -> Result<()> {
        pass.pipeline(&self.pipeline)?;
        pass.push(0, &[Binding::texture(&self.texture, &self.sampler)])?;
        pass.draw(0..3, 0..1)?;
        ahead.into_iter().try_for_each(|cmd| pass.submit_ahead(cmd))
    }

    fn shown(&self, ahead: impl IntoIterator<Item = Encoder>) -> Result<Encoder> {
        let mut cmd = self.device.encoder(Graphics)?;
        cmd.render(&self.desc(), |pass| self.show(pass, ahead))?;
        Ok(cmd)
    }
}

#[test]
fn they_run_first_and_in_order_in_the_submission_of_the_pass() {
    on_one_topology(|rig| {
        let stage = Stage::new(rig.device()?)?;
        rig.layer().take_submits();
        let mut inner = stage.shown([stage.painted(Graphics, RED)?])?;
        let first = inner.read_image(&stage.target)?;
        let outer = stage.shown([inner, stage.painted(Graphics, GREEN)?])?;
        assert!(rig.layer().take_submits().is_empty());
        outer.submit()?;
        assert_eq!(first.wait::<u32>()?, [RED]);
        assert_eq!(rig.layer().take_submits().len(), 1);
        assert_eq!(stage.device.texels(Graphics, &stage.target)?, [GREEN]);
        Ok(())
    });
}

#[test]
fn they_are_dropped_with_the_encoder_of_the_pass() {
    on_one_topology(|rig| {
        let stage = Stage::new(rig.device()?)?;
        drop(stage.shown([stage.painted(Graphics, RED)?])?);
        // These get the recorders that the two had.
        for cmd in [stage.shown([])?, stage.shown([])?] {
            cmd.submit()?;
        }
        assert_eq!(stage.device.texels(Graphics, &stage.target)?, [BLUE]);
        Ok(())
    });
}

#[test]
fn they_also_run_first_from_another_queue_a_bundle_or_a_kept_recording() {
    on_each_topology(|rig| {
        let stage = Stage::new(rig.device()?)?;
        let device = &stage.device;
        stage.shown([stage.painted(Upload, RED)?])?.submit()?;
        assert_eq!(device.texels(Graphics, &stage.target)?, [RED]);

        let green = stage.painted(Graphics, GREEN)?;
        let bundle = device.bundle_for(&stage.desc(), |pass| stage.show(pass, [green]))?;
        device.run(Graphics, |cmd| cmd.render_bundles(&stage.desc(), [bundle]))?;
        assert_eq!(device.texels(Graphics, &stage.target)?, [GREEN]);

        let copy = stage.clone();
        let kept = device.keep_recording(Graphics, move |cmd| {
            cmd.render(&copy.desc(), |pass| copy.show(pass, [copy.painted(Graphics, BLUE)?]))
        })?;
        assert_eq!(device.texels(Graphics, &stage.texture)?, [BLUE]);
        kept.submit()?;
        assert_eq!(device.texels(Graphics, &stage.target)?, [BLUE]);
        Ok(())
    });
}

#[test]
fn one_that_is_secondary_or_of_another_device_is_refused() {
    on_one_topology(|rig| {
        let stage = Stage::new(rig.device()?)?;
        refused(stage.shown([stage.device.secondary_encoder(Graphics)?]), "it is secondary");
        refused(stage.shown([rig.device()?.encoder(Graphics)?]), "another device");
        Ok(())
    });
}
