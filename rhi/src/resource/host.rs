//! The host's access to mapped buffers.

use std::{
    fmt,
    marker::PhantomData,
    ops::{Deref, DerefMut},
    time::Duration,
};

use ash::vk;
use bytemuck::Pod;

use super::BufferSlice;
use crate::{
    Result,
    error::{refusal, require},
    track::{Span, overlap},
};

/// The contents of a mapped buffer. While it lives, work that would write them is refused.
pub struct ReadGuard<'a, T>(Claim<'a>, PhantomData<&'a [T]>);

/// The contents of a mapped buffer, to change. While it lives, work that uses them is refused.
pub struct WriteGuard<'a, T>(Claim<'a>, PhantomData<&'a mut [T]>);

struct Claim<'a> {
    slice: BufferSlice<'a>,
    /// The slice, widened to whole atoms.
    span: Span,
    writes: bool,
}

impl<'a> BufferSlice<'a> {
    /// Reads a mapped buffer in place. Never blocks.
    ///
    /// # Errors
    /// [`Error::InUse`](crate::Error::InUse) while submitted work or another guard may write these
    /// bytes; on memory that is not coherent, that goes for whole `nonCoherentAtomSize` units.
    /// Misuse if the buffer is not mapped, or the range is not a whole number of aligned `T`s.
    pub fn read<T: Pod>(self) -> Result<ReadGuard<'a, T>> {
        Ok(ReadGuard(Claim::new::<T>(self, false)?, PhantomData))
    }

    /// Writes a mapped buffer in place. Never blocks.
    ///
    /// # Errors
    /// As for [`read`](Self::read), but readers count too.
    pub fn write<T: Pod>(self) -> Result<WriteGuard<'a, T>> {
        Ok(WriteGuard(Claim::new::<T>(self, true)?, PhantomData))
    }
}

impl<'a> Claim<'a> {
    fn new<T>(slice: BufferSlice<'a>, writes: bool) -> Result<Self> {
        let tracked = slice.tracked();
        let buffer = &slice.buffer.0.object.buffer;
        slice.check(vk::BufferUsageFlags::empty())?;
        let Some(mapping) = &buffer.mapping else {
            let remedy = "create it in `Memory::Upload` or `Memory::Readback`, or use an encoder";
            return Err(refusal!(Misuse, tracked, ("it is not mapped"), remedy));
        };
        let element = std::any::type_name::<T>();
        require!(
            slice.len().is_multiple_of(size_of::<T>() as u64),
            tracked,
            (
                "{} bytes are no whole number of {element}, of {} bytes each",
                slice.len(),
                size_of::<T>()
            ),
            "end the range on an element",
        );
        require!(
            buffer.bytes(&slice.span).cast::<T>().is_aligned(),
            tracked,
            (
                "byte {} is not aligned to the {} bytes of {element}",
                slice.span.start,
                align_of::<T>()
            ),
            "start the range on an element",
        );
        let atom = mapping.atom.unwrap_or(1);
        let span =
            slice.span.start / atom * atom..slice.span.end.next_multiple_of(atom).min(tracked.len);

        let mut status = tracked.status.lock();
        let held =
            |(other, exclusive): &(Span, bool)| overlap(other, &span) && (writes || *exclusive);
        if let Some((other, _)) = status.guards.iter().find(|guard| held(guard)) {
            let remedy = "drop that guard first";
            return Err(refusal!(
                InUse,
                tracked,
                ("a guard holds {other:?}, which meets {span:?}"),
                remedy
            ));
        }
        if !status.exports.is_empty() {
            return Err(refusal!(InUse, tracked, ("it is exported"), "drop the export first"));
        }
        for point in
            status.states.within(span.clone()).flat_map(|(_, state)| state.blockers(writes))
        {
            if !tracked.context.reaches(point, Duration::ZERO)? {
                let remedy = "wait for the fence of that submission first";
                return Err(refusal!(
                    InUse,
                    tracked,
                    ("the GPU may still be using {span:?}"),
                    remedy
                ));
            }
        }
        // A writer needs this too: it can read, and its flush writes whole atoms back.
        buffer.invalidate(span.clone())?;
        status.guards.push((span.clone(), writes));
        drop(status);
        Ok(Self { slice, span, writes })
    }

    fn bytes(&self) -> *mut [u8] {
        self.slice.buffer.0.object.buffer.bytes(&self.slice.span)
    }

    fn get<T: Pod>(&self) -> &[T] {
        // SAFETY: the bytes are mapped, and the claim keeps out every other writer.
        bytemuck::cast_slice(unsafe { &*self.bytes() })
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        let tracked = self.slice.tracked();
        if self.writes
            && let Err(error) = self.slice.buffer.0.object.buffer.flush(self.span.clone())
        {
            log::error!("{tracked}: the GPU may not see what the host wrote: {error}");
        }
        let guards = &mut tracked.status.lock().guards;
        if let Some(index) =
            guards.iter().position(|held| *held == (self.span.clone(), self.writes))
        {
            guards.swap_remove(index);
        }
    }
}

impl<T: Pod> Deref for ReadGuard<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        self.0.get()
    }
}

impl<T: Pod> Deref for WriteGuard<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        self.0.get()
    }
}

impl<T: Pod> DerefMut for WriteGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: the bytes are mapped, and the claim keeps out everyone else.
        bytemuck::cast_slice_mut(unsafe { &mut *self.0.bytes() })
    }
}

impl<T> fmt::Debug for ReadGuard<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ReadGuard").field(&self.0.slice).finish()
    }
}

impl<T> fmt::Debug for WriteGuard<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("WriteGuard").field(&self.0.slice).finish()
    }
}
