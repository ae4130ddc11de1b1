//! Copies of the unsaved texts, for a process that is killed or crashes.
//!
//! A run keeps them in a folder of its own, and holds a lock on a file beside that. It removes both
//! when it ends. So a lock file that can be locked marks a run that died, and was not yet reported.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    sync::Arc,
    time::SystemTime,
};

use kelson_gfx::runtime::{Handle, write_atomically};
use log::Level;
use parking_lot::Mutex;

use super::document::Document;
use crate::{Engine, widgets::file_name};

/// Seconds between looks for a change to copy.
const INTERVAL: f64 = 1.0;

/// By the name of the copy.
type Texts = BTreeMap<String, String>;

pub(super) struct Drafts {
    /// `None` once the editor has ended, for a task that starts after that.
    store: Arc<Mutex<Option<DraftFolder>>>,
    copied: Arc<Texts>,
    copying: Option<Handle<()>>,
    next_look: f64,
    searching: Option<Handle<Vec<PathBuf>>>,
}

impl Drafts {
    /// Keeps them in a subfolder of `root`, and starts to look there for those of earlier runs.
    pub(super) fn new(root: &Path, engine: &Engine) -> Self {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis();
        let store =
            DraftFolder { folder: root.join(format!("{now}-{}", std::process::id())), lock: None };
        let task = engine.gpu.scheduler().task();
        let root = root.to_owned();
        Self {
            store: Arc::new(Mutex::new(Some(store))),
            copied: Arc::default(),
            copying: None,
            next_look: 0.0,
            searching: Some(task.name("find unsaved text").spawn(move || abandoned(&root))),
        }
    }

    /// The copies that earlier runs left. Each is returned once, in one run.
    pub(super) fn take_abandoned(&mut self, engine: &mut Engine) -> Vec<PathBuf> {
        let found = engine.take_finished(&mut self.searching);
        found.and_then(|found| found.try_get().cloned()).unwrap_or_default()
    }

    /// Now and then, has a worker bring the copies up to date.
    pub(super) fn update<'a>(
        &mut self,
        documents: impl Iterator<Item = &'a Document>,
        engine: &mut Engine,
    ) {
        if let Some(error) = self.copying.take_if(|it| it.is_finished()).and_then(|it| it.error()) {
            let text = format!("Unsaved changes would not outlast a crash: {error}");
            engine.notify(Level::Warn, text);
        }
        if self.copying.is_some() || engine.now() < self.next_look {
            return;
        }
        self.next_look = engine.now() + INTERVAL;
        let mut texts = Texts::new();
        for document in documents.filter(|document| document.is_unsaved()) {
            let mut name = format!("{}.unsaved", file_name(&document.path));
            if texts.contains_key(&name) {
                name += &format!("-{}", texts.len() + 1);
            }
            texts.insert(name, document.text.clone());
        }
        if texts != *self.copied {
            self.copied = Arc::new(texts);
            let (store, texts) = (self.store.clone(), self.copied.clone());
            let copy = move || store.lock().as_mut().map_or(Ok(()), |store| store.write(&texts));
            self.copying =
                Some(engine.gpu.scheduler().task().name("copy unsaved text").try_spawn(copy));
        }
    }
}

impl Drop for Drafts {
    fn drop(&mut self) {
        let store = self.store.lock().take();
        if let Some(DraftFolder { folder, lock: Some(_held) }) = store {
            _ = fs::remove_dir_all(&folder);
            _ = fs::remove_file(folder.with_extension("lock"));
        }
    }
}

/// One run's folder. It is made when there is first something to put in it.
struct DraftFolder {
    folder: PathBuf,
    lock: Option<File>,
}

impl DraftFolder {
    /// Leaves these texts in it, and no others.
    fn write(&mut self, texts: &Texts) -> io::Result<()> {
        let mut folders = fs::DirBuilder::new();
        // The originals may be private.
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
        folders.recursive(true);
        if self.lock.is_none() {
            self.folder.parent().map_or(Ok(()), |root| folders.create(root))?;
            let lock = File::create(self.folder.with_extension("lock"))?;
            self.lock.insert(lock).lock()?;
        }
        folders.create(&self.folder)?;
        for (name, text) in texts {
            write_atomically(self.folder.join(name), |file| file.write_all(text.as_bytes()))?;
        }
        let outdated = |copy: &PathBuf| !texts.contains_key(&file_name(copy));
        list(&self.folder).filter(outdated).try_for_each(fs::remove_file)
    }
}

/// The copies of the runs that have died. It removes their lock files, and leaves the copies.
fn abandoned(root: &Path) -> Vec<PathBuf> {
    let mut copies = Vec::new();
    for folder in list(root).filter(|folder| folder.is_dir()) {
        let lock = folder.with_extension("lock");
        if File::open(&lock).is_ok_and(|lock| lock.try_lock().is_ok()) {
            // A write that was cut short leaves a temporary file.
            copies.extend(list(&folder).filter(|copy| file_name(copy).contains(".unsaved")));
            _ = (fs::remove_file(lock), fs::remove_dir(folder));
        }
    }
    copies.sort();
    copies
}

fn list(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}
