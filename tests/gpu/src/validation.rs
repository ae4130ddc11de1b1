//! Which validation layer is installed, and whether tests can share it.

use std::sync::LazyLock;

use kelson_rhi::{ash, vk};
use kelson_strict_layer::LAYERS;
use parking_lot::{ReentrantMutex, ReentrantMutexGuard};

/// The oldest version that was seen to let devices open and close while others work.
const SHAREABLE: u32 = vk::make_api_version(0, 1, 4, 341);

/// The installed layer's version, as [`vk::make_api_version`] packs it.
///
/// # Panics
/// If there is no lavapipe or no strict layer.
pub fn validation_version() -> Option<u32> {
    static VERSION: LazyLock<Option<u32>> = LazyLock::new(|| {
        kelson_strict_layer::setup().unwrap_or_else(|error| panic!("{error}"));
        // SAFETY: the system's Vulkan loader is fit to be loaded.
        let entry = unsafe { ash::Entry::load() }.ok()?;
        // SAFETY: a query.
        let layers = unsafe { entry.enumerate_instance_layer_properties() }.ok()?;
        let layer = layers.iter().find(|layer| layer.layer_name_as_c_str() == Ok(LAYERS[0]))?;
        Some(layer.spec_version)
    });
    *VERSION
}

pub(crate) type TestLock = Option<ReentrantMutexGuard<'static, ()>>;

/// Under an older layer, waits until no other thread's test runs. Validation 1.3.239 looks each call
/// up in one table without a lock, and can crash while another thread opens or closes a device.
pub(crate) fn lock_if_needed() -> TestLock {
    static LOCK: ReentrantMutex<()> = ReentrantMutex::new(());
    (validation_version() < Some(SHAREABLE)).then(|| LOCK.lock())
}
