//! The two keys of a load: how it was asked for, and what it turned out to be.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use kelson_runtime::{Bytes, Equivalent, Handle, Scheduler, TaskBuilder};
use parking_lot::Mutex;

use super::loader::LoadFn;
use super::{LoadOptions, TextureSource};
use crate::Watch;

/// A request as the caller spelled it. Paths compare as text and bytes by their address, which
/// stays taken while the key lives.
#[derive(Clone)]
pub(super) struct Request(pub(super) Arc<RequestData>);

pub(super) struct RequestData {
    pub(super) source: TextureSource<'static>,
    pub(super) options: LoadOptions,
    pub(super) loader: Option<LoadFn>,
    real_path: OnceLock<PathBuf>,
    /// Set if the file is watched and its load has started.
    pub(super) watch: OnceLock<Box<Watch>>,
    /// The latest reload.
    pub(super) reload: Mutex<Option<Handle<()>>>,
}

/// Finds a [`Request`] without allocating.
#[derive(Clone, Copy)]
pub(super) struct RequestRef<'a> {
    pub(super) source: &'a TextureSource<'a>,
    pub(super) options: LoadOptions,
    pub(super) loader: Option<&'a LoadFn>,
}

/// A request with its path resolved, or its bytes compared by value.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Identity {
    name: PathBuf,
    bytes: Option<Bytes>,
    options: LoadOptions,
    loader: Option<LoadFn>,
}

type Spelling<'a> = (&'a OsStr, Option<(usize, usize)>, LoadOptions, Option<&'a LoadFn>);

impl<'a> RequestRef<'a> {
    fn spelling(self) -> Spelling<'a> {
        let place = self.source.bytes.as_ref().map(|bytes| (bytes.as_ptr().addr(), bytes.len()));
        (self.source.name.as_os_str(), place, self.options, self.loader)
    }

    pub(super) fn to_request(self) -> Request {
        let name = Cow::Owned(self.source.name().to_owned());
        Request(Arc::new(RequestData {
            source: TextureSource { name, bytes: self.source.bytes.clone() },
            options: self.options,
            loader: self.loader.cloned(),
            real_path: OnceLock::new(),
            watch: OnceLock::new(),
            reload: Mutex::default(),
        }))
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
        if in_memory { scheduler.task() } else { scheduler.task().may_block() }
    }

    /// What its image is called.
    pub(super) fn name(&self) -> Cow<'_, str> {
        self.source.name().to_string_lossy()
    }

    /// Asks the file system what the path stands for.
    pub(super) fn resolve(&self) -> Identity {
        if let Some(path) = self.source.path() {
            self.real_path.get_or_init(|| real_path(path));
        }
        self.identity()
    }

    /// It must have been [resolved](Self::resolve).
    pub(super) fn identity(&self) -> Identity {
        Identity {
            name: self.real_path().unwrap_or(self.source.name()).to_owned(),
            bytes: self.source.bytes.clone(),
            options: self.options,
            loader: self.loader.clone(),
        }
    }

    pub(super) fn real_path(&self) -> Option<&Path> {
        self.real_path.get().map(PathBuf::as_path)
    }
}

impl Identity {
    pub(super) fn path(&self) -> Option<&Path> {
        self.bytes.is_none().then_some(&self.name)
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

impl Hash for RequestRef<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.spelling().hash(state);
    }
}

impl Equivalent<Request> for RequestRef<'_> {
    fn equivalent(&self, key: &Request) -> bool {
        self.spelling() == key.spelling()
    }
}
