//! Work to be done whenever a frame begins.

use std::{
    fmt,
    sync::{Arc, Weak},
};

use parking_lot::Mutex;
use smallvec::SmallVec;

use crate::Device;

type Hook = dyn Fn() + Send + Sync;

#[derive(Default)]
pub(crate) struct Hooks(Mutex<Vec<Weak<Hook>>>);

/// Keeps a function [registered](Device::on_frame).
#[must_use = "the function is called only while this lives"]
pub struct FrameHook {
    _hook: Arc<Hook>,
}

impl Device {
    /// Calls `hook` at the start of every frame of this device, a skipped one too, on the thread
    /// that begins it. Batched uploads are submitted in this way.
    pub fn on_frame(&self, hook: impl Fn() + Send + Sync + 'static) -> FrameHook {
        let hook: Arc<Hook> = Arc::new(hook);
        let mut hooks = self.0.hooks.0.lock();
        hooks.retain(|hook| hook.strong_count() > 0);
        hooks.push(Arc::downgrade(&hook));
        FrameHook { _hook: hook }
    }

    pub(crate) fn announce_frame(&self) {
        #[cfg(feature = "tracy")]
        crate::journal::tracy::mark_frame();
        let hooks: SmallVec<[_; 8]> =
            self.0.hooks.0.lock().iter().filter_map(Weak::upgrade).collect();
        hooks.iter().for_each(|hook| hook());
    }
}

impl fmt::Debug for FrameHook {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("FrameHook")
    }
}
