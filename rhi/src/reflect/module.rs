//! The words of a module, with an index of its sections.

use std::{ffi::CString, ops::Range};

use rustc_hash::FxHashMap;
use spirv::{Decoration, Op};

use super::{CUT_SHORT, Fault, Id, Result, leading};
use crate::kinds::ShaderStage;

pub(super) const HEADER: usize = 5;
/// What Vulkan 1.3 takes.
const NEWEST: u32 = 0x0001_0600;

#[derive(Default)]
pub(crate) struct Module {
    pub words: Box<[u32]>,
    /// Those of the stages that Vulkan has.
    pub entry_points: Vec<EntryPoint>,
    pub capabilities: Vec<u32>,
    pub extensions: Vec<CString>,
    /// Where the first function starts.
    code: usize,
    /// The words of each function.
    pub(super) functions: FxHashMap<Id, Range<usize>>,
    /// Imported sets of instructions that only describe the source.
    pub(super) debug_sets: Vec<Id>,
    /// The first operand, or 0, by target, member and decoration.
    decorations: FxHashMap<(Id, Option<u32>, u32), u32>,
}

pub(crate) struct EntryPoint {
    pub name: CString,
    pub stage: ShaderStage,
    pub(super) function: Id,
    /// At least its inputs and outputs.
    pub(super) variables: Vec<Id>,
}

#[derive(Clone, Copy)]
pub(super) struct Instruction<'a> {
    /// `Nop` if it is newer than this crate.
    pub op: Op,
    pub code: u32,
    pub operands: &'a [u32],
}

/// Ends early at an instruction of impossible length.
pub(super) fn instructions(mut words: &[u32]) -> impl Iterator<Item = Instruction<'_>> {
    std::iter::from_fn(move || {
        let len = (*words.first()? >> 16) as usize;
        let (first, operands) = words.split_off(..len)?.split_first()?;
        let code = first & 0xffff;
        Some(Instruction { op: Op::from_u32(code).unwrap_or(Op::Nop), code, operands })
    })
}

/// A literal string, and the operands after it.
fn string(operands: &[u32]) -> Result<(CString, &[u32])> {
    let bytes = operands.iter().flat_map(|word| word.to_le_bytes());
    let text = CString::from(Vec::from_iter(bytes.map_while(std::num::NonZeroU8::new)));
    let rest = operands.get(text.count_bytes() / 4 + 1..).ok_or(CUT_SHORT)?;
    Ok((text, rest))
}

impl Module {
    /// Takes either byte order.
    pub(crate) fn parse(words: &[u32]) -> Result<Self> {
        let module = Self::index_words(words)?;
        module.with_merged_payloads().map_or(Ok(module), |merged| Self::index_words(&merged))
    }

    pub(super) fn index_words(words: &[u32]) -> Result<Self> {
        let words: Box<[u32]> = match words.first_chunk::<HEADER>() {
            Some([spirv::MAGIC_NUMBER, ..]) => words.into(),
            Some([magic, ..]) if magic.swap_bytes() == spirv::MAGIC_NUMBER => {
                words.iter().map(|word| word.swap_bytes()).collect()
            }
            _ => return Err(Fault::Damaged("it lacks the header")),
        };
        if words[1] > NEWEST {
            let [_, major, minor, _] = words[1].to_be_bytes();
            return Err(Fault::Unsupported(format!("it is SPIR-V {major}.{minor}")));
        }
        let mut module = Self { code: words.len(), ..Self::default() };
        let mut open = None;
        let mut called = Vec::new();
        let mut start = HEADER;
        for Instruction { op, operands, .. } in instructions(&words[HEADER..]) {
            let end = start + 1 + operands.len();
            match op {
                Op::Function => {
                    module.code = module.code.min(start);
                    open = Some((leading::<2>(operands)?[1], start));
                }
                Op::FunctionEnd => {
                    let (id, first) =
                        open.take().ok_or(Fault::Damaged("a function has no start"))?;
                    module.functions.insert(id, first..end);
                }
                Op::FunctionCall => called.push(leading::<3>(operands)?[2]),
                _ if open.is_none() => module.index(op, operands)?,
                _ => {}
            }
            start = end;
        }
        called.extend(module.entry_points.iter().map(|entry| entry.function));
        if start < words.len()
            || open.is_some()
            || module.functions.is_empty()
            || !called.iter().all(|id| module.functions.contains_key(id))
        {
            return Err(Fault::Damaged("it is cut short"));
        }
        if module.entry_points.is_empty() {
            return Err(Fault::Unsupported("it has no entry point of a Vulkan stage".into()));
        }
        Ok(Self { words, ..module })
    }

    fn index(&mut self, op: Op, operands: &[u32]) -> Result<()> {
        let value = |place: usize| operands.get(place).copied().unwrap_or(0);
        match op {
            Op::Capability => self.capabilities.push(leading::<1>(operands)?[0]),
            Op::Extension => self.extensions.push(string(operands)?.0),
            Op::ExtInstImport => {
                let [id] = leading(operands)?;
                if string(&operands[1..])?.0.to_bytes().starts_with(b"NonSemantic.") {
                    self.debug_sets.push(id);
                }
            }
            Op::EntryPoint => {
                let [model, function] = leading(operands)?;
                let (name, variables) = string(&operands[2..])?;
                let mut stages = ShaderStage::ALL.into_iter();
                if let Some(stage) = stages.find(|stage| stage.row().model as u32 == model) {
                    let variables = variables.to_vec();
                    self.entry_points.push(EntryPoint { name, stage, function, variables });
                }
            }
            Op::Decorate => {
                let [target, decoration] = leading(operands)?;
                self.decorations.insert((target, None, decoration), value(2));
            }
            Op::MemberDecorate => {
                let [target, member, decoration] = leading(operands)?;
                self.decorations.insert((target, Some(member), decoration), value(3));
            }
            Op::GroupDecorate => {
                let [group] = leading(operands)?;
                operands[1..].iter().for_each(|target| self.apply(group, *target, None));
            }
            Op::GroupMemberDecorate => {
                let [group] = leading(operands)?;
                for &[target, member] in operands[1..].as_chunks().0 {
                    self.apply(group, target, Some(member));
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Copies the decorations of a group. Those that reflection reads are all of SPIR-V 1.0.
    fn apply(&mut self, group: Id, target: Id, member: Option<u32>) {
        for decoration in 0..=Decoration::Alignment as u32 {
            if let Some(&value) = self.decorations.get(&(group, None, decoration)) {
                self.decorations.insert((target, member, decoration), value);
            }
        }
    }

    /// All that comes before the functions.
    pub(super) fn preamble(&self) -> impl Iterator<Item = Instruction<'_>> {
        instructions(&self.words[HEADER..self.code])
    }

    pub(super) fn function(&self, id: Id) -> impl Iterator<Item = Instruction<'_>> {
        instructions(&self.words[self.functions.get(&id).cloned().unwrap_or_default()])
    }

    pub(super) fn decoration(&self, target: Id, decoration: Decoration) -> Option<u32> {
        self.decorations.get(&(target, None, decoration as u32)).copied()
    }

    pub(super) fn of_member(&self, target: Id, member: u32, decoration: Decoration) -> Option<u32> {
        self.decorations.get(&(target, Some(member), decoration as u32)).copied()
    }
}
