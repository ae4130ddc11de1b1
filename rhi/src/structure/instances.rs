//! What a top level is built from.

use std::{borrow::Cow, fmt};

use ash::vk;
use bytemuck::{Pod, Zeroable};

use super::Blas;
use crate::{
    Adapter, Result,
    error::{refusal, require},
    tracked::ChildSet,
};

/// One placement of a bottom level.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Instance<'a> {
    blas: &'a Blas,
    /// By rows.
    transform: [f32; 12],
    custom_index: u32,
    hit_group: u32,
    mask: u8,
    flags: vk::GeometryInstanceFlagsKHR,
}

/// `VkAccelerationStructureInstanceKHR`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct RawInstance {
    transform: [f32; 12],
    custom_index_and_mask: u32,
    hit_group_and_flags: u32,
    blas: vk::DeviceAddress,
}

impl<'a> Instance<'a> {
    /// An instance where the bottom level lies, for all rays, with hit group 0.
    #[inline]
    pub fn new(blas: &'a Blas) -> Self {
        let transform = [1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0];
        Self { blas, transform, custom_index: 0, hit_group: 0, mask: 0xff, flags: <_>::default() }
    }

    /// Places it by an affine matrix, given column by column. One that has no inverse, as with a
    /// scale of 0, shrinks it to a point.
    #[inline]
    pub fn transform(self, columns: [f32; 16]) -> Self {
        Self { transform: super::rows(&columns), ..self }
    }

    /// A number of 24 bits, which shaders see as `gl_InstanceCustomIndexEXT`.
    #[inline]
    pub fn custom_index(self, custom_index: u32) -> Self {
        Self { custom_index, ..self }
    }

    /// The number of its first [hit group](crate::RayDesc::hit), of 24 bits.
    #[inline]
    pub fn hit_group(self, hit_group: u32) -> Self {
        Self { hit_group, ..self }
    }

    /// Only rays whose mask shares a bit with this one can hit it.
    #[inline]
    pub fn mask(self, mask: u8) -> Self {
        Self { mask, ..self }
    }

    /// Overrides culling, winding or opacity.
    #[inline]
    pub fn flags(self, flags: vk::GeometryInstanceFlagsKHR) -> Self {
        Self { flags, ..self }
    }

    #[inline]
    fn raw(&self) -> Result<RawInstance> {
        use vk::GeometryInstanceFlagsKHR as Flags;
        let Self { blas, transform, custom_index, hit_group, mask, flags } = *self;
        require!(
            (custom_index | hit_group) >> 24 == 0,
            format_args!("an instance of {}", blas.0.tracked),
            ("its custom index is {custom_index} and its hit group {hit_group}, and each has 24 bits"),
            "keep both below 16,777,216",
        );
        require!(
            flags.as_raw() < 16 && !flags.contains(Flags::FORCE_OPAQUE | Flags::FORCE_NO_OPAQUE),
            format_args!("an instance of {}", blas.0.tracked),
            ("it cannot have the flags {flags:?}"),
            "use those for facing, and at most one for opacity",
        );
        Ok(RawInstance {
            transform,
            custom_index_and_mask: custom_index | u32::from(mask) << 24,
            hit_group_and_flags: hit_group | flags.as_raw() << 24,
            blas: blas.address(),
        })
    }
}

/// The instances for [`build_tlas`](crate::Encoder::build_tlas). Shaders see the place of each as
/// `gl_InstanceID`. It keeps their bottom levels alive.
///
/// Keep the list from frame to frame, and change what moved. A build then copies it, and has to
/// track only the bottom levels that came or went.
#[derive(Clone, Default)]
pub struct Instances {
    raw: Vec<RawInstance>,
    /// The id of each one's bottom level.
    ids: Vec<u64>,
    pub(crate) children: ChildSet,
}

impl Instances {
    /// An empty list.
    pub fn new() -> Self {
        Self::default()
    }

    /// How many it has.
    pub fn len(&self) -> usize {
        self.raw.len()
    }

    /// Whether it has none.
    pub fn is_empty(&self) -> bool {
        self.raw.is_empty()
    }

    /// Adds one at the end, and returns its place.
    ///
    /// # Errors
    /// If a number does not fit its bits, or the bottom level is of another device than the rest.
    #[inline]
    pub fn push(&mut self, instance: Instance<'_>) -> Result<usize> {
        let raw = instance.raw()?;
        self.children.add(instance.blas.id(), || instance.blas.0.clone())?;
        self.ids.push(instance.blas.id());
        self.raw.push(raw);
        Ok(self.raw.len() - 1)
    }

    /// Replaces one.
    ///
    /// # Errors
    /// As for [`push`](Self::push), and if there is no such place.
    #[inline]
    pub fn set(&mut self, index: usize, instance: Instance<'_>) -> Result<()> {
        self.check(index)?;
        let raw = instance.raw()?;
        let id = instance.blas.id();
        if self.ids[index] != id {
            self.children.add(id, || instance.blas.0.clone())?;
            self.children.remove(std::mem::replace(&mut self.ids[index], id));
        }
        self.raw[index] = raw;
        Ok(())
    }

    /// Moves one, as [`Instance::transform`] does.
    ///
    /// # Errors
    /// If there is no such place.
    #[inline]
    pub fn set_transform(&mut self, index: usize, columns: [f32; 16]) -> Result<()> {
        self.check(index)?;
        self.raw[index].transform = super::rows(&columns);
        Ok(())
    }

    /// Removes one, and moves the last into its place.
    ///
    /// # Errors
    /// If there is no such place.
    pub fn swap_remove(&mut self, index: usize) -> Result<()> {
        self.check(index)?;
        self.raw.swap_remove(index);
        self.children.remove(self.ids.swap_remove(index));
        Ok(())
    }

    /// Removes all.
    pub fn clear(&mut self) {
        self.raw.clear();
        self.ids.clear();
        self.children.clear();
    }

    /// The list as a driver is given it.
    ///
    /// Lavapipe 26.2 leaves out instances with a mask of 0, and then loses as many from the end of
    /// the list, since it encodes only the first `active_leaf_count` leaves. So there they get a mask,
    /// and are shrunk to a point beside their origin. This can go when that is mended.
    pub(crate) fn raw_for(&self, adapter: &Adapter) -> Cow<'_, [RawInstance]> {
        let is_hidden = |instance: &RawInstance| instance.custom_index_and_mask >> 24 == 0;
        let mut list = Cow::Borrowed(&self.raw[..]);
        if adapter.driver.starts_with("llvmpipe") && list.iter().any(is_hidden) {
            for instance in list.to_mut().iter_mut().filter(|instance| is_hidden(instance)) {
                instance.transform = super::speck([3, 7, 11].map(|at| instance.transform[at]));
                instance.custom_index_and_mask |= 1 << 31;
            }
        }
        list
    }

    #[inline]
    fn check(&self, index: usize) -> Result<()> {
        if index < self.raw.len() { Ok(()) } else { Err(no_place(index, self.raw.len())) }
    }
}

#[cold]
fn no_place(index: usize, len: usize) -> crate::Error {
    let remedy = "use a place that `push` has returned";
    refusal!(Misuse, "a list of instances", ("it has {len}, and so no place {index}"), remedy)
}

/// The bottom levels that instances in a buffer may name, for
/// [`build_tlas_from`](crate::Encoder::build_tlas_from). It keeps them alive. Keep it from frame to
/// frame: a build has to track only those that came or went.
#[derive(Clone, Default)]
pub struct BlasSet(pub(crate) ChildSet);

impl BlasSet {
    /// An empty set.
    pub fn new() -> Self {
        Self::default()
    }

    /// How many it has.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether it has none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Adds one, unless it is there.
    ///
    /// # Errors
    /// If it is of another device than the rest.
    pub fn insert(&mut self, blas: &Blas) -> Result<()> {
        if self.0.contains(blas.id()) { Ok(()) } else { self.0.add(blas.id(), || blas.0.clone()) }
    }

    /// Removes one, if it is there.
    pub fn remove(&mut self, blas: &Blas) {
        self.0.remove(blas.id());
    }
}

impl fmt::Debug for Instances {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Instances({} of {} bottom levels)", self.len(), self.children.len())
    }
}

impl fmt::Debug for BlasSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("BlasSet").field(&self.len()).finish()
    }
}
