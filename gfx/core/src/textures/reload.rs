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

/// Call it before the file is read, so that any change from then on is noticed.
pub(super) fn watch(cache: &TextureCache, request: &Request) {
    let Some(path) = request.source.path() else { return };
    // The cache holds the request, and the request holds this closure.
    let shared = Arc::downgrade(&cache.shared);
    let data = Arc::downgrade(&request.0);
    let gpu = cache.gpu.unowned();
    let changed = move || {
        let (Some(shared), Some(data)) = (shared.upgrade(), data.upgrade()) else { return };
        let cache = TextureCache { shared, gpu: gpu.clone() };
        let request = Request(data.clone());
        let task = request.task(gpu.scheduler()).name("reload texture");
        let reload = task.spawn_then(move || reload(&cache, &request).unwrap_or(Handle::ready(())));
        // Dropping an earlier one cancels it.
        let _earlier = data.reload.lock().replace(reload);
    };
    request.watch.get_or_init(|| Box::new(Watch::new(path, changed)));
}

fn reload(cache: &TextureCache, request: &Request) -> Option<Handle<()>> {
    let path = request.source.path()?;
    let old = cache.shared.requests.get(request)?;
    if old.wait().is_err() {
        cache.shared.loads.invalidate(&request.identity());
        cache.shared.requests.invalidate(request);
        return None;
    }
    // A link that leads elsewhere now must not change the texture of its former target.
    if path.exists() && request.real_path() != Some(&real_path(path)) {
        cache.shared.requests.invalidate(request);
        return None;
    }
    let version = cache.shared.reloads.fetch_add(1, Relaxed) + 1;
    let new = Load::new(cache, request).spawn();
    let warning = WarnIfFailed(new.clone());
    Some(new.map(move |new| {
        drop(warning);
        old.try_get().inspect(|old| old.replace(new, version));
    }))
}

/// A continuation of a load that fails is dropped, and this with it.
struct WarnIfFailed(Handle<Texture>);

impl Drop for WarnIfFailed {
    fn drop(&mut self) {
        self.0.error().inspect(|error| log::warn!("keeping the old picture: {error}"));
    }
}
