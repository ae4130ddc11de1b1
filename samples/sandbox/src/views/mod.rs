//! The built-in views.

mod assets;
mod console;
mod editor;
mod inspector;
mod log;
mod preview;
mod profiler;
mod replay;
mod scene;
mod spawner;
mod streaming;
mod trace;
mod tree;

use crate::{Engine, View};

/// In the order of the View menu.
pub(crate) fn all(engine: &mut Engine) -> anyhow::Result<Vec<Box<dyn View>>> {
    Ok(vec![
        Box::new(assets::Assets::default()),
        Box::new(editor::Editor::new(engine)),
        Box::new(inspector::Inspector::default()),
        Box::new(scene::Viewport::new(engine)),
        Box::new(tree::Tree::default()),
        Box::new(spawner::Spawner::new(engine)),
        Box::new(console::Console::new(engine)),
        Box::new(log::Log::default()),
        Box::new(profiler::Profiler::default()),
        Box::new(trace::Trace::default()),
        Box::new(preview::Preview::new(engine)),
        Box::new(streaming::Streaming::new(engine)),
        Box::new(replay::ReplayView::default()),
    ])
}
