//! A live window into a running Kelson engine.
//!
//! An application adds entities, views and console commands of its own through [`main`]:
//!
//! ```no_run
//! kelson_sandbox::main(|sandbox| {
//!     sandbox.engine_mut().commands.register("workers", "Counts the workers", |engine, _| {
//!         Ok(engine.gpu.scheduler().workers().to_string())
//!     });
//! });
//! ```

mod canvas;
mod changes;
mod chrome;
mod cli;
mod dock;
mod drafts;
mod engine;
mod export;
mod file_dialog;
mod folder;
mod frame_times;
mod headless;
mod input;
mod layout;
mod logbook;
mod notices;
mod options;
mod readback;
mod sandbox;
mod scene_file;
mod settings;
mod settings_file;
mod table;
mod theme;
mod view;
mod viewport;
mod views;
mod widgets;
mod window;

pub use {anyhow, egui, kelson_gfx as gfx, log};
pub use {
    cli::main,
    engine::{
        Engine,
        commands::{Command, Commands},
        components::Components,
        format::AssetPath,
    },
    headless::Headless,
    logbook::LogBook,
    options::Options,
    sandbox::Sandbox,
    settings::Settings,
    theme::Theme,
    view::View,
    widgets::DraggedFile,
};
