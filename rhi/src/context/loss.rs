//! What is known when a device is lost.
//!
//! The first thread to hear of a loss writes the report, and only then does the device count as lost.
//! So the queues still hold their unfinished work, and every error carries the same text.

use std::{
    ffi::{CStr, FromBytesUntilNulError},
    fmt::{self, Write},
    ptr,
    sync::{Arc, OnceLock, Weak, atomic::AtomicU32},
};

use ash::{ext::device_fault, vk};
use kelson_exit::guarded;

use super::Context;
use crate::{Error, Result, error::During};

/// A queue's work in flight. The context holds no object, and so knows a queue only as this.
pub(crate) trait UnfinishedWork: Send + Sync {
    /// Adds lines to a report. It takes only leaf locks.
    fn describe(&self, report: &mut String) -> fmt::Result;
}

#[derive(Default)]
pub(crate) struct Loss {
    report: OnceLock<Arc<str>>,
    pub queues: OnceLock<Vec<Weak<dyn UnfinishedWork>>>,
    /// For each queue, the buffer that pass markers are written to. Not set without markers.
    pub marker_buffers: OnceLock<Vec<vk::Buffer>>,
    /// The last marker that was given out.
    pub last_marker: AtomicU32,
}

impl Context {
    pub(crate) fn is_lost(&self) -> bool {
        self.loss.report.get().is_some()
    }

    pub(crate) fn require_working(&self) -> Result<()> {
        self.loss.report.get().map_or(Ok(()), |report| Err(Error::DeviceLost(report.clone())))
    }

    /// Like [`During::during`], for the calls that can report a lost device.
    pub(crate) fn watch<T>(&self, result: Result<T, vk::Result>, operation: &str) -> Result<T> {
        match result {
            Err(vk::Result::ERROR_DEVICE_LOST) => {
                Err(self.lose(|report| self.driver_report(report)))
            }
            result => result.during(operation),
        }
    }

    /// Makes the device count as lost. `cause` adds the last lines of the report.
    #[cold]
    pub(crate) fn lose(&self, cause: impl FnOnce(&mut String) -> fmt::Result) -> Error {
        let write = |report: &mut String| {
            let mut queues = self.loss.queues.get().into_iter().flatten().filter_map(Weak::upgrade);
            queues.try_for_each(|queue| queue.describe(report))?;
            if report.is_empty() {
                writeln!(report, "No submission was unfinished.")?;
            } else if self.loss.marker_buffers.get().is_none() {
                writeln!(report, "To find the one pass, run with KELSON_PASS_MARKERS=1.")?;
            }
            cause(report)
        };
        let report = self.loss.report.get_or_init(|| {
            let mut report = String::new();
            _ = write(&mut report);
            report.trim_end().into()
        });
        Error::DeviceLost(report.clone())
    }

    /// To be called only when the driver itself has said that the device is lost.
    fn driver_report(&self, report: &mut String) -> fmt::Result {
        if !self.features.device_fault {
            return Ok(());
        }
        let functions =
            guarded(|| device_fault::Device::new(&self.instance.raw, self.raw.unguarded()));
        let get = |counts: &mut vk::DeviceFaultCountsEXT<'_>, info| {
            let get = functions.fp().get_device_fault_info_ext;
            // SAFETY: the device is lost, and `info` is null or has the room that `counts` says.
            guarded(|| unsafe { get(functions.device(), counts, info) }).as_raw() >= 0
        };
        let mut counts = vk::DeviceFaultCountsEXT::default();
        if !get(&mut counts, ptr::null_mut()) {
            return Ok(());
        }
        counts.vendor_binary_size = 0;
        let mut addresses =
            vec![vk::DeviceFaultAddressInfoEXT::default(); counts.address_info_count as usize];
        let mut codes =
            vec![vk::DeviceFaultVendorInfoEXT::default(); counts.vendor_info_count as usize];
        let mut info = vk::DeviceFaultInfoEXT {
            p_address_infos: start_or_null(&mut addresses),
            p_vendor_infos: start_or_null(&mut codes),
            ..Default::default()
        };
        if !get(&mut counts, &raw mut info) {
            return Ok(());
        }
        match text(info.description_as_c_str()).as_str() {
            "" if addresses.is_empty() && codes.is_empty() => {}
            description => writeln!(report, "The driver reports: {description}")?,
        }
        for address in addresses.iter().take(counts.address_info_count as usize) {
            // The precision is a power of two.
            let slack = address.address_precision.saturating_sub(1);
            let first = address.reported_address & !slack;
            let last = address.reported_address | slack;
            writeln!(report, "  {:?} within {first:#x}..={last:#x}", address.address_type)?;
        }
        for code in codes.iter().take(counts.vendor_info_count as usize) {
            let description = text(code.description_as_c_str());
            let vk::DeviceFaultVendorInfoEXT { vendor_fault_code, vendor_fault_data, .. } = code;
            writeln!(
                report,
                "  {description} (code {vendor_fault_code:#x}, data {vendor_fault_data:#x})"
            )?;
        }
        Ok(())
    }
}

fn text(field: Result<&CStr, FromBytesUntilNulError>) -> String {
    field.unwrap_or_default().to_string_lossy().into_owned()
}

fn start_or_null<T>(list: &mut [T]) -> *mut T {
    if list.is_empty() { ptr::null_mut() } else { list.as_mut_ptr() }
}
