//! One variable for each type of task payload.
//!
//! Slang 2026.14 gives the task and the mesh shader of one module a variable each. That is valid,
//! but on NVIDIA's driver 580 the mesh shader then does not see what the task shader wrote. So they
//! are made one. This can go when Slang does the same, or the driver reads them right.

use rustc_hash::FxHashMap;
use spirv::{Op, StorageClass};

use super::{
    Id, Module,
    module::{HEADER, Instruction, instructions},
};

impl Module {
    /// The type and the id of each variable that holds a task payload.
    fn payloads(&self) -> impl Iterator<Item = (Id, Id)> {
        const PAYLOAD: u32 = StorageClass::TaskPayloadWorkgroupEXT as u32;
        self.preamble().filter_map(|found| match (found.op, found.operands) {
            (Op::Variable, &[ty, id, PAYLOAD, ..]) => Some((ty, id)),
            _ => None,
        })
    }

    /// Its words with the first payload of each type in place of the others, if there are others.
    pub(super) fn with_merged_payloads(&self) -> Option<Vec<u32>> {
        let mut first = FxHashMap::default();
        let pairs = self.payloads().map(|(ty, id)| (id, *first.entry(ty).or_insert(id)));
        let replaced: FxHashMap<Id, Id> = pairs.filter(|(id, first)| id != first).collect();
        if replaced.is_empty() {
            return None;
        }
        let mut words = self.words[..HEADER].to_vec();
        for Instruction { op, code, operands } in instructions(&self.words[HEADER..]) {
            // The operands that may be such a variable. A literal must not pass for an id.
            let ids = match (op, operands) {
                (Op::Variable, [_, id, ..]) | (Op::Name | Op::Decorate, [id, ..])
                    if replaced.contains_key(id) =>
                {
                    continue;
                }
                (Op::EntryPoint, _) => {
                    let name_end = operands.iter().skip(2).position(|word| word >> 24 == 0);
                    name_end.map_or(0..0, |end| end + 3..operands.len())
                }
                (Op::Store | Op::CopyMemory, _) => 0..2,
                (Op::Load | Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject, _) => 2..3,
                (Op::FunctionCall | Op::EmitMeshTasksEXT, _) => 3..operands.len(),
                (Op::ExtInst | Op::ExtInstWithForwardRefsKHR, _) => 4..operands.len(),
                (Op::AtomicStore, _) => 0..1,
                _ if (Op::AtomicLoad as u32..=Op::AtomicXor as u32).contains(&code) => 2..3,
                _ => 0..0,
            };
            words.push((operands.len() as u32 + 1) << 16 | code);
            words.extend(operands.iter().enumerate().map(|(place, word)| {
                *replaced.get(word).filter(|_| ids.contains(&place)).unwrap_or(word)
            }));
        }
        Some(words)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::reflect::Constants;

    #[test]
    fn the_stages_of_a_slang_module_come_to_share_one_payload() {
        let file =
            concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/gpu/compilers/spirv/meshlets-slang.spv");
        let bytes = std::fs::read(file).unwrap();
        let words = Vec::from_iter(bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes));
        assert_eq!(Module::index_words(&words).unwrap().payloads().count(), 2);

        let module = Module::parse(&words).unwrap();
        assert_eq!(module.payloads().count(), 1);
        let size = |entry| module.interface(entry, &Constants::new()).unwrap().task_payload;
        assert_eq!(Vec::from_iter(module.entry_points.iter().map(size)), [4, 4, 0]);
    }
}
