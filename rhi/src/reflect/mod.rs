//! Reflection: what one entry point of a SPIR-V module needs, given the values of its constants.
//!
//! The answer decides layouts and barriers, so it must be exact for whatever a compiler emits. It
//! depends on the entry point, since a module's variables belong to those that use them. It also
//! depends on the specialization constants, since any expression of them may size an array or a
//! workgroup. So a [`Module`] only indexes the words, and each pipeline asks it for an
//! [`Interface`], in three steps:
//!
//! 1. `declarations` evaluates constants and measures types. SPIR-V declares each before its use,
//!    so that is one pass with no recursion.
//! 2. `uses` walks the functions that the entry point can reach.
//! 3. `interface` and `locations` describe the variables that it found.
//!
//! Instructions that do not matter are skipped, known or not, so new extensions need no change
//! here. No input makes it panic, but it is not a validator.
//!
//! No library does this. SPIRV-Cross cannot size `buffers[N + 1]` or a member
//! `weights[gl_WorkGroupSize.x]`, and crashes on damaged input; spirq mismeasures matrices and
//! refuses `!FLAG`; rspirv only parses, and refuses `gl_WorkGroupSize.xy`. One that passes
//! `tests/gpu/suite/rhi/compilers.rs` and the test below could replace this module.

mod constants;
mod declarations;
mod interface;
mod locations;
mod module;
mod payloads;
mod uses;

pub(crate) use {
    constants::{Constant, Constants},
    interface::{Declared, Interface},
    locations::Location,
    module::{EntryPoint, Module},
};

/// The number of a result in a module.
type Id = u32;

/// Why a module has no interface.
#[derive(Debug)]
pub(crate) enum Fault {
    /// It is not valid SPIR-V.
    Damaged(&'static str),
    /// The specialization constants do not suit it.
    Constants(String),
    /// It is valid, and of no use to Kelson.
    Unsupported(String),
}

type Result<T> = std::result::Result<T, Fault>;

const CUT_SHORT: Fault = Fault::Damaged("an instruction lacks an operand");

/// The first `N` operands.
fn leading<const N: usize>(operands: &[u32]) -> Result<[u32; N]> {
    operands.first_chunk().copied().ok_or(CUT_SHORT)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn damage_gives_an_error_or_an_answer_and_never_a_panic() {
        let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/gpu/compilers/spirv");
        let constants = Constants::from([(2, Constant::of(i32::MAX)), (3, Constant::of(3))]);
        let mut random = fastrand::Rng::with_seed(1);
        let mut outcomes = [0; 2];
        for name in ["constants-glsl-1.3", "row-hlsl", "stages-naga", "shadow.comp", "quad.mesh"] {
            let bytes = std::fs::read(format!("{folder}/{name}.spv")).unwrap();
            let whole = Vec::from_iter(bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes));
            for (index, &word) in whole.iter().enumerate() {
                let flipped = word ^ 1 << random.u32(..32);
                let other_op = word & !0xffff | random.u32(19..=83);
                for word in [0, u32::MAX, flipped, other_op, random.u32(..whole[3])] {
                    let mut words = whole.clone();
                    words[index] = word;
                    let reflected = Module::parse(&words).and_then(|module| {
                        let mut entries = module.entry_points.iter();
                        entries.try_for_each(|entry| module.interface(entry, &constants).map(drop))
                    });
                    outcomes[usize::from(reflected.is_ok())] += 1;
                }
            }
        }
        assert!(outcomes.iter().all(|count| *count > 1000), "{outcomes:?}");
    }
}
