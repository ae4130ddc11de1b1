//! Finding the Vulkan loader, and what to tell someone who lacks it or a driver.

use std::sync::{
    LazyLock,
    atomic::{AtomicU64, Ordering},
};

use ash::vk;
use parking_lot::{RwLock, RwLockReadGuard, RwLockWriteGuard};

use crate::{Error, Result};

pub(super) const INSTALL_DRIVER: &str = if cfg!(target_vendor = "apple") {
    "install MoltenVK 1.3 or later, from the Vulkan SDK or with `brew install molten-vk`"
} else if cfg!(windows) {
    "install the current driver from your GPU's maker"
} else {
    "install your GPU's Vulkan driver, or Mesa's software driver (Debian, Ubuntu and Fedora: \
    mesa-vulkan-drivers; Arch: vulkan-swrast)"
};

const INSTALL_LOADER: &str = if cfg!(target_vendor = "apple") {
    "install the Vulkan SDK, or `brew install vulkan-loader`"
} else if cfg!(windows) {
    "look for vulkan-1.dll, which comes with the driver"
} else {
    "install it (Debian and Ubuntu: libvulkan1; Fedora: vulkan-loader; Arch: vulkan-icd-loader)"
};

/// Where the SDK and Homebrew put the loader. macOS searches neither folder by itself.
const ELSEWHERE: &[&str] = if cfg!(target_os = "macos") {
    &[
        "libvulkan.1.dylib",
        "/usr/local/lib/libvulkan.1.dylib",
        "/opt/homebrew/lib/libvulkan.1.dylib",
    ]
} else {
    &[]
};

/// The loader stays loaded: drivers leave threads and thread-local destructors behind.
pub(super) fn entry() -> Result<ash::Entry> {
    static ENTRY: LazyLock<Result<ash::Entry>> = LazyLock::new(|| {
        // SAFETY: the system's Vulkan loader is fit to be loaded.
        let usual = unsafe { ash::Entry::load() };
        // SAFETY: as above.
        let load = |path| unsafe { ash::Entry::load_from(path) }.ok();
        usual.or_else(|cause| {
            ELSEWHERE.iter().find_map(load).ok_or_else(|| {
                let remedy = format!("{INSTALL_LOADER}, and {INSTALL_DRIVER}");
                Error::NoDevice(
                    format!("the Vulkan loader was not found ({cause}); {remedy}").into(),
                )
            })
        })
    });
    ENTRY.clone()
}

static OPENING_OR_CLOSING: RwLock<()> = RwLock::new(());

/// To be held while an instance or a device is made or destroyed. NVIDIA's 580 driver hangs or
/// crashes when threads do that at once. This can go when no supported driver does.
pub(crate) fn alone() -> RwLockWriteGuard<'static, ()> {
    OPENING_OR_CLOSING.write()
}

/// To be held while a ray pipeline is made or destroyed, to keep out whatever is [`alone`]. NVIDIA's
/// 580 driver takes two locks of the process for that, and in the other order to open or close any device.
pub(crate) fn while_devices_stay() -> RwLockReadGuard<'static, ()> {
    OPENING_OR_CLOSING.read()
}

/// Keeps the drivers loaded for good, from a process's second instance on. The loader unloads them
/// with the last instance, and NVIDIA's 580 driver cannot be loaded more than about 30 times.
pub(super) fn keep_drivers(entry: &ash::Entry) {
    static INSTANCES: AtomicU64 = AtomicU64::new(0);
    if INSTANCES.fetch_add(1, Ordering::Relaxed) == 1 {
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
        let info = vk::InstanceCreateInfo::default().application_info(&application);
        // SAFETY: it asks for nothing. If it fails, so will the instance that is wanted.
        _ = unsafe { entry.create_instance(&info, None) };
    }
}
