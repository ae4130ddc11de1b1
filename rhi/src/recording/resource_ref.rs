//! How a recording holds a resource.

use std::{mem::ManuallyDrop, ops::Deref};

use crate::{
    track::Sharing,
    tracked::{AnyResource, BoundResource},
};

/// A resource that is kept alive by this, or by a binding set that the recording keeps.
///
/// Counting a reference to each resource of each bound set would cost a cache miss apiece, and
/// threads that record with the same textures would fight over the counts.
pub(crate) struct ResourceRef {
    resource: ManuallyDrop<AnyResource>,
    counted: bool,
    /// These two are as in the resource, which need not be touched to know them.
    pub mapped: bool,
    may_alias: bool,
}

impl ResourceRef {
    pub(super) fn new(resource: AnyResource) -> Self {
        Self {
            mapped: resource.tracked.mapped,
            may_alias: resource.tracked.may_alias,
            resource: ManuallyDrop::new(resource),
            counted: true,
        }
    }

    /// # Safety
    /// The result must not be dereferenced or cloned once `bound` is gone.
    #[inline]
    pub(crate) unsafe fn through(bound: &BoundResource) -> Self {
        // SAFETY: the copy is never dropped, and the caller keeps the original alive.
        let resource = ManuallyDrop::new(unsafe { std::ptr::read(&bound.resource) });
        Self { resource, counted: false, mapped: bound.mapped, may_alias: bound.may_alias }
    }

    #[inline]
    pub(super) fn sharing(&self) -> Sharing {
        if self.may_alias { self.tracked.sharing() } else { Sharing::None }
    }
}

impl Deref for ResourceRef {
    type Target = AnyResource;

    #[inline]
    fn deref(&self) -> &AnyResource {
        &self.resource
    }
}

impl Clone for ResourceRef {
    fn clone(&self) -> Self {
        Self::new(AnyResource::clone(self))
    }
}

impl Drop for ResourceRef {
    #[inline]
    fn drop(&mut self) {
        if self.counted {
            // SAFETY: the reference is our own, and this is its last use.
            unsafe { ManuallyDrop::drop(&mut self.resource) };
        }
    }
}
