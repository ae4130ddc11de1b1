//! What the readers of both formats share while they read one model: its options, its budget of
//! memory, the search for the files that it names, and its warnings.

mod budget;
mod files;
mod options;
mod warnings;
pub(crate) mod work;

use std::path::Path;

pub(crate) use self::budget::Budget;
pub(crate) use self::files::{Finder, missing};
pub use self::options::ReadOptions;
pub(crate) use self::warnings::Warnings;

/// The state of one read.
pub(crate) struct Import<'a> {
    /// The name of the model's source.
    pub(crate) path: &'a Path,
    pub(crate) options: &'a ReadOptions,
    pub(crate) budget: Budget,
    pub(crate) finder: Finder,
    pub(crate) warnings: Warnings,
}

impl<'a> Import<'a> {
    pub(crate) fn new(path: &'a Path, options: &'a ReadOptions) -> Self {
        let budget = Budget::new(options.memory_limit);
        Self { path, options, budget, finder: Finder::default(), warnings: Warnings::default() }
    }

    /// The folder of the model. It is empty for the current one.
    pub(crate) fn folder(&self) -> &'a Path {
        self.path.parent().unwrap_or(Path::new(""))
    }
}
