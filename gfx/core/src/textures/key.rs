//! The two keys of a load: how it was asked for, and what it turned out to be.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::ffi::OsStr;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Once, OnceLock};

use kelson_runtime::{Bytes, CacheKey, Equivalent, Handle, Priority, Scheduler, TaskBuilder};
use parking_lot::Mutex;

use super::files::{File, Files};
use super::loader::LoadFn;
use super::{LoadOptions, TextureSource};
use crate::Watch;
use crate::progress::{ProgressCounter, ProgressTicket};

/// A request as the caller spelled it. Paths compare as text and bytes by their address, which
/// stays taken while the key lives.
#[derive(Clone)]
pub(super) struct Request(pub(super) Arc<RequestData>);

/// What a hit compares comes first, to lie in few cache lines.
#[repr(C)]
pub(super) struct RequestData {
    pub(super) source: TextureSource<'static>,
    pub(super) options: LoadOptions,
    pub(super) loader: Option<LoadFn>,
    /// As it was spelled, and what that stands for.
    files: OnceLock<[File; 2]>,
    /// It shares the load of another request, whose copy of the bytes it thereby keeps.
    pub(super) joined: AtomicBool,
    pub(super) ticket: ProgressTicket,
    measured: Once,
    rare: OnceLock<Box<Rare>>,
}

/// What a request needs only in a cache that watches files or reports progress.
#[derive(Default)]
pub(super) struct Rare {
    /// The task that looks up the file's size ahead of the load.
    measuring: OnceLock<Handle<()>>,
    /// Set if the file is watched and its load has started.
    pub(super) watch: OnceLock<Watch>,
    /// The latest reload.
    pub(super) reload: Mutex<Option<Handle<()>>>,
}

/// A [`Request`] as it is borrowed from the caller.
#[derive(Clone, Copy)]
pub(super) struct RequestRef<'a> {
    pub(super) source: &'a TextureSource<'a>,
    pub(super) options: LoadOptions,
    pub(super) loader: Option<&'a LoadFn>,
}

/// Finds a [`Request`] without allocating, and on a miss makes just one.
pub(super) struct LazyRequest<'a> {
    wanted: &'a RequestRef<'a>,
    progress: &'a ProgressCounter,
    made: OnceCell<Request>,
}

/// A request with its path resolved, or its bytes compared by value.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Identity {
    origin: Origin,
    options: LoadOptions,
    loader: Option<LoadFn>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Origin {
    File(File),
    Bytes(PathBuf, Bytes),
}

type Spelling<'a> = (&'a OsStr, Option<(usize, usize)>, LoadOptions, Option<&'a LoadFn>);

impl<'a> RequestRef<'a> {
    fn spelling(self) -> Spelling<'a> {
        let place = self.source.bytes.as_ref().map(|bytes| (bytes.as_ptr().addr(), bytes.len()));
        (self.source.name.as_os_str(), place, self.options, self.loader)
    }

    pub(super) fn to_request(self, progress: &ProgressCounter) -> Request {
        let name = Cow::Owned(self.source.name().to_owned());
        Request(Arc::new(RequestData {
            source: TextureSource { name, bytes: self.source.bytes.clone() },
            options: self.options,
            loader: self.loader.cloned(),
            files: OnceLock::new(),
            joined: AtomicBool::new(false),
            ticket: progress.ticket(self.source.bytes_in_memory()),
            measured: Once::new(),
            rare: OnceLock::new(),
        }))
    }
}

impl<'a> LazyRequest<'a> {
    pub(super) fn new(wanted: &'a RequestRef<'a>, progress: &'a ProgressCounter) -> Self {
        Self { wanted, progress, made: OnceCell::new() }
    }
}

impl RequestData {
    pub(super) fn rare(&self) -> &Rare {
        self.rare.get_or_init(Box::default)
    }
}

impl Request {
    fn spelling(&self) -> Spelling<'_> {
        RequestRef { source: &self.source, options: self.options, loader: self.loader.as_ref() }
            .spelling()
    }

    /// A step of its load. Only the decoding of bytes is sure not to block.
    pub(super) fn task<'a>(&self, scheduler: &'a Scheduler) -> TaskBuilder<'a> {
        let in_memory = self.source.bytes.is_some() && self.loader.is_none();
        let task = scheduler.task().detail(self.source.name().display());
        if in_memory { task } else { task.may_block() }
    }

    /// What its image is called.
    pub(super) fn name(&self) -> Cow<'_, str> {
        self.source.name().to_string_lossy()
    }

    /// The bytes that it keeps alive, at most.
    pub(super) fn weight(&self) -> u64 {
        self.source.bytes_in_memory() * (1 + u64::from(self.joined.load(Relaxed)))
    }

    /// Gives the ticket the size of the file. One that is missing fails later, with its reason.
    pub(super) fn measure(&self) {
        let Some(path) = self.source.path() else { return };
        let measure = || self.ticket.set_bytes(path.metadata().map_or(0, |file| file.len()));
        self.measured.call_once(measure);
    }

    /// Has a worker [`measure`](Self::measure) it ahead of the loads that are queued.
    pub(super) fn measure_soon(&self, scheduler: &Scheduler) {
        if self.source.path().is_none() || self.measured.is_completed() {
            return;
        }
        let data = Arc::downgrade(&self.0);
        let task = self.task(scheduler).name("measure texture").priority(Priority::High);
        let measure = move || data.upgrade().into_iter().for_each(|data| Self(data).measure());
        self.rare().measuring.get_or_init(|| task.spawn(measure));
    }

    /// Asks the file system what the path stands for.
    pub(super) fn resolve(&self, files: &Files) -> Identity {
        if let Some(path) = self.source.path() {
            self.files.get_or_init(|| {
                let spelled = files.add(path, self);
                let real = real_path(path);
                let is_same = real.as_os_str() == path.as_os_str();
                let real = if is_same { spelled.clone() } else { files.add(&real, self) };
                [spelled, real]
            });
        }
        self.identity().expect("it is resolved")
    }

    /// `None` for a file until it is [resolved](Self::resolve).
    pub(super) fn identity(&self) -> Option<Identity> {
        let origin = match &self.source.bytes {
            Some(bytes) => Origin::Bytes(self.source.name().to_owned(), bytes.clone()),
            None => Origin::File(self.real_file()?.clone()),
        };
        Some(Identity { origin, options: self.options, loader: self.loader.clone() })
    }

    pub(super) fn real_path(&self) -> Option<&Path> {
        self.real_file().map(File::path)
    }

    fn real_file(&self) -> Option<&File> {
        self.files.get().map(|[_, real]| real)
    }
}

/// The path without links or dots. For a missing file, that of its folder joined to its name.
pub(super) fn real_path(path: &Path) -> PathBuf {
    let in_real_folder = || {
        let path = std::path::absolute(path).ok()?;
        Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?))
    };
    path.canonicalize().ok().or_else(in_real_folder).unwrap_or_else(|| path.to_owned())
}

impl Deref for Request {
    type Target = RequestData;

    fn deref(&self) -> &RequestData {
        &self.0
    }
}

impl PartialEq for Request {
    fn eq(&self, other: &Self) -> bool {
        self.spelling() == other.spelling()
    }
}

impl Eq for Request {}

impl Hash for Request {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.spelling().hash(state);
    }
}

impl Hash for LazyRequest<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.wanted.spelling().hash(state);
    }
}

impl Equivalent<Request> for LazyRequest<'_> {
    fn equivalent(&self, key: &Request) -> bool {
        self.wanted.spelling() == key.spelling()
    }
}

impl CacheKey<Request> for LazyRequest<'_> {
    fn to_key(&self) -> Request {
        self.made.get_or_init(|| self.wanted.to_request(self.progress)).clone()
    }
}
