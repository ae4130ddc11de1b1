//! Loading a texture again when its file changes.
//!
//! Each request has its own [`Watch`], which goes with it. Reloads may overlap and end in any order,
//! so each takes a number before it reads, and a texture never goes back to a lower one.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use kelson_runtime::Handle;

use super::key::{Request, real_path};
use super::{Load, Texture, TextureCache};
use crate::Watch;
use crate::progress::ProgressTicket;

/// Call it before the file is read, so that any change from then on is noticed.
pub(super) fn watch(cache: &TextureCache, request: &Request) {
    let Some(path) = request.source.path() else { return };
    // The cache holds the request, and the request holds this closure.
    let shared = Arc::downgrade(&cache.shared);
    let data = Arc::downgrade(&request.0);
    let changed = move || {
        let (Some(shared), Some(data)) = (shared.upgrade(), data.upgrade()) else { return };
        let scheduler = shared.gpu.scheduler().clone();
        let cache = TextureCache::for_work(shared);
        let request = Request(data.clone());
        let task = request.task(&scheduler).name("reload texture");
        let reload = task.spawn_then(move || reload(&cache, &request).unwrap_or(Handle::ready(())));
        // Dropping an earlier one cancels it.
        let _earlier = data.rare().reload.lock().replace(reload);
    };
    request.rare().watch.get_or_init(|| Watch::new(path, changed));
}

fn reload(cache: &TextureCache, request: &Request) -> Option<Handle<()>> {
    let path = request.source.path()?;
    let old = cache.shared.requests.get(request)?;
    if old.wait().is_err() {
        cache.shared.loads.invalidate(&request.identity()?);
        cache.shared.requests.invalidate(request);
        return None;
    }
    // A link that leads elsewhere now must not change the texture of its former target.
    if path.exists() && request.real_path() != Some(&real_path(path)) {
        cache.shared.requests.invalidate(request);
        return None;
    }
    let version = cache.shared.reloads.fetch_add(1, Relaxed) + 1;
    let ticket = cache.shared.progress.ticket(path.metadata().map_or(0, |file| file.len()));
    ticket.start();
    let new = Load::new(cache, request).spawn();
    let report = Report { new: new.clone(), request: request.clone(), ticket };
    let shared = cache.shared.clone();
    Some(new.map(move |new| {
        old.try_get().inspect(|old| old.replace(new, version));
        // Every spelling of the file has the same texture, and each entry has its own weight.
        let requests = report.request.real_path().map(|path| shared.files.requests(path));
        requests.iter().flatten().for_each(|request| shared.requests.reweigh(request));
        drop(old);
        report.finish();
    }))
}

/// A continuation of a load that fails is dropped, and this with it.
struct Report {
    new: Handle<Texture>,
    request: Request,
    ticket: ProgressTicket,
}

impl Report {
    fn finish(self) {
        self.ticket.finish(self.request.source.name(), None);
    }
}

impl Drop for Report {
    fn drop(&mut self) {
        if let Some(error) = self.new.error() {
            log::warn!("keeping the old picture: {error}");
            self.ticket.finish(self.request.source.name(), Some(&error));
        }
    }
}
