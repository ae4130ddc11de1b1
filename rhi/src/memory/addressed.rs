//! Kelson's own buffers that the device reaches by address.

use std::sync::Arc;

use ash::vk::{self, BufferUsageFlags as Usage};

use super::{Memory, RawBuffer};
use crate::{Result, context::Context, error::require_support};

/// A buffer of all queue families, with room for some bytes at an aligned address.
pub(crate) struct AddressedBuffer {
    pub buffer: RawBuffer,
    /// Where those bytes start in the buffer.
    pub offset: u64,
    pub address: vk::DeviceAddress,
}

impl AddressedBuffer {
    /// The device must have buffer addresses and `usage`.
    pub(crate) fn new(
        context: &Arc<Context>,
        name: &str,
        (size, alignment): (u64, u64),
        usage: Usage,
        memory: Memory,
    ) -> Result<Self> {
        let size = size + alignment - 1;
        let most = context.adapter.buffer_limit;
        require_support!(
            size <= most,
            format_args!("the memory of {name:?}"),
            ("{size} bytes are over the device's limit of {most} for one buffer"),
            "split it into smaller ones",
        );
        let usage = usage | Usage::SHADER_DEVICE_ADDRESS;
        let buffer = RawBuffer::new(context, name, (size, usage), memory.into(), true)?;
        let info = vk::BufferDeviceAddressInfo::default().buffer(buffer.raw);
        // SAFETY: it was made with that usage.
        let start = unsafe { context.raw.get_buffer_device_address(&info) };
        let address = start.next_multiple_of(alignment);
        Ok(Self { buffer, offset: address - start, address })
    }
}
