//! The options of every command that reads models.

use std::path::PathBuf;

use kelson_gfx::model::ReadOptions;

#[derive(clap::Args)]
pub(crate) struct ModelArgs {
    /// Let glTF buffers come from this folder and below, as well as from the model's own
    #[arg(long, value_name = "DIR")]
    model_root: Option<PathBuf>,
}

impl ModelArgs {
    pub(crate) fn options(&self) -> ReadOptions {
        self.model_root.iter().fold(ReadOptions::new(), ReadOptions::root)
    }
}
