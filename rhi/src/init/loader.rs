//! Finding the Vulkan loader, and what to tell someone who lacks it or a driver.

use std::sync::LazyLock;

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
