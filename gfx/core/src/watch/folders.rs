//! The folders that the system is asked to report on.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use notify::{ErrorKind, RecursiveMode};

use super::path::inside;

pub(super) type Backend = notify::Result<Box<dyn notify::Watcher>>;

pub(super) struct Folders {
    backend: Option<Box<dyn notify::Watcher>>,
    folders: BTreeMap<PathBuf, Folder>,
    /// Some folder is [`State::OverLimit`], or was at the last [`retry`](Self::retry).
    over_limit: bool,
    warned: bool,
}

struct Folder {
    users: usize,
    state: State,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    /// The system has not been asked since this path came to mean this folder.
    New,
    Watched,
    /// It is gone or may not be read. Its parent or the sweep tells when that changes.
    Refused,
    /// The system's table is full.
    OverLimit,
}

impl Folders {
    pub(super) fn new(backend: Backend) -> Self {
        let report = |error: &_| log::warn!("watched files are polled, which is slower: {error}");
        let backend = backend.inspect_err(report).ok();
        Self { backend, folders: BTreeMap::new(), over_limit: false, warned: false }
    }

    /// Whether polling has to stand in for notifications.
    pub(super) fn need_polling(&self) -> bool {
        self.backend.is_none() || self.over_limit
    }

    pub(super) fn add_user(&mut self, path: &Path) {
        match self.folders.get_mut(path) {
            Some(folder) => folder.users += 1,
            None => _ = self.folders.insert(path.into(), Folder { users: 1, state: State::New }),
        }
    }

    pub(super) fn remove_user(&mut self, path: &Path) {
        let Some(folder) = self.folders.get_mut(path) else { return };
        folder.users -= 1;
        if folder.users == 0 {
            self.forget(path);
            self.folders.remove(path);
        }
    }

    /// Asks the system about a new folder. False if it is not new.
    pub(super) fn watch(&mut self, path: &Path) -> bool {
        let folder = self.folders.get_mut(path).filter(|folder| folder.state == State::New);
        let (Some(folder), Some(backend)) = (folder, &mut self.backend) else { return false };
        folder.state = match backend.watch(path, RecursiveMode::NonRecursive) {
            Ok(()) => State::Watched,
            Err(error) if matches!(error.kind, ErrorKind::MaxFilesWatch) => {
                if !std::mem::replace(&mut self.warned, true) {
                    log::warn!(
                        "some watched files are polled, which is slower: {error}; \
                         on Linux, raise fs.inotify.max_user_watches"
                    );
                }
                self.over_limit = true;
                State::OverLimit
            }
            Err(_) => State::Refused,
        };
        true
    }

    /// `path` may be another folder now, and so may all that are inside it.
    pub(super) fn forget(&mut self, path: &Path) {
        let Some(backend) = &mut self.backend else { return };
        for (path, folder) in inside(&mut self.folders, path) {
            if std::mem::replace(&mut folder.state, State::New) == State::Watched {
                // It fails if the system has already let go of a folder that was deleted.
                _ = backend.unwatch(path);
            }
        }
    }

    /// Watches the folders that were over the limit, as far as there is room now.
    pub(super) fn retry(&mut self) {
        let (true, Some(backend)) = (self.over_limit, &mut self.backend) else { return };
        let mut waiting = self.folders.iter_mut().filter(|(_, it)| it.state == State::OverLimit);
        self.over_limit = waiting.any(|(path, folder)| {
            match backend.watch(path, RecursiveMode::NonRecursive) {
                Ok(()) => folder.state = State::Watched,
                Err(error) if matches!(error.kind, ErrorKind::MaxFilesWatch) => return true,
                Err(_) => folder.state = State::Refused,
            }
            false
        });
    }
}
