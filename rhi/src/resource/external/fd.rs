//! File descriptors on their way from and to the driver.

use std::{
    fs::File,
    mem::ManuallyDrop,
    os::{
        fd::{AsRawFd, FromRawFd, OwnedFd, RawFd},
        unix::fs::MetadataExt,
    },
};

use ash::{prelude::VkResult, vk};
use rustix::io::{FdFlags, fcntl_setfd};

/// Owns what an export gave. Programs that this one starts do not inherit the result, as they
/// would the descriptors of some drivers. It keeps its number, by which validation knows it.
///
/// # Safety
/// `fd` is negative, or open and nobody else's.
pub(super) unsafe fn take(fd: RawFd) -> VkResult<OwnedFd> {
    // SAFETY: the caller's promise.
    let fd = (fd >= 0).then(|| unsafe { OwnedFd::from_raw_fd(fd) });
    let fd = fd.filter(|fd| fcntl_setfd(fd, FdFlags::CLOEXEC).is_ok());
    fd.ok_or(vk::Result::ERROR_TOO_MANY_OBJECTS)
}

/// Runs an import, which takes the descriptor if it succeeds. Otherwise it is closed here.
pub(super) fn give<T>(fd: OwnedFd, import: impl FnOnce(RawFd) -> VkResult<T>) -> VkResult<T> {
    let file = ManuallyDrop::new(File::from(fd));
    let identity = || file.metadata().ok().map(|found| (found.dev(), found.ino()));
    let before = identity();
    let result = import(file.as_raw_fd());
    // Lavapipe (22.3 and 26.2) closes a descriptor that it refuses, against the specification, and
    // another thread may have its number by now. This test can go once it does not.
    if result.is_err() && identity() == before {
        drop(ManuallyDrop::into_inner(file));
    }
    result
}
