//! Bringing results back to the host.

use ash::vk;
use bytemuck::Pod;

use super::{
    Encoder,
    copy::{check_buffer_copy, pieces},
};
use crate::{
    Buffer, BufferDesc, BufferSlice, Fence, ImageSlice, Memory, Result,
    error::{refusal, require},
    track::Span,
    tracked::Tracked,
};

/// A copy that the host can read once its recording has been submitted and has finished.
#[derive(Clone, Debug)]
#[must_use]
pub struct Readback {
    buffer: Buffer,
    /// The bytes without the padding between mips. Never empty.
    pieces: Vec<Span>,
}

impl Encoder {
    /// Copies a buffer, as it is at this point, for the host.
    ///
    /// # Errors
    /// If the slice is not valid.
    pub fn read_buffer<'a>(&mut self, buffer: impl Into<BufferSlice<'a>>) -> Result<Readback> {
        let slice = buffer.into();
        slice.check(vk::BufferUsageFlags::TRANSFER_SRC)?;
        let readback = self.readback(slice.tracked(), std::iter::once(0..slice.len()).collect())?;
        self.write_buffer(&readback.buffer, slice)?;
        Ok(readback)
    }

    /// Copies an image, as it is at this point, for the host. The result is packed as for
    /// [`write_image`](Self::write_image).
    ///
    /// # Errors
    /// As for [`copy_image_to_buffer`](Self::copy_image_to_buffer).
    pub fn read_image<'a>(&mut self, image: impl Into<ImageSlice<'a>>) -> Result<Readback> {
        let slice = image.into();
        check_buffer_copy(&self.recorder, &slice, vk::ImageUsageFlags::TRANSFER_SRC)?;
        let pieces = pieces(&slice, slice.block().copy_alignment());
        let readback =
            self.readback(slice.tracked(), pieces.into_iter().map(|(_, piece)| piece).collect())?;
        self.copy_image_to_buffer(slice, &readback.buffer)?;
        Ok(readback)
    }

    fn readback(&self, source: &Tracked, pieces: Vec<Span>) -> Result<Readback> {
        let size = pieces.last().map_or(0, |piece| piece.end);
        let desc = BufferDesc::new(size, vk::BufferUsageFlags::empty()).memory(Memory::Readback);
        let buffer =
            self.device().create_buffer(&format!("read-back of {}", source.name), &desc)?;
        Ok(Readback { buffer, pieces })
    }
}

impl Readback {
    /// The data, if the GPU has finished. Never blocks.
    ///
    /// # Errors
    /// If its recording has not been submitted, or the data is no whole number of `T`s.
    pub fn try_get<T: Pod>(&self) -> Result<Option<Vec<T>>> {
        self.fence()?.is_done()?.then(|| self.copy()).transpose()
    }

    /// Blocks until the GPU has finished, and returns the data.
    ///
    /// # Errors
    /// As for [`try_get`](Self::try_get).
    pub fn wait<T: Pod>(&self) -> Result<Vec<T>> {
        self.fence()?.wait()?;
        self.copy()
    }

    fn fence(&self) -> Result<Fence> {
        let tracked = &self.buffer.0.tracked;
        let written = tracked.status.lock().states.iter().find_map(|(_, state)| state.written);
        let point = written.ok_or_else(|| {
            refusal!(Misuse, tracked, ("its recording has not been submitted"), "submit that first")
        })?;
        Ok(Fence { context: tracked.context.clone(), point })
    }

    fn copy<T: Pod>(&self) -> Result<Vec<T>> {
        let size = self.pieces.iter().map(|piece| piece.end - piece.start).sum::<u64>() as usize;
        require!(
            size.is_multiple_of(size_of::<T>()),
            self.buffer.0.tracked,
            ("its {size} bytes are no whole number of {}", std::any::type_name::<T>()),
            "read it as another type",
        );
        let bytes = self.buffer.slice(..).read::<u8>()?;
        let mut values = vec![T::zeroed(); size / size_of::<T>()];
        let (out, mut at) = (bytemuck::cast_slice_mut::<T, u8>(&mut values), 0);
        for piece in &self.pieces {
            let piece = &bytes[piece.start as usize..piece.end as usize];
            out[at..at + piece.len()].copy_from_slice(piece);
            at += piece.len();
        }
        Ok(values)
    }
}
