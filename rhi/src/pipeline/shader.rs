//! SPIR-V, and what it declares.

use std::{
    ffi::CString,
    fmt,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
};

use ash::vk::{self, DescriptorType as Kind, ImageViewType as View, ShaderStageFlags as Stage};
use spirq::{
    ReflectConfig,
    entry_point::ExecutionModel,
    spirv::Dim,
    ty::{AccessType, DescriptorType, ScalarType, Type},
    var::Variable,
};

use super::workgroup::{self, Workgroup};
use crate::{
    Result,
    context::Slot,
    error::{refusal, require, require_support},
    format::Numeric,
};

/// A vertex, fragment or compute shader. It belongs to no device, and clones share it.
#[derive(Clone)]
pub struct Shader(pub(super) Arc<Reflection>);

pub(super) struct Reflection {
    name: Box<str>,
    pub spirv: Box<[u32]>,
    pub entry: CString,
    pub stage: Stage,
    pub bindings: Vec<Declared>,
    /// The bytes of its push constants.
    pub constants: u32,
    /// The location and kind of each vertex input.
    pub inputs: Vec<(u32, Option<Numeric>)>,
    pub workgroup: Workgroup,
}

pub(super) struct Declared {
    pub set: u32,
    pub slot: Slot,
    pub writes: bool,
}

impl Shader {
    /// Reflects SPIR-V with one entry point, or several of which one is `main`.
    ///
    /// # Errors
    /// If it cannot be parsed, is of another stage, or declares texel buffers, input attachments
    /// or acceleration structures.
    ///
    /// # Safety
    /// The SPIR-V must be valid on every device where it is used, with the stages, topology and
    /// specialization constants that it is used with: points need `gl_PointSize`. It must use its
    /// bindings as it declares them, with images of the formats that it names, filter through a
    /// separate sampler only what can be filtered, and index only filled places of arrays. It must
    /// not write past a binding's range: robustness keeps such a write only within the buffer.
    pub unsafe fn new(name: &str, spirv: &[u32]) -> Result<Self> {
        let object = format_args!("shader {name:?}");
        let remedy = "compile it for Vulkan 1.3 or earlier";
        require!(spirv.len() > 5 && spirv[0] == 0x0723_0203, object, ("it is not SPIR-V"), remedy);
        let reflect = || ReflectConfig::new().spv(spirv).ref_all_rscs(true).reflect();
        let entries = match catch_unwind(AssertUnwindSafe(reflect)) {
            Ok(Ok(entries)) => entries,
            Ok(Err(cause)) => {
                return Err(refusal!(Misuse, object, ("it cannot be reflected: {cause}"), remedy));
            }
            Err(_) => return Err(refusal!(Misuse, object, ("it is damaged"), remedy)),
        };
        let entry = entries
            .iter()
            .find(|entry| entry.name == "main" || entries.len() == 1)
            .ok_or_else(|| {
                refusal!(
                    Misuse,
                    object,
                    ("it has {} entry points", entries.len()),
                    "name one of them `main`"
                )
            })?;
        let stage = match entry.exec_model {
            ExecutionModel::Vertex => Stage::VERTEX,
            ExecutionModel::Fragment => Stage::FRAGMENT,
            ExecutionModel::GLCompute => Stage::COMPUTE,
            other => {
                let remedy = "make its pipeline yourself, and record it with `raw`";
                return Err(refusal!(Unsupported, object, ("it is a {other:?} shader"), remedy));
            }
        };
        let mut reflection = Reflection {
            name: name.into(),
            spirv: spirv.into(),
            entry: CString::new(entry.name.as_str()).unwrap_or_default(),
            stage,
            bindings: Vec::new(),
            constants: 0,
            inputs: Vec::new(),
            workgroup: workgroup::of(entry, spirv),
        };
        entry.vars.iter().try_for_each(|variable| reflection.add(variable, &object))?;
        Ok(Self(Arc::new(reflection)))
    }

    /// The name it was given.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The stage of its entry point.
    pub fn stage(&self) -> vk::ShaderStageFlags {
        self.0.stage
    }
}

impl Reflection {
    fn add(&mut self, variable: &Variable, object: &dyn fmt::Display) -> Result<()> {
        match variable {
            Variable::Descriptor { desc_bind, desc_ty, ty, nbind, .. } => {
                let (set, binding) = desc_bind.into_inner();
                let (kind, access) = match desc_ty {
                    DescriptorType::Sampler() => (Some(Kind::SAMPLER), None),
                    DescriptorType::CombinedImageSampler() => {
                        (Some(Kind::COMBINED_IMAGE_SAMPLER), None)
                    }
                    DescriptorType::SampledImage() => (Some(Kind::SAMPLED_IMAGE), None),
                    DescriptorType::UniformBuffer() => (Some(Kind::UNIFORM_BUFFER), None),
                    DescriptorType::StorageImage(access) => {
                        (Some(Kind::STORAGE_IMAGE), Some(access))
                    }
                    DescriptorType::StorageBuffer(access) => {
                        (Some(Kind::STORAGE_BUFFER), Some(access))
                    }
                    _ => (None, None),
                };
                require_support!(
                    kind.is_some(),
                    object,
                    ("set {set}, binding {binding} is {desc_ty:?}, which Kelson does not bind"),
                    "use a storage buffer or an image",
                );
                let slot = slot(binding, kind.unwrap_or_default(), *nbind, ty);
                let writes = access.is_some_and(|access| *access != AccessType::ReadOnly);
                self.bindings.push(Declared { set, slot, writes });
            }
            Variable::PushConstant { ty, .. } => {
                self.constants =
                    self.constants.max(ty.nbyte().unwrap_or(0).next_multiple_of(4) as u32);
            }
            Variable::Input { location, ty, .. } if self.stage == Stage::VERTEX => {
                let (scalar, locations) = attributes(ty);
                let numeric = scalar.and_then(numeric);
                self.inputs.extend((0..locations).map(|column| (location.loc() + column, numeric)));
            }
            _ => {}
        }
        Ok(())
    }
}

/// The kind of number of a vertex input, and how many locations it takes.
fn attributes(ty: &Type) -> (Option<&ScalarType>, u32) {
    match ty {
        Type::Scalar(scalar) => (Some(scalar), 1),
        Type::Vector(vector) => (Some(&vector.scalar_ty), 1),
        Type::Matrix(matrix) => (Some(&matrix.vector_ty.scalar_ty), matrix.nvector),
        Type::Array(array) => {
            let (scalar, each) = attributes(&array.element_ty);
            (scalar, each.saturating_mul(array.nelement.unwrap_or(1)))
        }
        _ => (None, 1),
    }
}

fn numeric(scalar: &ScalarType) -> Option<Numeric> {
    match scalar {
        ScalarType::Float { .. } => Some(Numeric::Float),
        ScalarType::Integer { is_signed: true, .. } => Some(Numeric::Signed),
        ScalarType::Integer { is_signed: false, .. } => Some(Numeric::Unsigned),
        _ => None,
    }
}

fn slot(binding: u32, kind: Kind, count: u32, ty: &Type) -> Slot {
    let sampled = match ty {
        Type::CombinedImageSampler(combined) => Some(&combined.sampled_image_ty),
        Type::SampledImage(image) => Some(image),
        _ => None,
    };
    let (dim, array, multisampled) = match (sampled, ty) {
        (Some(image), _) => (image.dim, image.is_array, image.is_multisampled),
        (_, Type::StorageImage(image)) => (image.dim, image.is_array, image.is_multisampled),
        _ => (Dim::Dim2D, false, false),
    };
    let view = match (dim, array) {
        (Dim::Dim1D, false) => View::TYPE_1D,
        (Dim::Dim1D, true) => View::TYPE_1D_ARRAY,
        (Dim::Dim3D, _) => View::TYPE_3D,
        (Dim::DimCube, false) => View::CUBE,
        (Dim::DimCube, true) => View::CUBE_ARRAY,
        (_, false) => View::TYPE_2D,
        (_, true) => View::TYPE_2D_ARRAY,
    };
    let numeric = sampled.and_then(|image| numeric(&image.scalar_ty));
    Slot { binding, kind, count, view, multisampled, numeric }
}

impl fmt::Debug for Shader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "shader {:?}", self.name())
    }
}
