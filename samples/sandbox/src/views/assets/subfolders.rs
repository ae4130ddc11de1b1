//! Finding files by name in all the folders below one.
//!
//! The walk goes breadth first, so that near files come first. Each task takes it a little further
//! and hands over what it found, so no tree is too large to show results from, or to leave. Linked
//! folders come after all real ones, and no folder is entered twice.

use std::{
    collections::{HashSet, VecDeque},
    fs::{self, ReadDir},
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant},
};

use kelson_gfx::runtime::Handle;
use parking_lot::Mutex;

use crate::{Engine, folder::Entry, widgets::counted};

/// The search ends at so many matches.
const MOST_MATCHES: usize = 10_000;
/// How long one task walks.
const STRETCH: Duration = Duration::from_millis(30);

pub(super) struct Subfolders {
    pub(super) found: Vec<Entry>,
    pub(super) progress: Progress,
    walk: Arc<Mutex<Walk>>,
    walking: Option<Handle<(Vec<Entry>, Progress)>>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Progress {
    folders: usize,
    /// The folders that could not be read.
    unreadable: usize,
    pub(super) has_ended: bool,
    /// It ended at the most matches that it takes.
    is_cut_short: bool,
}

impl Subfolders {
    /// Looks for names that contain `part`, which is in lower case. What lies in `root` itself is
    /// left out.
    pub(super) fn new(root: &Path, part: String) -> Self {
        let walk = Walk { root: root.into(), part, links: [root.into()].into(), ..Walk::default() };
        let walk = Arc::new(Mutex::new(walk));
        Self { found: Vec::new(), progress: Progress::default(), walk, walking: None }
    }

    /// For the status line. `others` match in the root itself.
    pub(super) fn summary(&self, others: usize) -> String {
        let Progress { folders, unreadable, has_ended, is_cut_short } = self.progress;
        let mut text =
            format!("{} found in {}", others + self.found.len(), counted(folders, "folder"));
        if is_cut_short {
            text = format!("Only the first {}", others + self.found.len());
        } else if !has_ended {
            text += "…";
        }
        if unreadable > 0 {
            text += &format!(", {unreadable} unreadable");
        }
        text
    }

    pub(super) fn update(&mut self, engine: &mut Engine) {
        if let Some(stretch) = engine.take_finished(&mut self.walking) {
            self.progress.has_ended = true;
            if let Some((found, progress)) = stretch.try_get() {
                self.found.extend_from_slice(found);
                self.progress = *progress;
            }
        }
        if self.walking.is_none() && !self.progress.has_ended {
            let walk = self.walk.clone();
            let task = engine.gpu.scheduler().task().name("search subfolders").may_block();
            self.walking = Some(task.spawn(move || walk.lock().go_on()));
            engine.mark_busy();
        }
    }
}

#[derive(Default)]
struct Walk {
    root: PathBuf,
    part: String,
    /// Each as it is shown, and canonical.
    folders: VecDeque<(PathBuf, PathBuf)>,
    /// Folders whose canonical paths are not known yet.
    links: VecDeque<PathBuf>,
    /// Canonical.
    entered: HashSet<PathBuf>,
    canonical_root: Option<PathBuf>,
    /// The rest of the folder that is being read, and its canonical path.
    current: Option<(ReadDir, PathBuf)>,
    matches: usize,
    progress: Progress,
}

impl Walk {
    fn go_on(&mut self) -> (Vec<Entry>, Progress) {
        let start = Instant::now();
        let mut found = Vec::new();
        while !self.progress.has_ended && start.elapsed() < STRETCH {
            match self.current.as_mut().and_then(|(rest, _)| rest.next()) {
                Some(Ok(item)) => found.extend(self.visit(&item)),
                Some(Err(_)) => {
                    self.progress.unreadable += 1;
                    self.current = None;
                }
                None => self.enter_next(),
            }
        }
        found.sort_by_cached_key(|entry| {
            (
                entry.path.components().count(),
                entry.path.parent().map(Path::to_owned),
                entry.order(),
            )
        });
        (found, self.progress)
    }

    fn enter_next(&mut self) {
        self.current = None;
        if let Some((folder, canonical)) = self.folders.pop_front() {
            if self.entered.insert(canonical.clone()) {
                self.current = fs::read_dir(folder).ok().map(|items| (items, canonical));
                self.progress.folders += 1;
                self.progress.unreadable += usize::from(self.current.is_none());
            }
        } else if let Some(link) = self.links.pop_front() {
            let Ok(canonical) = link.canonicalize() else { return };
            // A link that leads up would bring in all that lies beside the root.
            if !self.canonical_root.as_ref().is_some_and(|root| root.starts_with(&canonical)) {
                self.canonical_root.get_or_insert_with(|| canonical.clone());
                self.folders.push_back((link, canonical));
            }
        } else {
            self.progress.has_ended = true;
        }
    }

    /// Notes a folder for later, and returns a match.
    fn visit(&mut self, item: &fs::DirEntry) -> Option<Entry> {
        let name = item.file_name();
        let key = name.to_string_lossy().to_lowercase();
        let kind = item.file_type().ok().filter(|_| !key.starts_with('.'))?;
        let path = item.path();
        if kind.is_dir() {
            self.folders.push_back((path.clone(), self.current.as_ref()?.1.join(name)));
        } else if kind.is_symlink() && path.is_dir() {
            self.links.push_back(path.clone());
        }
        if !key.contains(&self.part) || path.parent() == Some(&self.root) {
            return None;
        }
        if self.matches == MOST_MATCHES {
            self.progress.has_ended = true;
            self.progress.is_cut_short = true;
            return None;
        }
        self.matches += 1;
        Entry::of(item)
    }
}
