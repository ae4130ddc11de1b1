//! Which memory types suit a resource. Pure.

use ash::vk::{self, MemoryPropertyFlags as Flags};
use smallvec::SmallVec;

/// What memory is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Placement {
    Device,
    /// An attachment that never leaves its pass, for which a tiler needs no memory at all.
    Lazy,
    /// The host writes it, and shaders read it where it is.
    Upload,
    /// The host writes it, and it is mostly copied from.
    Staging,
    Readback,
}

/// Other flags mark memory that is lazy, protected or for debugging.
const ORDINARY: Flags = Flags::from_raw(
    Flags::DEVICE_LOCAL.as_raw()
        | Flags::HOST_VISIBLE.as_raw()
        | Flags::HOST_COHERENT.as_raw()
        | Flags::HOST_CACHED.as_raw(),
);

impl Placement {
    pub(super) fn is_mapped(self) -> bool {
        match self {
            Self::Device | Self::Lazy => false,
            Self::Upload | Self::Staging | Self::Readback => true,
        }
    }

    /// Those of the `allowed` bits that will do, the best first. Of equal ones, the specification
    /// has the driver list the faster first.
    pub(super) fn memory_types(
        self,
        properties: &vk::PhysicalDeviceMemoryProperties,
        allowed: u32,
    ) -> SmallVec<[u32; 8]> {
        let none = Flags::empty();
        let (required, preferred, avoided) = match self {
            Self::Device => (none, Flags::DEVICE_LOCAL, none),
            Self::Lazy => (none, Flags::DEVICE_LOCAL | Flags::LAZILY_ALLOCATED, none),
            Self::Upload => (Flags::HOST_VISIBLE, Flags::DEVICE_LOCAL, Flags::HOST_CACHED),
            Self::Staging => (Flags::HOST_VISIBLE, none, Flags::DEVICE_LOCAL | Flags::HOST_CACHED),
            Self::Readback => (Flags::HOST_VISIBLE, Flags::HOST_CACHED, Flags::DEVICE_LOCAL),
        };
        let flags = |index: &u32| properties.memory_types[*index as usize].property_flags;
        let mut types: SmallVec<_> = (0..properties.memory_type_count)
            .filter(|index| allowed >> index & 1 == 1)
            .filter(|index| {
                flags(index).contains(required) && (ORDINARY | preferred).contains(flags(index))
            })
            .collect();
        types.sort_by_key(|index| {
            let unwanted = (flags(index) & avoided).as_raw();
            let missing = (preferred & !flags(index)).as_raw();
            (missing.count_ones(), unwanted.count_ones())
        });
        types
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_use_gets_its_memory_and_the_rest_to_fall_back_on() {
        let mapped = Flags::HOST_VISIBLE | Flags::HOST_COHERENT;
        let types = [
            Flags::empty(),
            Flags::DEVICE_LOCAL,
            mapped,
            mapped | Flags::HOST_CACHED,
            mapped | Flags::DEVICE_LOCAL,
            Flags::DEVICE_LOCAL | Flags::DEVICE_COHERENT_AMD,
            Flags::DEVICE_LOCAL | Flags::LAZILY_ALLOCATED,
        ];
        let types = types.map(|flags| vk::MemoryType::default().property_flags(flags));
        let properties = vk::PhysicalDeviceMemoryProperties::default().memory_types(&types);
        let order = |placement: Placement, allowed| placement.memory_types(&properties, allowed);
        assert_eq!(*order(Placement::Device, !0), [1, 4, 0, 2, 3]);
        assert_eq!(*order(Placement::Device, 0b101), [0, 2]);
        assert_eq!(*order(Placement::Lazy, !0), [6, 1, 4, 0, 2, 3]);
        assert_eq!(*order(Placement::Upload, !0), [4, 2, 3]);
        assert_eq!(*order(Placement::Staging, !0), [2, 3, 4]);
        assert_eq!(*order(Placement::Readback, !0), [3, 2, 4]);
    }
}
