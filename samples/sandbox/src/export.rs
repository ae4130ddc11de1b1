//! Asks for a name, and has a worker write a file there.

use std::{
    io::{self, Write},
    path::PathBuf,
};

use kelson_gfx::runtime::{Handle, write_atomically};
use log::Level;

use crate::{
    Engine,
    file_dialog::{Answer, FileDialog},
};

type Writer = Box<dyn FnOnce(&mut dyn Write) -> io::Result<()> + Send>;

#[derive(Default)]
pub(crate) struct Export {
    asking: Option<(FileDialog, Writer)>,
    writing: Option<Handle<PathBuf>>,
}

impl Export {
    pub(crate) fn is_idle(&self) -> bool {
        self.asking.is_none() && self.writing.is_none()
    }

    /// Suggests `name` in the assets' folder.
    pub(crate) fn ask(
        &mut self,
        engine: &Engine,
        title: &str,
        name: &str,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()> + Send + 'static,
    ) {
        let dialog = FileDialog::save(title, &engine.settings.folder.join(name)).suffix(".json");
        self.asking = Some((dialog, Box::new(write)));
    }

    /// Call it in each frame.
    pub(crate) fn update(&mut self, ctx: &egui::Context, engine: &mut Engine) {
        let answer = self.asking.as_mut().and_then(|(dialog, _)| dialog.show(ctx, engine));
        let asked = self.asking.take_if(|_| answer.is_some());
        if let (Some(Answer::Chosen(path)), Some((_, write))) = (answer, asked) {
            let task = engine.gpu.scheduler().task().name("export").detail(path.display());
            let writing = task.may_block().try_spawn(move || {
                match write_atomically(&path, |file| write(file)) {
                    Ok(()) => Ok(path),
                    Err(error) => Err(format!("{} was not saved: {error}", path.display())),
                }
            });
            // So that it is written even if the user quits at once.
            writing.clone().detach();
            self.writing = Some(writing);
        }
        if let Some(written) = engine.take_finished(&mut self.writing) {
            match written.wait() {
                Ok(path) => engine.notify(Level::Info, format!("Saved {}", path.display())),
                Err(error) => engine.notify(Level::Error, error.to_string()),
            }
        }
    }
}
