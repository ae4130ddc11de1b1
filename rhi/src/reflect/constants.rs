//! Specialization constants, and the expressions that a module builds from them.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use spirv::Op;

use super::Id;

/// The values that a pipeline gives, by constant id.
pub(crate) type Constants = BTreeMap<u32, Constant>;

/// A scalar of at most 64 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Constant {
    /// Those above the width are 0.
    pub bits: u64,
    /// From 1 to 64.
    pub width: u32,
}

impl Constant {
    pub(crate) fn of<T: bytemuck::NoUninit>(value: T) -> Self {
        const {
            assert!(matches!(size_of::<T>(), 1 | 2 | 4 | 8), "a constant is a number or a bool");
        };
        let bytes = bytemuck::bytes_of(&value);
        let bits = match bytes.len() {
            1 => bytes[0].into(),
            2 => bytemuck::pod_read_unaligned::<u16>(bytes).into(),
            4 => bytemuck::pod_read_unaligned::<u32>(bytes).into(),
            _ => bytemuck::pod_read_unaligned(bytes),
        };
        Self { bits, width: 8 * bytes.len() as u32 }
    }

    /// As a `VkSpecializationInfo` holds it.
    pub(crate) fn bytes(self) -> Vec<u8> {
        let len = self.width as usize / 8;
        let skipped = if cfg!(target_endian = "big") { 8 - len } else { 0 };
        self.bits.to_ne_bytes()[skipped..][..len].to_vec()
    }

    pub(super) fn new(bits: u64, width: u32) -> Self {
        Self { bits: bits & u64::MAX >> (64 - width), width }
    }

    pub(super) fn signed(self) -> i64 {
        (self.bits << (64 - self.width)) as i64 >> (64 - self.width)
    }
}

#[derive(Clone)]
pub(super) enum Value {
    Scalar(Constant),
    /// Places in [`Values::all`], each before the composite's own.
    Composite(Vec<Option<usize>>),
}

/// The constants whose value is known. One that is undefined, as after a division by zero, or that
/// takes arithmetic on floats, is left out. That matters only if it sizes something.
#[derive(Default)]
pub(super) struct Values {
    all: Vec<Value>,
    places: FxHashMap<Id, usize>,
}

impl Values {
    pub(super) fn define(&mut self, id: Id, value: Value) {
        let place = self.add(value);
        self.places.insert(id, place);
    }

    fn add(&mut self, value: Value) -> usize {
        self.all.push(value);
        self.all.len() - 1
    }

    fn place(&self, id: Id) -> Option<usize> {
        self.places.get(&id).copied()
    }

    pub(super) fn composite(&self, parts: &[Id]) -> Value {
        Value::Composite(parts.iter().map(|id| self.place(*id)).collect())
    }

    pub(super) fn splat(&mut self, constant: Constant, count: u32) -> Value {
        Value::Composite(vec![Some(self.add(Value::Scalar(constant))); count as usize])
    }

    fn parts(&self, place: usize) -> Option<&[Option<usize>]> {
        match &self.all[place] {
            Value::Scalar(_) => None,
            Value::Composite(parts) => Some(parts),
        }
    }

    /// A component of a vector. A scalar stands for each.
    pub(super) fn component(&self, id: Id, index: usize) -> Option<Constant> {
        let place = self.place(id)?;
        let place = self.parts(place).map_or(Some(place), |parts| *parts.get(index)?)?;
        match self.all[place] {
            Value::Scalar(constant) => Some(constant),
            Value::Composite(_) => None,
        }
    }

    /// The result of an `OpSpecConstantOp`, whose type has `count` scalars of `width` bits.
    pub(super) fn evaluate(
        &mut self,
        op: Op,
        operands: &[u32],
        count: u32,
        width: u32,
    ) -> Option<Value> {
        match (op, operands) {
            (Op::CompositeExtract, [whole, path @ ..]) => {
                let step = |place, index: &u32| *self.parts(place)?.get(*index as usize)?;
                Some(self.all[path.iter().try_fold(self.place(*whole)?, step)?].clone())
            }
            (Op::CompositeInsert, [part, whole, path @ ..]) => {
                let mut place = self.place(*whole);
                let mut levels = Vec::new();
                for &index in path {
                    let parts = self.parts(place?)?;
                    place = *parts.get(index as usize)?;
                    levels.push((parts.to_vec(), index as usize));
                }
                let mut place = self.place(*part);
                for (mut parts, index) in levels.into_iter().rev() {
                    parts[index] = place;
                    place = Some(self.add(Value::Composite(parts)));
                }
                Some(self.all[place?].clone())
            }
            (Op::VectorShuffle, [first, second, picks @ ..]) => {
                let parts = |id| self.parts(self.place(id)?);
                let both = [parts(*first)?, parts(*second)?].concat();
                let pick = |index: &u32| *both.get(*index as usize)?;
                Some(Value::Composite(picks.iter().map(pick).collect()))
            }
            _ if count == 1 => self.scalar(op, operands, 0, width).map(Value::Scalar),
            _ => {
                let part = |index| {
                    let constant = self.scalar(op, operands, index, width)?;
                    Some(self.add(Value::Scalar(constant)))
                };
                Some(Value::Composite((0..count as usize).map(part).collect()))
            }
        }
    }

    fn scalar(&self, op: Op, operands: &[Id], index: usize, width: u32) -> Option<Constant> {
        let operand = |place: usize| self.component(*operands.get(place)?, index);
        let a = operand(0)?;
        let bits = match op {
            Op::Select => operand(if a.bits == 0 { 2 } else { 1 })?.bits,
            Op::UConvert => a.bits,
            Op::SConvert => a.signed() as u64,
            Op::SNegate => a.bits.wrapping_neg(),
            Op::Not | Op::LogicalNot => !a.bits,
            _ => binary(op, a, operand(1)?)?,
        };
        Some(Constant::new(bits, width))
    }
}

fn binary(op: Op, a: Constant, b: Constant) -> Option<u64> {
    let shift = || (b.bits < a.width.into()).then_some(b.bits as u32);
    Some(match op {
        Op::IAdd => a.bits.wrapping_add(b.bits),
        Op::ISub => a.bits.wrapping_sub(b.bits),
        Op::IMul => a.bits.wrapping_mul(b.bits),
        Op::UDiv => a.bits.checked_div(b.bits)?,
        Op::UMod => a.bits.checked_rem(b.bits)?,
        Op::SDiv => a.signed().checked_div(b.signed())? as u64,
        Op::SRem => a.signed().checked_rem(b.signed())? as u64,
        Op::SMod => {
            let rest = a.signed().checked_rem(b.signed())?;
            let opposed = rest != 0 && (rest < 0) != (b.signed() < 0);
            (if opposed { rest + b.signed() } else { rest }) as u64
        }
        Op::ShiftLeftLogical => a.bits << shift()?,
        Op::ShiftRightLogical => a.bits >> shift()?,
        Op::ShiftRightArithmetic => (a.signed() >> shift()?) as u64,
        Op::BitwiseOr | Op::LogicalOr => a.bits | b.bits,
        Op::BitwiseAnd | Op::LogicalAnd => a.bits & b.bits,
        Op::BitwiseXor => a.bits ^ b.bits,
        Op::IEqual | Op::LogicalEqual => (a.bits == b.bits).into(),
        Op::INotEqual | Op::LogicalNotEqual => (a.bits != b.bits).into(),
        Op::ULessThan => (a.bits < b.bits).into(),
        Op::ULessThanEqual => (a.bits <= b.bits).into(),
        Op::UGreaterThan => (a.bits > b.bits).into(),
        Op::UGreaterThanEqual => (a.bits >= b.bits).into(),
        Op::SLessThan => (a.signed() < b.signed()).into(),
        Op::SLessThanEqual => (a.signed() <= b.signed()).into(),
        Op::SGreaterThan => (a.signed() > b.signed()).into(),
        Op::SGreaterThanEqual => (a.signed() >= b.signed()).into(),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arithmetic_follows_the_width_and_sign_of_the_instruction() {
        let run = |op, a: i32, b: i32| {
            let bits = binary(op, Constant::of(a), Constant::of(b))?;
            Some(Constant::new(bits, 32).signed())
        };
        assert_eq!(run(Op::ISub, 2, 5), Some(-3));
        assert_eq!(run(Op::IMul, 1 << 16, 1 << 16), Some(0));
        assert_eq!([run(Op::SDiv, -7, 2), run(Op::UDiv, -1, 1 << 30)], [Some(-3), Some(3)]);
        assert_eq!([run(Op::SRem, -7, 3), run(Op::SMod, -7, 3)], [Some(-1), Some(2)]);
        assert_eq!([run(Op::SMod, 7, -3), run(Op::SMod, -6, 3)], [Some(-2), Some(0)]);
        assert_eq!(run(Op::ShiftRightArithmetic, -8, 1), Some(-4));
        assert_eq!(run(Op::ShiftRightLogical, -8, 28), Some(15));
        assert_eq!([run(Op::SLessThan, -1, 0), run(Op::ULessThan, -1, 0)], [Some(1), Some(0)]);
        assert_eq!([run(Op::UMod, 1, 0), run(Op::ShiftLeftLogical, 1, 32)], [None, None]);
    }
}
