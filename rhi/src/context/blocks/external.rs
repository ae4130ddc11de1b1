//! Memory to export. It is never a block, since the other side would see all of that.

use ash::{prelude::VkResult, vk};

use super::{Blocks, Placement};

impl Blocks {
    /// Calls `allocate` with each memory type of `allowed`, the best first, until it succeeds.
    pub(crate) fn allocate_external<T>(
        &self,
        allowed: u32,
        mut allocate: impl FnMut(u32) -> VkResult<T>,
    ) -> VkResult<T> {
        let _call = self.pacer.enter(false);
        let mut result = Err(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY);
        for memory_type in Placement::Device.memory_types(&self.properties, allowed) {
            result = allocate(memory_type).or_else(|_| {
                self.free_spares();
                allocate(memory_type)
            });
            if result.is_ok() {
                break;
            }
        }
        result
    }
}
