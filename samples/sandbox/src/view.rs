//! What a dockable view must do.

use std::path::Path;

use kelson_gfx::rhi::Encoder;

use crate::Engine;

/// One tab of the dock. All its methods run on the render thread, and must not block.
///
/// A view lives as long as the sandbox: closing its tab only hides it.
///
/// ```no_run
/// use kelson_sandbox::{Engine, View, egui};
///
/// struct Census;
///
/// impl View for Census {
///     fn name(&self) -> &'static str {
///         "census"
///     }
///
///     fn ui(&mut self, ui: &mut egui::Ui, engine: &mut Engine) {
///         ui.label(format!("{} entities", engine.scene.world.len()));
///     }
/// }
///
/// kelson_sandbox::main(|sandbox| sandbox.add_view(Census));
/// ```
pub trait View {
    /// Its name in lower case, for `--view`, the console and the saved layout.
    fn name(&self) -> &'static str;

    /// Lays it out, in each frame in which it is visible. It scrolls by itself.
    fn ui(&mut self, ui: &mut egui::Ui, engine: &mut Engine);

    /// Runs at the start of each frame, visible or not.
    fn update(&mut self, _ctx: &egui::Context, _engine: &mut Engine) {}

    /// Records its GPU work, after all views are laid out and before they are painted.
    ///
    /// # Errors
    /// An error is shown to the user, and the sandbox goes on.
    fn record(&mut self, _cmd: &mut Encoder, _engine: &mut Engine) -> anyhow::Result<()> {
        Ok(())
    }

    /// The user has asked for this view, so it should take the keyboard.
    fn focus(&mut self) {}

    /// Offers it a file. The first view to take it is brought to the front.
    fn open(&mut self, _path: &Path, _engine: &mut Engine) -> bool {
        false
    }

    /// Whether the sandbox may end. A view that says no asks the user what to do, and then calls
    /// [`Engine::quit`] again.
    fn may_quit(&mut self, _engine: &mut Engine) -> bool {
        true
    }
}

/// The name of a view as its tab shows it.
pub(crate) fn title(name: &str) -> String {
    let mut letters = name.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}
