//! Binding sets that draws with the same resources share.
//!
//! Pushing takes a descriptor set for each draw where the device has no push descriptors, and also
//! on lavapipe, which maps memory for each. With this cache, sets follow the resources and not the
//! draws. Only recorded work owns a set, so the cache keeps no resource alive.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Weak};

use kelson_rhi::{Binding, BindingSet, Device, Pass, Pipeline, Result};
use parking_lot::Mutex;

/// Binding sets by a key that stands for their resources, such as [`kelson_rhi::Image::id`].
#[derive(Debug)]
pub struct SetCache<K> {
    device: Device,
    sets: Mutex<HashMap<K, Weak<BindingSet>>>,
}

impl<K: Eq + Hash> SetCache<K> {
    /// An empty cache.
    pub fn new(device: &Device) -> Self {
        Self { device: device.clone(), sets: Mutex::default() }
    }

    /// Binds set number `index` of `pipeline`, which is the pass's current one. `bindings` must be
    /// the same whenever `key` is.
    ///
    /// # Errors
    /// As for [`Device::create_binding_set`] and [`Pass::bind`].
    pub fn bind(
        &self,
        pass: &mut Pass<'_>,
        (pipeline, index): (&Pipeline, u32),
        key: K,
        bindings: &[Binding<'_>],
    ) -> Result<()> {
        let known = self.sets.lock().get(&key).and_then(Weak::upgrade);
        let set = match known {
            Some(set) => set,
            None => {
                let set = Arc::new(self.device.create_binding_set(pipeline, index, bindings)?);
                let mut sets = self.sets.lock();
                if sets.len() == sets.capacity() {
                    sets.retain(|_, set| set.strong_count() > 0);
                    let live = sets.len();
                    sets.reserve(live);
                }
                sets.insert(key, Arc::downgrade(&set));
                set
            }
        };
        pass.bind(index, &set)?;
        pass.keep(set);
        Ok(())
    }
}
