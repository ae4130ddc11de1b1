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
//! here. No input makes it panic, but it is not a validator. `docs/shaders.md` says why no library
//! does this job.

mod constants;
mod declarations;
mod interface;
mod locations;
mod module;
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
