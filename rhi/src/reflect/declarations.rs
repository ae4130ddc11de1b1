//! A module's types, constants and global variables, once it is specialized.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use spirv::{BuiltIn, Decoration, Op, StorageClass};

use super::{
    Constant, Constants, Fault, Id, Module, Result,
    constants::{Value, Values},
    leading,
    module::Instruction,
};
use crate::format::Numeric;

/// A scalar, a vector or a matrix.
#[derive(Clone, Copy)]
pub(super) struct Numbers {
    /// `None` for booleans.
    pub numeric: Option<Numeric>,
    /// From 1 to 64 bits.
    pub width: u32,
    pub rows: u32,
    pub columns: u32,
}

/// The operands of an `OpTypeImage`.
#[derive(Clone, Copy)]
pub(super) struct ImageType {
    pub numeric: Option<Numeric>,
    pub dim: u32,
    pub arrayed: bool,
    pub multisampled: bool,
    pub storage: bool,
    pub format: u32,
}

/// What is left of a type without its arrays.
#[derive(Clone, Copy)]
pub(super) enum Element<'a> {
    Numbers(Numbers),
    Struct { id: Id, members: &'a [Id], end: u64, packed: u64 },
    Pointer { to: Option<Id> },
    Image(ImageType),
    SampledImage(ImageType),
    Sampler,
    AccelerationStructure,
    Other,
}

/// A type, as an element within any number of arrays.
#[derive(Clone, Copy)]
pub(super) struct Type<'a> {
    pub element: Element<'a>,
    /// The elements in all its arrays: 1 if there is none, and 0 if one is a run-time array.
    pub count: u64,
    /// The type within its outermost array.
    pub inner: Option<Id>,
    /// The offset of the last element.
    last: u64,
    /// An array in it has a length that the constants leave undefined, or below 1.
    undefined: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Variable {
    pub class: Option<StorageClass>,
    /// What it holds.
    pub ty: Id,
}

pub(super) struct Declarations<'a> {
    pub module: &'a Module,
    types: FxHashMap<Id, Type<'a>>,
    pub values: Values,
    pub variables: BTreeMap<Id, Variable>,
    /// The constant that is decorated as the size of a workgroup.
    pub workgroup: Option<Id>,
    /// Those of the given constants that the module has, each in the module's width.
    pub constants: Constants,
}

impl<'a> Type<'a> {
    fn of(element: Element<'a>) -> Self {
        Self { element, count: 1, inner: None, last: 0, undefined: false }
    }

    /// Its bytes with no padding, which is the least that shared memory can take.
    pub(super) fn packed(&self) -> u64 {
        self.count.saturating_mul(match self.element {
            Element::Numbers(Numbers { numeric, width, rows, columns }) => {
                u64::from(rows * columns * numeric.map_or(4, |_| width / 8))
            }
            Element::Struct { packed, .. } => packed,
            Element::Pointer { .. } => 8,
            _ => 0,
        })
    }
}

impl<'a> Declarations<'a> {
    pub(super) fn new(module: &'a Module, given: &Constants) -> Result<Self> {
        let mut all = Self {
            module,
            types: FxHashMap::default(),
            values: Values::default(),
            variables: BTreeMap::new(),
            workgroup: None,
            constants: Constants::new(),
        };
        for instruction @ Instruction { op, operands, .. } in module.preamble() {
            match op {
                Op::Variable => {
                    let [pointer, id, class] = leading(operands)?;
                    let Element::Pointer { to: Some(ty) } = all.any(pointer)?.element else {
                        return Err(Fault::Damaged("a variable is not a pointer"));
                    };
                    all.variables.insert(id, Variable { class: StorageClass::from_u32(class), ty });
                }
                Op::UntypedVariableKHR => {
                    if let [_, id, class, ty, ..] = *operands {
                        let class = StorageClass::from_u32(class);
                        all.variables.insert(id, Variable { class, ty });
                    }
                }
                _ if op.is_type() => {
                    let [id] = leading(operands)?;
                    let ty = all.declare_type(op, id, &operands[1..])?;
                    all.types.insert(id, ty);
                }
                _ if op.is_constant() => all.declare_constant(instruction, given)?,
                _ => {}
            }
        }
        Ok(all)
    }

    fn any(&self, id: Id) -> Result<Type<'a>> {
        self.types.get(&id).copied().ok_or(Fault::Damaged("a type is missing"))
    }

    /// A type whose size matters.
    pub(super) fn ty(&self, id: Id) -> Result<Type<'a>> {
        let ty = self.any(id)?;
        if ty.undefined {
            return Err(Fault::Constants("an array's length is undefined, or below 1".into()));
        }
        Ok(ty)
    }

    fn numbers(&self, id: Id) -> Option<Numbers> {
        match self.types.get(&id)? {
            Type { element: Element::Numbers(numbers), inner: None, .. } => Some(*numbers),
            _ => None,
        }
    }

    fn declare_type(&self, op: Op, id: Id, operands: &'a [u32]) -> Result<Type<'a>> {
        let scalar = |numeric, width| match width {
            1..=64 => Element::Numbers(Numbers { numeric, width, rows: 1, columns: 1 }),
            _ => Element::Other,
        };
        Ok(Type::of(match op {
            Op::TypeBool => scalar(None, 1),
            Op::TypeFloat => scalar(Some(Numeric::Float), leading::<1>(operands)?[0]),
            Op::TypeInt => match leading(operands)? {
                [width, 0] => scalar(Some(Numeric::Unsigned), width),
                [width, _] => scalar(Some(Numeric::Signed), width),
            },
            Op::TypeVector | Op::TypeMatrix => {
                let [part, count] = leading(operands)?;
                match self.numbers(part).filter(|_| (1..=1024).contains(&count)) {
                    Some(part) if op == Op::TypeVector => {
                        Element::Numbers(Numbers { rows: count, ..part })
                    }
                    Some(part) => Element::Numbers(Numbers { columns: count, ..part }),
                    None => Element::Other,
                }
            }
            Op::TypeImage => {
                let [texel, dim, _, arrayed, multisampled, sampled, format] = leading(operands)?;
                Element::Image(ImageType {
                    numeric: self.numbers(texel).and_then(|numbers| numbers.numeric),
                    dim,
                    arrayed: arrayed != 0,
                    multisampled: multisampled != 0,
                    storage: sampled == 2,
                    format,
                })
            }
            Op::TypeSampledImage => match self.any(leading::<1>(operands)?[0])?.element {
                Element::Image(image) => Element::SampledImage(image),
                _ => return Err(Fault::Damaged("a sampled image has no image")),
            },
            Op::TypeSampler => Element::Sampler,
            Op::TypeAccelerationStructureKHR => Element::AccelerationStructure,
            Op::TypePointer => Element::Pointer { to: Some(leading::<2>(operands)?[1]) },
            Op::TypeForwardPointer | Op::TypeUntypedPointerKHR => Element::Pointer { to: None },
            Op::TypeArray => {
                let [inner, length] = leading(operands)?;
                let length = self.values.component(length, 0).filter(|length| length.signed() > 0);
                let array = self.array(id, inner, length.map_or(1, |length| length.bits))?;
                return Ok(Type { undefined: array.undefined || length.is_none(), ..array });
            }
            Op::TypeRuntimeArray => return self.array(id, leading::<1>(operands)?[0], 0),
            Op::TypeStruct => return self.structure(id, operands),
            _ => Element::Other,
        }))
    }

    fn array(&self, id: Id, inner: Id, length: u64) -> Result<Type<'a>> {
        let ty = self.any(inner)?;
        let stride = self.module.decoration(id, Decoration::ArrayStride).unwrap_or(0);
        let before = length.saturating_sub(1).saturating_mul(stride.into());
        Ok(Type {
            count: ty.count.saturating_mul(length),
            inner: Some(inner),
            last: ty.last.saturating_add(before),
            ..ty
        })
    }

    /// Its end is that of whichever member lies last, in any order of declaration.
    fn structure(&self, id: Id, members: &'a [Id]) -> Result<Type<'a>> {
        let mut end = 0;
        let mut packed = 0_u64;
        let mut undefined = false;
        for (index, member) in (0..).zip(members) {
            let ty = self.any(*member)?;
            let decoration = |decoration| self.module.of_member(id, index, decoration);
            let size = match ty.element {
                Element::Numbers(Numbers { width, rows, columns, .. }) => {
                    let [lines, each] = match decoration(Decoration::RowMajor) {
                        Some(_) if columns > 1 => [rows, columns],
                        _ => [columns, rows],
                    };
                    let stride = decoration(Decoration::MatrixStride).unwrap_or(0);
                    u64::from(lines - 1) * u64::from(stride) + u64::from(each * width / 8)
                }
                Element::Struct { end, .. } => end,
                Element::Pointer { .. } => 8,
                _ => 0,
            };
            let extent = if ty.count == 0 { 0 } else { ty.last.saturating_add(size) };
            let offset = decoration(Decoration::Offset).unwrap_or(0);
            end = extent.saturating_add(offset.into()).max(end);
            packed = packed.saturating_add(ty.packed());
            undefined |= ty.undefined;
        }
        Ok(Type { undefined, ..Type::of(Element::Struct { id, members, end, packed }) })
    }

    fn declare_constant(&mut self, instruction: Instruction<'_>, given: &Constants) -> Result<()> {
        let [ty, id] = leading(instruction.operands)?;
        let operands = &instruction.operands[2..];
        let numbers = self.numbers(ty);
        let rows = numbers.map_or(1, |numbers| numbers.rows);
        let width = numbers.map_or(64, |numbers| numbers.width);
        let scalar = |bits| Some(Value::Scalar(Constant::new(bits, width)));
        let value = match instruction.op {
            Op::ConstantTrue | Op::SpecConstantTrue => scalar(1),
            Op::ConstantNull if rows > 1 => Some(self.values.splat(Constant::new(0, width), rows)),
            Op::ConstantFalse | Op::SpecConstantFalse | Op::ConstantNull => scalar(0),
            Op::Constant | Op::SpecConstant => {
                scalar(operands.iter().rfold(0, |high, word| high << 32 | u64::from(*word)))
            }
            Op::ConstantComposite | Op::SpecConstantComposite => {
                Some(self.values.composite(operands))
            }
            Op::ConstantCompositeReplicateEXT | Op::SpecConstantCompositeReplicateEXT => {
                Some(self.values.composite(&leading::<1>(operands)?.repeat(rows as usize)))
            }
            Op::SpecConstantOp => Op::from_u32(leading::<1>(operands)?[0])
                .and_then(|op| self.values.evaluate(op, &operands[1..], rows, width)),
            _ => None,
        };
        let number = self.module.decoration(id, Decoration::SpecId);
        let value = match number.and_then(|number| given.get_key_value(&number)) {
            Some((&number, &constant)) => scalar(self.specialize(number, constant, width)?),
            None => value,
        };
        if let Some(value) = value {
            self.values.define(id, value);
        }
        if self.module.decoration(id, Decoration::BuiltIn) == Some(BuiltIn::WorkgroupSize as u32) {
            self.workgroup = Some(id);
        }
        Ok(())
    }

    /// Notes a given constant as the driver must get it, and returns its bits.
    fn specialize(&mut self, number: u32, given: Constant, width: u32) -> Result<u64> {
        let constant = match width {
            1 => Constant::of(u32::from(given.bits != 0)),
            _ if width == given.width => given,
            _ => {
                let text = format!("constant {number} has {width} bits, not {}", given.width);
                return Err(Fault::Constants(text));
            }
        };
        self.constants.insert(number, constant);
        Ok(constant.bits)
    }
}
