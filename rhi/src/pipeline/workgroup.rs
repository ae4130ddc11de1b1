//! The size of a compute shader's workgroup.

use spirq::{
    constant::ConstantValue,
    entry_point::EntryPoint,
    spirv::{BuiltIn, Decoration, ExecutionMode, Op},
};

/// Each side, and the specialization constant that overrides it.
pub(super) type Workgroup = [(u32, Option<u32>); 3];

pub(super) fn of(entry: &EntryPoint, spirv: &[u32]) -> Workgroup {
    built_in(spirv).unwrap_or_else(|| execution_mode(entry))
}

fn execution_mode(entry: &EntryPoint) -> Workgroup {
    let sized = |mode| matches!(mode, ExecutionMode::LocalSize | ExecutionMode::LocalSizeId);
    let mode = entry.exec_modes.iter().find(|mode| sized(mode.exec_mode));
    std::array::from_fn(|axis| match mode.and_then(|mode| mode.operands.get(axis)) {
        Some(side) => match side.value {
            ConstantValue::U32(value) => (value, side.spec_id),
            ConstantValue::S32(value) => (value.unsigned_abs(), side.spec_id),
            _ => (1, side.spec_id),
        },
        None => (1, None),
    })
}

/// A constant decorated as `WorkgroupSize` overrules the execution mode, and spirq does not report
/// it. It is what `local_size_x_id` often compiles to.
fn built_in(spirv: &[u32]) -> Option<Workgroup> {
    let decorations = |kind: Decoration| {
        operands(spirv, &[Op::Decorate]).filter_map(move |operands| match *operands {
            [target, found, value] if found == kind as u32 => Some((target, value)),
            _ => None,
        })
    };
    let definition = |kinds, id| {
        operands(spirv, kinds).find_map(|operands| operands.get(1..)?.strip_prefix(&[id]))
    };
    let side = |id| {
        let value = *definition(&[Op::Constant, Op::SpecConstant], id)?.first()?;
        let constant = decorations(Decoration::SpecId).find(|(target, _)| *target == id);
        Some((value, constant.map(|(_, number)| number)))
    };
    let size = BuiltIn::WorkgroupSize as u32;
    let (id, _) = decorations(Decoration::BuiltIn).find(|(_, which)| *which == size)?;
    match *definition(&[Op::ConstantComposite, Op::SpecConstantComposite], id)? {
        [x, y, z] => Some([side(x)?, side(y)?, side(z)?]),
        _ => None,
    }
}

/// The operands of each instruction of these kinds.
fn operands<'a>(spirv: &'a [u32], kinds: &'static [Op]) -> impl Iterator<Item = &'a [u32]> {
    const HEADER: usize = 5;
    let mut rest = &spirv[HEADER..];
    let instructions = std::iter::from_fn(move || {
        let len = (*rest.first()? >> 16) as usize;
        rest.split_off(..len)?.split_first()
    });
    let wanted = move |first: u32| kinds.iter().any(|kind| *kind as u32 == first & 0xffff);
    instructions.filter(move |(first, _)| wanted(**first)).map(|(_, operands)| operands)
}
