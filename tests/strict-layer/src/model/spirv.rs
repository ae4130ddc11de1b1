//! Finds the bindings that a shader's entry point reads and writes.
//!
//! A set may hold descriptors that a pipeline never uses, and a shader that only writes needs no
//! contents. Counting either as a read would report correct programs.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::Use;

const ENTRY_POINT: u32 = 15;
const FUNCTION: u32 = 54;
const FUNCTION_CALL: u32 = 57;
const VARIABLE: u32 = 59;
const IMAGE_TEXEL_POINTER: u32 = 60;
const LOAD: u32 = 61;
const STORE: u32 = 62;
const COPY_MEMORY: u32 = 63;
const ACCESS_CHAIN: u32 = 65;
const PTR_ACCESS_CHAIN: u32 = 67;
const DECORATE: u32 = 71;
const COPY_OBJECT: u32 = 83;
const SAMPLED_IMAGE: u32 = 86;
const IMAGE_SAMPLE_IMPLICIT_LOD: u32 = 87;
const IMAGE_READ: u32 = 98;
const IMAGE_WRITE: u32 = 99;
const IMAGE: u32 = 100;
const ATOMIC_LOAD: u32 = 227;
const ATOMIC_STORE: u32 = 228;
const ATOMIC_EXCHANGE: u32 = 229;
const ATOMIC_XOR: u32 = 242;
const IMAGE_SPARSE_SAMPLE_IMPLICIT_LOD: u32 = 305;
const IMAGE_SPARSE_DREF_GATHER: u32 = 315;
const IMAGE_SPARSE_READ: u32 = 320;
const TRACE_RAY: u32 = 4445;
const RAY_QUERY_INITIALIZE: u32 = 4473;
const ATOMIC_F_ADD: u32 = 6035;

const BINDING: u32 = 33;
const DESCRIPTOR_SET: u32 = 34;
const UNIFORM_CONSTANT: u32 = 0;

#[derive(Default)]
pub(crate) struct Shader {
    entry_points: Vec<(Vec<u8>, u32)>,
    functions: HashMap<u32, Function>,
}

#[derive(Default)]
struct Function {
    calls: Vec<u32>,
    uses: Vec<((u32, u32), Use)>,
}

/// A pointer into a binding, or an image loaded from one.
#[derive(Clone, Copy)]
struct Origin {
    slot: (u32, u32),
    /// Loading from it gives an image, and reads no contents yet.
    opaque: bool,
}

impl Shader {
    pub(crate) fn parse(words: &[u32]) -> Self {
        let mut shader = Self::default();
        let mut decorations = HashMap::new();
        let mut origins = HashMap::new();
        let mut current = 0;
        for (opcode, operands) in instructions(words) {
            match (opcode, operands) {
                (ENTRY_POINT, [_, function, name @ ..]) => {
                    let name = name.iter().flat_map(|word| word.to_le_bytes());
                    shader
                        .entry_points
                        .push((name.take_while(|&byte| byte != 0).collect(), *function));
                }
                (DECORATE, &[id, decoration, value]) => {
                    decorations.insert((id, decoration), value);
                }
                (VARIABLE, &[_, id, class, ..]) => {
                    if let Some(&binding) = decorations.get(&(id, BINDING)) {
                        let set = decorations.get(&(id, DESCRIPTOR_SET)).copied().unwrap_or(0);
                        origins.insert(
                            id,
                            Origin { slot: (set, binding), opaque: class == UNIFORM_CONSTANT },
                        );
                    }
                }
                (FUNCTION, &[_, id, ..]) => current = id,
                _ => shader.functions.entry(current).or_default().note(
                    opcode,
                    operands,
                    &mut origins,
                ),
            }
        }
        shader
    }

    /// Adds what an entry point and the functions that it calls do with each (set, binding).
    pub(crate) fn add_uses(&self, entry_point: &[u8], uses: &mut BTreeMap<(u32, u32), Use>) {
        let entries = self.entry_points.iter().filter(|(name, _)| name == entry_point);
        let mut pending: Vec<u32> = entries.map(|&(_, function)| function).collect();
        let mut seen = HashSet::new();
        while let Some(id) = pending.pop() {
            let Some(function) = self.functions.get(&id).filter(|_| seen.insert(id)) else {
                continue;
            };
            pending.extend(&function.calls);
            for &(slot, usage) in &function.uses {
                let known = uses.entry(slot).or_insert(usage);
                if *known != usage {
                    *known = Use::Modify;
                }
            }
        }
    }
}

impl Function {
    fn note(&mut self, opcode: u32, operands: &[u32], origins: &mut HashMap<u32, Origin>) {
        let mut touch =
            |id: u32, usage| self.uses.extend(origins.get(&id).map(|from| (from.slot, usage)));
        if let (SAMPLED_IMAGE, &[_, _, _, sampler]) = (opcode, operands) {
            touch(sampler, Use::Read);
        }
        match (opcode, operands) {
            (LOAD, &[_, _, from, ..]) if origins.get(&from).is_some_and(|from| !from.opaque) => {
                touch(from, Use::Read);
            }
            (
                LOAD
                | IMAGE_TEXEL_POINTER
                | ACCESS_CHAIN..=PTR_ACCESS_CHAIN
                | COPY_OBJECT
                | SAMPLED_IMAGE
                | IMAGE,
                &[_, result, from, ..],
            ) => {
                if let Some(&origin) = origins.get(&from) {
                    origins.insert(result, origin);
                }
            }
            (
                IMAGE_SAMPLE_IMPLICIT_LOD..=IMAGE_READ
                | IMAGE_SPARSE_SAMPLE_IMPLICIT_LOD..=IMAGE_SPARSE_DREF_GATHER
                | IMAGE_SPARSE_READ
                | ATOMIC_LOAD,
                &[_, _, from, ..],
            ) => touch(from, Use::Read),
            (TRACE_RAY, &[structure, ..]) | (RAY_QUERY_INITIALIZE, &[_, structure, ..]) => {
                touch(structure, Use::Read)
            }
            (STORE | IMAGE_WRITE | ATOMIC_STORE, &[to, ..]) => touch(to, Use::Overwrite),
            (ATOMIC_EXCHANGE..=ATOMIC_XOR | ATOMIC_F_ADD, &[_, _, target, ..]) => {
                touch(target, Use::Modify)
            }
            (COPY_MEMORY, &[to, from, ..]) => {
                touch(from, Use::Read);
                touch(to, Use::Overwrite);
            }
            (FUNCTION_CALL, [_, _, callee, arguments @ ..]) => {
                arguments.iter().for_each(|&argument| touch(argument, Use::Read));
                self.calls.push(*callee);
            }
            _ => {}
        }
    }
}

/// Each opcode with its operands. Stops where the module is malformed.
fn instructions(words: &[u32]) -> impl Iterator<Item = (u32, &[u32])> {
    const HEADER: usize = 5;
    let mut rest = words.get(HEADER..).unwrap_or_default();
    std::iter::from_fn(move || {
        let instruction = rest.split_off(..(*rest.first()? >> 16) as usize)?;
        let (first, operands) = instruction.split_first()?;
        Some((first & 0xffff, operands))
    })
}
