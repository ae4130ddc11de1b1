//! The requests for each path, so that invalidating a file costs only what was loaded from it.
//!
//! A request is listed under its spelling before it asks the file system anything, and under its
//! real path before it joins a load. One that is not listed yet has therefore seen nothing stale.
//!
//! Loads are keyed by a [`File`], which compares by address. Forgetting a path makes the next
//! request get a new one, so no later request can join an earlier load.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::hash::{Hash, Hasher};
use std::path::Path;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::key::{Request, RequestData};

/// Neither a request nor a [`File`] is dropped under the lock.
type Index = Mutex<HashMap<Arc<OsStr>, Entry>>;

#[derive(Default)]
pub(super) struct Files(Arc<Index>);

#[derive(Default)]
struct Entry {
    listing: Weak<Listing>,
    requests: Vec<Weak<RequestData>>,
}

/// A path, from its first request until it is forgotten. It stays listed while a clone lives.
#[derive(Clone)]
pub(super) struct File(Arc<Listing>);

struct Listing {
    path: Arc<OsStr>,
    index: Arc<Index>,
}

impl Files {
    pub(super) fn add(&self, path: &Path, request: &Request) -> File {
        let path: Arc<OsStr> = path.as_os_str().into();
        let mut index = self.0.lock();
        let Entry { listing, requests } = index.entry(path.clone()).or_default();
        if requests.len() == requests.capacity() {
            requests.retain(|known| known.strong_count() > 0);
            requests.reserve(requests.len());
        }
        requests.push(Arc::downgrade(&request.0));
        let live = listing.upgrade();
        let live = live.unwrap_or_else(|| Arc::new(Listing { path, index: self.0.clone() }));
        *listing = Arc::downgrade(&live);
        File(live)
    }

    pub(super) fn requests(&self, path: &Path) -> Vec<Request> {
        self.0.lock().get(path.as_os_str()).map(Entry::live_requests).unwrap_or_default()
    }

    /// Gives the requests that it had.
    pub(super) fn forget(&self, path: &Path) -> Vec<Request> {
        let entry = self.0.lock().remove(path.as_os_str());
        entry.as_ref().map(Entry::live_requests).unwrap_or_default()
    }
}

impl Entry {
    fn live_requests(&self) -> Vec<Request> {
        self.requests.iter().filter_map(Weak::upgrade).map(Request).collect()
    }
}

impl File {
    pub(super) fn path(&self) -> &Path {
        Path::new(&self.0.path)
    }
}

impl Drop for Listing {
    fn drop(&mut self) {
        let mut index = self.index.lock();
        if index.get(&self.path).is_some_and(|entry| std::ptr::eq(entry.listing.as_ptr(), self)) {
            index.remove(&self.path);
        }
    }
}

impl PartialEq for File {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for File {}

impl Hash for File {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Arc::as_ptr(&self.0).hash(state);
    }
}
