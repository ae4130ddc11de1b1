//! What an image holds: one texel, or a survey of all.
//!
//! A compute shader reads it as the picture's shader does. So whatever can be shown can be read,
//! compressed or not, with no copy of the image.

use std::collections::HashMap;

use bytemuck::{Pod, Zeroable};
use kelson_gfx::{
    pipelines::{LivePipeline, ShaderSource},
    rhi::{Binding, Image, Numeric, Queue, vk},
    shaders::include_spirv,
};

use super::format::TexelFormat;
use crate::{
    Engine,
    readback::{Contents, Reader},
};

/// These two, and the two structures, mirror `shaders/probe.glsl`.
pub(super) const BINS: usize = 128;
const CELLS: usize = 32;
const MOST_GROUPS: u32 = 1024;

#[derive(Clone, Copy, PartialEq, Pod, Zeroable)]
#[repr(C)]
struct Constants {
    size: [u32; 2],
    only: [i32; 2],
    slice: u32,
    range: [f32; 2],
    encode: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Survey {
    texel: [u32; 4],
    least: [u32; 4],
    greatest: [u32; 4],
    /// Texels with a NaN, and other texels with an infinity.
    pub(super) counts: [u32; 2],
    places: [[u32; CELLS * CELLS]; 2],
    pub(super) bins: [[u32; BINS]; 4],
}

impl Survey {
    /// The least and the greatest finite value in these channels, if they have any.
    pub(super) fn extremes(&self, format: &TexelFormat, channels: [bool; 4]) -> Option<[f64; 2]> {
        let of = |keys: [u32; 4]| (0..4).filter(|&at| channels[at]).map(|at| keys[at]).max();
        let least = !of(self.least)?;
        let greatest = of(self.greatest)?;
        (least <= greatest).then(|| [least, greatest].map(|key| format.value_of_key(key)))
    }

    /// Some of the texels that `counts[kind]` counts: one in each part of the image that has any.
    pub(super) fn places(&self, kind: usize, width: u32) -> impl Iterator<Item = [u32; 2]> {
        let indices = self.places[kind].iter().filter_map(|place| place.checked_sub(1));
        indices.map(move |index| [index % width, index / width])
    }
}

pub(super) struct Texel {
    pub(super) place: [u32; 2],
    /// Of what a shader reads.
    pub(super) bits: [u32; 4],
}

/// One mip of one layer, face or slice.
#[derive(Clone, Copy)]
pub(super) struct Plane<'a> {
    pub(super) image: &'a Image,
    pub(super) mip: u32,
    pub(super) layer: u32,
    pub(super) contents: Contents,
}

impl Plane<'_> {
    pub(super) fn size(&self) -> [u32; 2] {
        let [width, height, _] = self.image.extent(self.mip);
        [width, height]
    }

    fn id(&self) -> PlaneId {
        (self.image.id(), self.mip, self.layer)
    }

    fn request(&self, only: [i32; 2], range: [f32; 2]) -> Request {
        let encode = TexelFormat::of(self.image.format()).is_srgb().into();
        (self.id(), Constants { size: self.size(), only, slice: self.layer, range, encode })
    }
}

/// The image's id, the mip and the layer.
type PlaneId = (u64, u32, u32);
type Request = (PlaneId, Constants);

pub(super) struct Probe {
    /// By the shader's name. Each is built when an image first needs it.
    pipelines: HashMap<&'static str, LivePipeline>,
    texel: Reader<Request>,
    survey: Reader<Request>,
}

impl Default for Probe {
    fn default() -> Self {
        let size = size_of::<Survey>() as u64;
        Self {
            pipelines: HashMap::new(),
            texel: Reader::new("texel under the pointer", size),
            survey: Reader::new("survey of a picture", size),
        }
    }
}

impl Probe {
    /// Asks for a texel. Returns the latest one of this plane that has arrived.
    pub(super) fn texel(
        &mut self,
        plane: Plane<'_>,
        at: [u32; 2],
        engine: &mut Engine,
    ) -> Option<Result<Texel, String>> {
        let request = plane.request(at.map(u32::cast_signed), [0.0, 1.0]);
        let pipeline = self.pipeline(plane.image, engine);
        let answer = run(&mut self.texel, &pipeline, plane, request, engine)?;
        Some(answer.map(|(asked, found)| Texel {
            place: asked.only.map(i32::cast_unsigned),
            bits: found.texel,
        }))
    }

    /// Asks for a survey whose histogram spans `range`. Returns the latest one of this plane.
    pub(super) fn survey(
        &mut self,
        plane: Plane<'_>,
        range: [f32; 2],
        engine: &mut Engine,
    ) -> Option<Result<Survey, String>> {
        let pipeline = self.pipeline(plane.image, engine);
        let answer =
            run(&mut self.survey, &pipeline, plane, plane.request([-1; 2], range), engine)?;
        Some(answer.map(|(_, survey)| survey))
    }

    pub(super) fn forget_survey(&mut self) {
        self.survey.forget();
    }

    fn pipeline(&mut self, image: &Image, engine: &Engine) -> LivePipeline {
        macro_rules! shader {
            ($name:literal) => {
                ($name, include_spirv!(concat!("../../shaders/", $name, ".comp.spv")))
            };
        }
        let (name, spirv) = match (Numeric::of(image.format()), image.kind(), image.samples()) {
            (Numeric::Unsigned, ..) => shader!("probe_unsigned"),
            (Numeric::Signed, ..) => shader!("probe_signed"),
            (Numeric::Float, vk::ImageType::TYPE_1D, _) => shader!("probe_1d"),
            (Numeric::Float, vk::ImageType::TYPE_3D, _) => shader!("probe_3d"),
            (Numeric::Float, _, 1) => shader!("probe_2d"),
            (Numeric::Float, ..) => shader!("probe_samples"),
        };
        let build = || {
            // SAFETY: the shader is valid, and stays inside the plane and a `Survey`.
            let source = unsafe { ShaderSource::from_spirv(name, spirv) };
            engine.gpu.compute_pipeline(name, source, |desc| desc)
        };
        self.pipelines.entry(name).or_insert_with(build).clone()
    }
}

fn run(
    reader: &mut Reader<Request>,
    pipeline: &LivePipeline,
    plane: Plane<'_>,
    request: Request,
    engine: &mut Engine,
) -> Option<Result<(Constants, Survey), String>> {
    let Some(pipeline) = pipeline.try_get() else {
        let error = pipeline.error();
        if error.is_none() {
            engine.mark_busy();
        }
        return error.map(|error| Err(error.to_string()));
    };
    let (_, constants) = request;
    reader.ask(&request, (plane.contents, Queue::Graphics), engine, |encoder, result| {
        let layer = plane.layer.min(plane.image.layer_count() - 1);
        let part = plane.image.mip(plane.mip).layer(layer);
        let groups = if constants.only[0] < 0 { constants.size[1].min(MOST_GROUPS) } else { 1 };
        encoder.fill_buffer(result, 0)?;
        let bindings = [Binding::image(part), Binding::buffer(result)];
        encoder.compute(&pipeline).push(0, &bindings).constants(&constants).dispatch([groups, 1, 1])
    });
    let ((_, asked), bytes) = reader.answer().filter(|((id, _), _)| *id == plane.id())?;
    Some(bytes.map(|bytes| (*asked, bytemuck::pod_read_unaligned(bytes))).map_err(Into::into))
}
