//! The global variables that an entry point uses, and how.

use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{BuiltIn, Decoration, Op};

use super::{
    EntryPoint, Id, Result,
    declarations::{Declarations, Element},
    leading,
    module::Instruction,
};

/// Instructions from here on belong to extensions.
const FIRST_EXTENSION: u32 = 4096;

#[derive(Default)]
pub(super) struct Uses {
    /// Each variable that is used statically, among other ids.
    pub touched: FxHashSet<Id>,
    /// The images and samplers that are sampled with a depth comparison, and without one.
    pub compared: FxHashSet<Id>,
    pub sampled: FxHashSet<Id>,
    /// The built-in outputs that it stores to, or takes the address of.
    pub written_built_ins: Vec<BuiltIn>,
    /// What each value was loaded, picked or combined from, and what each parameter is given.
    sources: FxHashMap<Id, Vec<Id>>,
}

impl Uses {
    pub(super) fn of(declarations: &Declarations<'_>, entry: &EntryPoint) -> Result<Self> {
        let mut uses = Self::default();
        let mut reached = FxHashSet::from_iter([entry.function]);
        let mut pending = vec![entry.function];
        while let Some(function) = pending.pop() {
            for instruction in declarations.module.function(function) {
                uses.add(declarations, instruction)?;
                if let (Op::FunctionCall, [_, _, callee, arguments @ ..]) =
                    (instruction.op, instruction.operands)
                {
                    uses.pass(declarations, *callee, arguments)?;
                    pending.extend(reached.insert(*callee).then_some(*callee));
                }
            }
        }
        for found in [&mut uses.compared, &mut uses.sampled] {
            let mut pending = Vec::from_iter(found.iter().copied());
            while let Some(id) = pending.pop() {
                let sources = uses.sources.get(&id).into_iter().flatten();
                pending.extend(sources.filter(|source| found.insert(**source)));
            }
        }
        Ok(uses)
    }

    fn pass(&mut self, declarations: &Declarations<'_>, to: Id, arguments: &[Id]) -> Result<()> {
        let header = declarations.module.function(to).take_while(|found| found.op != Op::Label);
        let parameters = header.filter(|found| found.op == Op::FunctionParameter);
        for (parameter, argument) in parameters.zip(arguments) {
            self.sources.entry(leading::<2>(parameter.operands)?[1]).or_default().push(*argument);
        }
        Ok(())
    }

    fn add(&mut self, declarations: &Declarations<'_>, instruction: Instruction<'_>) -> Result<()> {
        let Instruction { op, code, operands } = instruction;
        let from = |first: usize| operands.get(first..).unwrap_or_default();
        let at = |place: usize| operands.get(place..=place).unwrap_or_default();
        // The operands that may be a variable or come from one. A literal must not pass for an id.
        let pointers = match op {
            Op::Store | Op::CopyMemory | Op::CopyMemorySized => {
                operands.get(..2).unwrap_or_default()
            }
            Op::AtomicStore | Op::ReturnValue => at(0),
            Op::AccessChain | Op::InBoundsAccessChain | Op::PtrAccessChain => at(2),
            Op::Load | Op::CopyObject | Op::ArrayLength | Op::ImageTexelPointer => at(2),
            Op::Image | Op::Bitcast => at(2),
            Op::SampledImage | Op::Select | Op::Phi => from(2),
            Op::PtrEqual | Op::PtrNotEqual | Op::PtrDiff => from(2),
            Op::FunctionCall => from(3),
            Op::ExtInst | Op::ExtInstWithForwardRefsKHR => {
                let describes =
                    declarations.module.debug_sets.contains(&leading::<3>(operands)?[2]);
                if describes { &[] } else { from(4) }
            }
            _ if (Op::AtomicLoad as u32..=Op::AtomicXor as u32).contains(&code) => at(2),
            // Where their literals are is not known here. To count too much is the safe side.
            _ if code >= FIRST_EXTENSION => {
                self.touched.extend(operands);
                return Ok(());
            }
            _ => {
                match compares(op) {
                    Some(true) => self.compared.extend(at(2)),
                    Some(false) => self.sampled.extend(at(2)),
                    None => {}
                }
                return Ok(());
            }
        };
        self.touched.extend(pointers.iter().filter(|id| declarations.variables.contains_key(id)));
        match (op, operands) {
            (Op::Store | Op::CopyMemory, [target, ..]) => {
                self.written_built_ins.extend(built_in_outputs(declarations, *target, &[]));
            }
            (Op::AccessChain | Op::InBoundsAccessChain, [_, id, base, path @ ..]) => {
                self.written_built_ins.extend(built_in_outputs(declarations, *base, path));
                self.sources.entry(*id).or_default().push(*base);
            }
            (Op::Load | Op::CopyObject | Op::Image | Op::SampledImage, [_, id, ..])
            | (Op::Select | Op::Phi, [_, id, ..]) => {
                self.sources.entry(*id).or_default().extend(pointers);
            }
            _ => {}
        }
        Ok(())
    }
}

/// Whether an instruction that samples makes a depth comparison.
fn compares(op: Op) -> Option<bool> {
    match op {
        Op::ImageSampleDrefImplicitLod
        | Op::ImageSampleDrefExplicitLod
        | Op::ImageSampleProjDrefImplicitLod
        | Op::ImageSampleProjDrefExplicitLod
        | Op::ImageDrefGather
        | Op::ImageSparseSampleDrefImplicitLod
        | Op::ImageSparseSampleDrefExplicitLod
        | Op::ImageSparseDrefGather => Some(true),
        Op::ImageSampleImplicitLod
        | Op::ImageSampleExplicitLod
        | Op::ImageSampleProjImplicitLod
        | Op::ImageSampleProjExplicitLod
        | Op::ImageGather
        | Op::ImageSparseSampleImplicitLod
        | Op::ImageSparseSampleExplicitLod
        | Op::ImageSparseGather => Some(false),
        _ => None,
    }
}

/// The built-in outputs that the part of a variable at `path` is, or has within.
fn built_in_outputs(declarations: &Declarations<'_>, id: Id, path: &[Id]) -> Vec<BuiltIn> {
    let module = declarations.module;
    let output = declarations.variables.get(&id);
    let output = output.filter(|variable| variable.class == Some(spirv::StorageClass::Output));
    let Some(Ok(ty)) = output.map(|variable| declarations.ty(variable.ty)) else {
        return Vec::new();
    };
    let Element::Struct { id: block, members, .. } = ty.element else {
        return Vec::from_iter(
            module.decoration(id, Decoration::BuiltIn).and_then(BuiltIn::from_u32),
        );
    };
    let built_in =
        |member| BuiltIn::from_u32(module.of_member(block, member, Decoration::BuiltIn)?);
    match path.get(usize::from(ty.inner.is_some())) {
        Some(index) => {
            let member = declarations.values.component(*index, 0);
            Vec::from_iter(member.and_then(|member| built_in(member.bits as u32)))
        }
        None => (0..members.len() as u32).filter_map(built_in).collect(),
    }
}
