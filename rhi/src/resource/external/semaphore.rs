//! Semaphores that another API or process shares, and sync files.

use std::{
    fmt,
    os::fd::OwnedFd,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use ash::{
    khr::external_semaphore_fd,
    vk::{
        self, ExternalSemaphoreFeatureFlags as Ability, ExternalSemaphoreHandleTypeFlags as Handle,
    },
};
use kelson_exit::guarded;

use super::fd;
use crate::{
    Device, Error, Result,
    context::{Context, Owned},
    error::{During, require, require_support},
};

/// How an [`ExternalSemaphore`] counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SemaphoreKind {
    /// Each signal is for one wait, which must be submitted after it. Its value is always 0.
    Binary,
    /// It starts at 0 and only rises. A wait may be submitted before its signal.
    Timeline,
}

/// What [`Device::acquire_external`] waits for on the GPU.
#[derive(Debug)]
pub enum ExternalWait<'a> {
    /// Nothing: the host knows that the other side's work has finished.
    Finished,
    /// A semaphore, and its value.
    Semaphore(&'a ExternalSemaphore, u64),
    /// A Linux sync file, as [`Device::export_sync_file`] gives, and video and display interfaces do.
    SyncFile(OwnedFd),
}

/// A semaphore that another API or process waits for and signals too. Clones share it, and
/// submitted work keeps it alive.
#[derive(Clone)]
pub struct ExternalSemaphore(Arc<Shared>);

struct Shared {
    semaphore: Owned<vk::Semaphore>,
    name: Box<str>,
    kind: SemaphoreKind,
    /// The highest value that this side has submitted a signal for.
    submitted: AtomicU64,
}

impl Device {
    /// Whether semaphores of this kind can be exported and imported.
    pub fn can_share_semaphores(&self, kind: SemaphoreKind) -> bool {
        can_share(self.context(), kind, Handle::OPAQUE_FD)
    }

    /// Whether sync files can be exported and waited for.
    pub fn can_share_sync_files(&self) -> bool {
        can_share(self.context(), SemaphoreKind::Binary, Handle::SYNC_FD)
    }

    /// Makes a semaphore, and a descriptor of the handle type `OPAQUE_FD` to import it by.
    ///
    /// # Errors
    /// If the device [cannot share](Self::can_share_semaphores) that kind.
    pub fn create_external_semaphore(
        &self,
        name: &str,
        kind: SemaphoreKind,
    ) -> Result<(ExternalSemaphore, OwnedFd)> {
        let semaphore = ExternalSemaphore::new(self.context(), name, kind, Handle::OPAQUE_FD)?;
        // SAFETY: it was made for that handle type, which can be exported at any time.
        let fd = unsafe { semaphore.export(Handle::OPAQUE_FD) }?;
        let failed = || Error::OutOfMemory(format!("export {semaphore:?}").into());
        let fd = fd.ok_or_else(failed)?;
        Ok((semaphore, fd))
    }

    /// Makes a semaphore that is one with the other side's. The descriptor is closed in any case.
    ///
    /// # Errors
    /// If the device [cannot share](Self::can_share_semaphores) that kind, or refuses the descriptor.
    ///
    /// # Safety
    /// It was exported as `OPAQUE_FD` from a semaphore of this kind, on the same GPU and driver.
    pub unsafe fn import_external_semaphore(
        &self,
        name: &str,
        kind: SemaphoreKind,
        fd: OwnedFd,
    ) -> Result<ExternalSemaphore> {
        let semaphore = ExternalSemaphore::new(self.context(), name, kind, Handle::OPAQUE_FD)?;
        // SAFETY: the caller's promise, and the semaphore is new.
        unsafe { semaphore.import(Handle::OPAQUE_FD, fd) }?;
        Ok(semaphore)
    }
}

fn can_share(context: &Context, kind: SemaphoreKind, handle: Handle) -> bool {
    let mut kind = type_info(kind);
    let query = vk::PhysicalDeviceExternalSemaphoreInfo::default();
    let query = query.handle_type(handle).push_next(&mut kind);
    let mut found = vk::ExternalSemaphoreProperties::default();
    let instance = &context.instance.raw;
    // SAFETY: a query on our own physical device.
    guarded(|| unsafe {
        instance.get_physical_device_external_semaphore_properties(
            context.adapter.raw,
            &query,
            &mut found,
        );
    });
    context.features.external_semaphores
        && found.external_semaphore_features.contains(Ability::EXPORTABLE | Ability::IMPORTABLE)
}

fn type_info(kind: SemaphoreKind) -> vk::SemaphoreTypeCreateInfo<'static> {
    vk::SemaphoreTypeCreateInfo::default().semaphore_type(match kind {
        SemaphoreKind::Binary => vk::SemaphoreType::BINARY,
        SemaphoreKind::Timeline => vk::SemaphoreType::TIMELINE,
    })
}

impl ExternalSemaphore {
    fn new(
        context: &Arc<Context>,
        name: &str,
        kind: SemaphoreKind,
        handle: Handle,
    ) -> Result<Self> {
        require_support!(
            can_share(context, kind, handle),
            format_args!("semaphore {name:?}"),
            ("this device shares no {kind:?} semaphores as {handle:?}"),
            "check `Device::can_share_semaphores` or `can_share_sync_files`, or wait on the host",
        );
        let mut counting = type_info(kind);
        let mut export = vk::ExportSemaphoreCreateInfo::default().handle_types(handle);
        let info =
            vk::SemaphoreCreateInfo::default().push_next(&mut counting).push_next(&mut export);
        // SAFETY: the device can export such a semaphore.
        let created = unsafe { context.raw.create_semaphore(&info, None) };
        let semaphore = context.own(created.during(format_args!("create semaphore {name:?}"))?);
        context.name(semaphore.raw, name);
        Ok(Self(Arc::new(Shared { semaphore, name: name.into(), kind, submitted: 0.into() })))
    }

    /// One to signal once, and then to export as a sync file.
    pub(crate) fn for_sync_file(context: &Arc<Context>) -> Result<Self> {
        Self::new(context, "sync file", SemaphoreKind::Binary, Handle::SYNC_FD)
    }

    /// One to wait for once.
    ///
    /// # Safety
    /// `fd` is a sync file.
    pub(crate) unsafe fn of_sync_file(context: &Arc<Context>, fd: OwnedFd) -> Result<Self> {
        let semaphore = Self::for_sync_file(context)?;
        // SAFETY: the caller's promise, and the semaphore is new.
        unsafe { semaphore.import(Handle::SYNC_FD, fd) }?;
        Ok(semaphore)
    }

    pub(crate) fn context(&self) -> &Context {
        &self.0.semaphore.context
    }

    /// To be called in a guarded call.
    fn functions(&self) -> external_semaphore_fd::Device {
        let context = self.context();
        external_semaphore_fd::Device::new(&context.instance.raw, context.raw.unguarded())
    }

    /// `None` for a sync file that has signalled already.
    ///
    /// # Safety
    /// It was made for `handle`. For a sync file, the driver has been given its signal.
    pub(crate) unsafe fn export(&self, handle: Handle) -> Result<Option<OwnedFd>> {
        let info = vk::SemaphoreGetFdInfoKHR::default().semaphore(self.raw()).handle_type(handle);
        // SAFETY: the caller's promise.
        let fd = guarded(|| unsafe { self.functions().get_semaphore_fd(&info) });
        let fd = fd.during(format_args!("export {self:?}"))?;
        // SAFETY: the driver has made it for us.
        let taken = (fd >= 0).then(|| unsafe { fd::take(fd) });
        taken.transpose().during(format_args!("export {self:?}"))
    }

    /// # Safety
    /// Nothing uses the semaphore yet, and `fd` is of this handle type and suits it.
    unsafe fn import(&self, handle: Handle, fd: OwnedFd) -> Result<()> {
        let mut info = vk::ImportSemaphoreFdInfoKHR::default().semaphore(self.raw());
        if handle == Handle::SYNC_FD {
            info.flags = vk::SemaphoreImportFlags::TEMPORARY;
        }
        let import = |fd| {
            let info = info.handle_type(handle).fd(fd);
            // SAFETY: the caller's promise.
            guarded(|| unsafe { self.functions().import_semaphore_fd(&info) })
        };
        fd::give(fd, import).during(format_args!("import {self:?}"))
    }

    /// The name it was given.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// How it counts.
    pub fn kind(&self) -> SemaphoreKind {
        self.0.kind
    }

    /// The raw handle.
    pub fn raw(&self) -> vk::Semaphore {
        self.0.semaphore.raw
    }

    /// The value that a timeline has reached. Never blocks.
    ///
    /// # Errors
    /// If it is binary.
    pub fn value(&self) -> Result<u64> {
        require!(
            self.kind() == SemaphoreKind::Timeline,
            format_args!("{self:?}"),
            ("it is binary, so the host can neither read nor signal it"),
            "make it a timeline",
        );
        let context = self.context();
        // SAFETY: it is a live timeline.
        let value = unsafe { context.raw.get_semaphore_counter_value(self.raw()) };
        context.watch(value, "read a semaphore")
    }

    /// Raises a timeline from the host, as to end the waits for a process that has died.
    ///
    /// # Errors
    /// If it is binary, or has reached `value` already.
    ///
    /// # Safety
    /// No pending signal of either side is for this value or a lower one.
    pub unsafe fn signal(&self, value: u64) -> Result<()> {
        self.require_above(self.value()?, value)?;
        let info = vk::SemaphoreSignalInfo::default().semaphore(self.raw()).value(value);
        // SAFETY: the value is above the current one; the rest is the caller's promise.
        unsafe { self.context().raw.signal_semaphore(&info) }
            .during(format_args!("signal {self:?}"))
    }

    fn require_above(&self, last: u64, value: u64) -> Result<()> {
        require!(
            value > last,
            format_args!("{self:?}"),
            ("it cannot be signalled with {value}, since it was with {last}"),
            "give each signal, on either side, a higher value than the one before",
        );
        Ok(())
    }

    /// A wait, as a submission names it.
    pub(crate) fn wait_info(&self, value: u64) -> Result<vk::SemaphoreSubmitInfo<'static>> {
        require!(
            self.kind() == SemaphoreKind::Timeline || value == 0,
            format_args!("{self:?}"),
            ("it is binary, and so has no value {value}"),
            "give 0, or make it a timeline",
        );
        let info = vk::SemaphoreSubmitInfo::default().semaphore(self.raw()).value(value);
        Ok(info.stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS))
    }

    /// The same for a signal, which must be [noted](Self::note_signal) once it is submitted.
    pub(crate) fn signal_info(&self, value: u64) -> Result<vk::SemaphoreSubmitInfo<'static>> {
        if self.kind() == SemaphoreKind::Timeline {
            self.require_above(self.value()?.max(self.0.submitted.load(Relaxed)), value)?;
        }
        self.wait_info(value)
    }

    pub(crate) fn note_signal(&self, value: u64) {
        self.0.submitted.fetch_max(value, Relaxed);
    }
}

impl fmt::Debug for ExternalSemaphore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "semaphore {:?}", self.name())
    }
}
