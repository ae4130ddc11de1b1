//! What an entry point needs of its pipeline.

use ash::vk::{self, Format as F, ImageViewType as View};
use spirv::{BuiltIn, Decoration, Dim, ExecutionMode, Op, StorageClass};

use super::{
    Constants, EntryPoint, Fault, Id, Location, Module, Result,
    declarations::{Declarations, Element, ImageType, Variable},
    locations,
    uses::Uses,
};
use crate::{kinds::DescriptorKind, slot::Slot};

/// Vulkan's format for each of SPIR-V's, in the order of their enumeration.
#[rustfmt::skip]
const FORMATS: [F; 42] = [
    F::UNDEFINED, F::R32G32B32A32_SFLOAT, F::R16G16B16A16_SFLOAT, F::R32_SFLOAT, F::R8G8B8A8_UNORM,
    F::R8G8B8A8_SNORM, F::R32G32_SFLOAT, F::R16G16_SFLOAT, F::B10G11R11_UFLOAT_PACK32, F::R16_SFLOAT,
    F::R16G16B16A16_UNORM, F::A2B10G10R10_UNORM_PACK32, F::R16G16_UNORM, F::R8G8_UNORM, F::R16_UNORM,
    F::R8_UNORM, F::R16G16B16A16_SNORM, F::R16G16_SNORM, F::R8G8_SNORM, F::R16_SNORM, F::R8_SNORM,
    F::R32G32B32A32_SINT, F::R16G16B16A16_SINT, F::R8G8B8A8_SINT, F::R32_SINT, F::R32G32_SINT,
    F::R16G16_SINT, F::R8G8_SINT, F::R16_SINT, F::R8_SINT,
    F::R32G32B32A32_UINT, F::R16G16B16A16_UINT, F::R8G8B8A8_UINT, F::R32_UINT,
    F::A2B10G10R10_UINT_PACK32, F::R32G32_UINT, F::R16G16_UINT, F::R8G8_UINT, F::R16_UINT, F::R8_UINT,
    F::R64_UINT, F::R64_SINT,
];

/// Of the module's variables, only those that the entry point uses count.
#[derive(Debug, Default)]
pub(crate) struct Interface {
    /// A binding that is declared twice is here twice.
    pub bindings: Vec<Declared>,
    /// Where the last member of its push constants ends.
    pub push_constants: u64,
    pub inputs: Vec<Location>,
    pub outputs: Vec<Location>,
    /// Those that are variables of their own, and not members of a block.
    pub built_in_inputs: Vec<BuiltIn>,
    /// Those that it writes.
    pub built_in_outputs: Vec<BuiltIn>,
    /// 1 each for a stage that has no workgroups.
    pub workgroup: [u32; 3],
    /// The bytes of its shared variables, without padding.
    pub shared_memory: u64,
    /// The same of what a task shader passes to its mesh shaders.
    pub task_payload: u64,
    /// Its execution modes, with their operands evaluated.
    pub modes: Vec<(ExecutionMode, Vec<u32>)>,
    /// What to give the driver.
    pub constants: Constants,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Declared {
    pub set: u32,
    pub slot: Slot,
    pub writes: bool,
}

impl Module {
    pub(crate) fn interface(&self, entry: &EntryPoint, constants: &Constants) -> Result<Interface> {
        let declarations = Declarations::new(self, constants)?;
        let uses = Uses::of(&declarations, entry)?;
        let mut interface = Interface {
            inputs: locations::of(&declarations, entry, StorageClass::Input)?,
            outputs: locations::of(&declarations, entry, StorageClass::Output)?,
            built_in_inputs: built_in_inputs(&declarations, entry),
            built_in_outputs: uses.written_built_ins.clone(),
            modes: modes(&declarations, entry)?,
            ..Interface::default()
        };
        interface.workgroup = workgroup(&declarations, &interface)?;
        let used = declarations.variables.iter().filter(|(id, _)| uses.touched.contains(id));
        for (&id, &variable) in used {
            match variable.class {
                Some(StorageClass::PushConstant) => {
                    if let Element::Struct { end, .. } = declarations.ty(variable.ty)?.element {
                        interface.push_constants = interface.push_constants.max(end);
                    }
                }
                Some(StorageClass::Workgroup) => {
                    let ty = declarations.ty(variable.ty)?;
                    // Shared blocks with an explicit layout all lie over each other.
                    interface.shared_memory = match ty.element {
                        Element::Struct { id, end, .. }
                            if self.decoration(id, Decoration::Block).is_some() =>
                        {
                            interface.shared_memory.max(end)
                        }
                        _ => interface.shared_memory.saturating_add(ty.packed()),
                    };
                }
                Some(StorageClass::TaskPayloadWorkgroupEXT) => {
                    interface.task_payload = declarations.ty(variable.ty)?.packed();
                }
                Some(
                    StorageClass::UniformConstant
                    | StorageClass::Uniform
                    | StorageClass::StorageBuffer,
                ) => interface.bindings.push(binding(&declarations, &uses, id, variable)?),
                _ => {}
            }
        }
        Ok(Interface { constants: declarations.constants, ..interface })
    }
}

impl Interface {
    /// The operands of an execution mode, if it has that mode.
    pub(crate) fn mode(&self, mode: ExecutionMode) -> Option<&[u32]> {
        self.modes.iter().find(|(found, _)| *found == mode).map(|(_, operands)| &operands[..])
    }
}

fn built_in_inputs(declarations: &Declarations<'_>, entry: &EntryPoint) -> Vec<BuiltIn> {
    let input = Some(StorageClass::Input);
    let built_in = |&id: &Id| {
        declarations.variables.get(&id).filter(|variable| variable.class == input)?;
        BuiltIn::from_u32(declarations.module.decoration(id, Decoration::BuiltIn)?)
    };
    entry.variables.iter().filter_map(built_in).collect()
}

fn number(declarations: &Declarations<'_>, id: Id, component: usize) -> Result<u32> {
    let constant = declarations.values.component(id, component);
    let undefined = || Fault::Constants("the size of its workgroup is undefined".into());
    Ok(constant.ok_or_else(undefined)?.bits.try_into().unwrap_or(u32::MAX))
}

fn modes(
    declarations: &Declarations<'_>,
    entry: &EntryPoint,
) -> Result<Vec<(ExecutionMode, Vec<u32>)>> {
    let mut modes = Vec::new();
    for instruction in declarations.module.preamble() {
        if let Op::ExecutionMode | Op::ExecutionModeId = instruction.op
            && let [function, mode, operands @ ..] = instruction.operands
            && *function == entry.function
            && let Some(mode) = ExecutionMode::from_u32(*mode)
        {
            if mode == ExecutionMode::LocalSizeId {
                let sides = operands.iter().map(|id| number(declarations, *id, 0));
                modes.push((ExecutionMode::LocalSize, sides.collect::<Result<_>>()?));
            } else if instruction.op == Op::ExecutionMode {
                modes.push((mode, operands.to_vec()));
            }
        }
    }
    Ok(modes)
}

/// A constant that is decorated as the size overrules the execution mode.
fn workgroup(declarations: &Declarations<'_>, interface: &Interface) -> Result<[u32; 3]> {
    if let Some(id) = declarations.workgroup {
        let side = |axis| number(declarations, id, axis);
        return Ok([side(0)?, side(1)?, side(2)?]);
    }
    interface.mode(ExecutionMode::LocalSize).map_or(Ok([1; 3]), super::leading)
}

fn binding(
    declarations: &Declarations<'_>,
    uses: &Uses,
    id: Id,
    variable: Variable,
) -> Result<Declared> {
    let module = declarations.module;
    let (Some(set), Some(binding)) = (
        module.decoration(id, Decoration::DescriptorSet),
        module.decoration(id, Decoration::Binding),
    ) else {
        return Err(Fault::Unsupported("a resource has no set or no binding".into()));
    };
    let ty = declarations.ty(variable.ty)?;
    let mut read_only = module.decoration(id, Decoration::NonWritable).is_some();
    let unknown =
        || Fault::Unsupported(format!("set {set}, binding {binding} is of an unknown kind"));
    let mut slot = match ty.element {
        Element::Sampler => Slot::new(binding, DescriptorKind::Sampler),
        Element::AccelerationStructure => Slot::new(binding, DescriptorKind::AccelerationStructure),
        Element::Image(image) => image_slot(binding, image, false).ok_or_else(unknown)?,
        Element::SampledImage(image) => image_slot(binding, image, true).ok_or_else(unknown)?,
        Element::Struct { id, members, end, .. } => {
            let storage = variable.class == Some(StorageClass::StorageBuffer)
                || module.decoration(id, Decoration::BufferBlock).is_some();
            let kind =
                if storage { DescriptorKind::StorageBuffer } else { DescriptorKind::UniformBuffer };
            read_only |= (0..members.len() as u32)
                .all(|member| module.of_member(id, member, Decoration::NonWritable).is_some());
            Slot { min_size: end, ..Slot::new(binding, kind) }
        }
        Element::Numbers(_) | Element::Pointer { .. } | Element::Other => return Err(unknown()),
    };
    slot.count = ty.count.try_into().unwrap_or(u32::MAX);
    let compared = uses.compared.contains(&id);
    // Each element of a table may be sampled in its own way.
    if slot.count > 0 && slot.kind == DescriptorKind::SampledImage {
        slot.compares = compared.then_some(true);
    } else if slot.count > 0 && compared != uses.sampled.contains(&id) {
        slot.compares = Some(compared);
    }
    Ok(Declared { set, slot, writes: slot.kind.row().writable && !read_only })
}

fn image_slot(binding: u32, image: ImageType, with_sampler: bool) -> Option<Slot> {
    let kind = match (image.storage, with_sampler) {
        (true, _) => DescriptorKind::StorageImage,
        (false, true) => DescriptorKind::CombinedImageSampler,
        (false, false) => DescriptorKind::SampledImage,
    };
    let (kind, views) = match Dim::from_u32(image.dim)? {
        Dim::Dim1D => (kind, [View::TYPE_1D, View::TYPE_1D_ARRAY]),
        Dim::Dim2D => (kind, [View::TYPE_2D, View::TYPE_2D_ARRAY]),
        Dim::Dim3D => (kind, [View::TYPE_3D; 2]),
        Dim::DimCube => (kind, [View::CUBE, View::CUBE_ARRAY]),
        Dim::DimBuffer if image.storage => (DescriptorKind::StorageTexelBuffer, [View::TYPE_2D; 2]),
        Dim::DimBuffer => (DescriptorKind::UniformTexelBuffer, [View::TYPE_2D; 2]),
        Dim::DimSubpassData => (DescriptorKind::InputAttachment, [View::TYPE_2D; 2]),
        Dim::DimRect | Dim::DimTileImageDataEXT => return None,
    };
    let format = *FORMATS.get(image.format as usize)?;
    Some(Slot {
        view: views[usize::from(image.arrayed)],
        multisampled: image.multisampled,
        numeric: image.numeric,
        format: if image.storage { format } else { vk::Format::UNDEFINED },
        ..Slot::new(binding, kind)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The table leans on the order of the enumeration; the names are an independent source.
    #[test]
    fn formats_agree_with_their_names() {
        for (number, format) in (0..).zip(FORMATS).skip(1) {
            let name = format!("{:?}", spirv::ImageFormat::from_u32(number).unwrap());
            let ours = format!("{format:?}");
            let suffixes = [("ui", "UINT"), ("i", "SINT"), ("f", "FLOAT"), ("Snorm", "SNORM")];
            let suffix = suffixes.iter().find(|(suffix, _)| name.ends_with(suffix));
            assert!(ours.contains(suffix.map_or("UNORM", |(_, ours)| ours)), "{name}: {ours}");
            if !ours.contains("PACK") {
                let letters: String = name.chars().take_while(char::is_ascii_alphabetic).collect();
                let bits: String = name.chars().filter(char::is_ascii_digit).collect();
                let spelt = letters
                    .to_uppercase()
                    .chars()
                    .map(|c| format!("{c}{bits}"))
                    .collect::<String>();
                assert!(ours.starts_with(&format!("{spelt}_")), "{name}: {ours}");
            }
        }
    }
}
