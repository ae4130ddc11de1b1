//! The pipeline cache on disk.
//!
//! Some drivers crash on data that is damaged or not theirs, so the file has a header of its own.
//! Numbers are 32 bits, little-endian.
//!
//! | Bytes | Field |
//! | --- | --- |
//! | 8 | `KELSONPC` |
//! | 4 | The version of this format: 1 |
//! | 12 | Vendor, device and driver version |
//! | 16 | `pipelineCacheUUID` |
//! | 4 | CRC-32 of the rest |
//! | … | The driver's data |

use std::{fs, path::Path, sync::Arc};

use ash::vk;
use kelson_exit::guarded;

use super::Context;
use crate::{Error, Result, error::During};

const VERSION: u32 = 1;

fn header(device: &vk::PhysicalDeviceProperties) -> Vec<u8> {
    let numbers = [VERSION, device.vendor_id, device.device_id, device.driver_version];
    [b"KELSONPC", numbers.map(u32::to_le_bytes).as_flattened(), &device.pipeline_cache_uuid]
        .concat()
}

fn wrap(device: &vk::PhysicalDeviceProperties, data: &[u8]) -> Vec<u8> {
    [&header(device)[..], &crc32fast::hash(data).to_le_bytes(), data].concat()
}

fn unwrap<'a>(device: &vk::PhysicalDeviceProperties, file: &'a [u8]) -> Option<&'a [u8]> {
    let (sum, data) = file.strip_prefix(header(device).as_slice())?.split_first_chunk()?;
    (u32::from_le_bytes(*sum) == crc32fast::hash(data)).then_some(data)
}

pub(crate) fn load_cache(context: &Context, path: Option<&Path>) -> Result<vk::PipelineCache> {
    let file = path.filter(|path| path.is_file()).and_then(|path| fs::read(path).ok());
    let data = file.as_deref().and_then(|file| unwrap(&context.adapter.properties, file));
    if let (Some(path), Some(_), None) = (path, &file, data) {
        log::info!("ignoring {}: it is damaged, or for another device or driver", path.display());
    }
    // SAFETY: there is no data, or what this driver gave us.
    let create = |info| unsafe { context.raw.create_pipeline_cache(&info, None) };
    // A driver may refuse even its own data, which is no reason to do without the device.
    let empty = vk::PipelineCacheCreateInfo::default();
    let loaded = data.and_then(|data| create(empty.initial_data(data)).ok());
    loaded.map_or_else(|| create(empty), Ok).during("create the pipeline cache")
}

impl Context {
    pub(crate) fn save_pipeline_cache(&self) -> Result<()> {
        // Guarded as a whole, so that an exit does not leave half a file.
        guarded(|| {
            self.pipeline_cache_file.lock().as_ref().map_or(Ok(()), |path| save_cache(self, path))
        })
    }

    /// Saves it for the last time: when the device is dropped or the process exits.
    pub(crate) fn close_pipeline_cache(&self) {
        guarded(|| {
            if let Some(path) = self.pipeline_cache_file.lock().take()
                && let Err(error) = save_cache(self, &path)
            {
                log::warn!("the pipeline cache was not saved: {error}");
            }
        });
    }
}

fn save_cache(context: &Context, path: &Path) -> Result<()> {
    // SAFETY: pipeline caches are internally synchronized.
    let data = unsafe { context.raw.get_pipeline_cache_data(context.pipeline_cache) };
    let contents = wrap(&context.adapter.properties, &data.during("read the pipeline cache")?);
    let folder =
        path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(".".as_ref());
    let write = || {
        fs::create_dir_all(folder)?;
        kelson_replace::file(path, |file| file.write_all(&contents))
    };
    write().map_err(|cause| Error::Io(Arc::new((path.into(), cause))))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Files of this version are on users' disks. Another layout needs another version.
    #[test]
    fn version_1_keeps_its_bytes() {
        let device = vk::PhysicalDeviceProperties {
            vendor_id: 0x10de,
            device_id: 0x2335,
            driver_version: 0x0403_0201,
            pipeline_cache_uuid: *b"sixteen bytes id",
            ..Default::default()
        };
        let file = b"KELSONPC\x01\0\0\0\xde\x10\0\0\x35\x23\0\0\x01\x02\x03\x04\
            sixteen bytes id\x26\x39\xf4\xcb123456789";
        assert_eq!(wrap(&device, b"123456789"), file);
        assert_eq!(unwrap(&device, file), Some(&b"123456789"[..]));
    }

    #[test]
    fn only_an_intact_file_of_the_same_driver_is_accepted() {
        let device = vk::PhysicalDeviceProperties {
            vendor_id: 0x10de,
            driver_version: 7,
            ..Default::default()
        };
        let file = wrap(&device, b"driver data");
        assert_eq!(unwrap(&device, &file), Some(&b"driver data"[..]));
        assert_eq!(
            unwrap(&vk::PhysicalDeviceProperties { driver_version: 8, ..device }, &file),
            None
        );
        for index in 0..file.len() {
            let mut damaged = file.clone();
            damaged[index] ^= 4;
            assert_eq!(unwrap(&device, &damaged), None, "byte {index}");
            assert_eq!(unwrap(&device, &file[..index]), None, "cut at {index}");
        }
    }
}
