//! Bytes for the GPU to read, wherever they are now.

use std::fmt;

use ash::vk;
use bytemuck::NoUninit;

use super::{Buffer, BufferSlice, Staged, buffer::outside};
use crate::{Result, error::require, track::Span};

/// Bytes for a command to read: a [`Buffer`] or a slice of one, [`Staged`] memory, or plain host
/// data (a slice, an array or a `Vec`), which is copied at once.
#[derive(Clone)]
pub struct Source<'a>(pub(crate) Origin<'a>);

#[derive(Clone)]
pub(crate) enum Origin<'a> {
    Buffer(BufferSlice<'a>),
    Staged(&'a Staged, Span),
    Host(&'a [u8]),
}

impl<'a> Source<'a> {
    /// The bytes of one value, such as a block of uniforms.
    pub fn value<T: NoUninit>(value: &'a T) -> Self {
        Self(Origin::Host(bytemuck::bytes_of(value)))
    }

    pub(crate) fn len(&self) -> u64 {
        match &self.0 {
            Origin::Buffer(slice) => slice.len(),
            Origin::Staged(_, span) => span.end.saturating_sub(span.start),
            Origin::Host(bytes) => bytes.len() as u64,
        }
    }

    /// `part` must lie within the source.
    pub(crate) fn narrow(&self, part: Span) -> Self {
        let within = |span: &Span| span.start + part.start..span.start + part.end;
        Self(match &self.0 {
            Origin::Buffer(slice) => Origin::Buffer(slice.buffer.slice(within(&slice.span))),
            Origin::Staged(staged, span) => Origin::Staged(staged, within(span)),
            Origin::Host(bytes) => Origin::Host(&bytes[part.start as usize..part.end as usize]),
        })
    }
}

impl<'a> From<BufferSlice<'a>> for Source<'a> {
    fn from(slice: BufferSlice<'a>) -> Self {
        Self(Origin::Buffer(slice))
    }
}

impl<'a> From<&'a Buffer> for Source<'a> {
    fn from(buffer: &'a Buffer) -> Self {
        buffer.slice(..).into()
    }
}

impl<'a> From<&'a Staged> for Source<'a> {
    fn from(staged: &'a Staged) -> Self {
        staged.slice(..)
    }
}

impl<'a, T: NoUninit> From<&'a [T]> for Source<'a> {
    fn from(data: &'a [T]) -> Self {
        Self(Origin::Host(bytemuck::cast_slice(data)))
    }
}

impl<'a, T: NoUninit, const N: usize> From<&'a [T; N]> for Source<'a> {
    fn from(data: &'a [T; N]) -> Self {
        data.as_slice().into()
    }
}

impl<'a, T: NoUninit> From<&'a Vec<T>> for Source<'a> {
    fn from(data: &'a Vec<T>) -> Self {
        data.as_slice().into()
    }
}

impl fmt::Display for Source<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Origin::Buffer(slice) => slice.tracked().fmt(f),
            Origin::Staged(..) => f.write_str("staged data"),
            Origin::Host(_) => f.write_str("host data"),
        }
    }
}

impl fmt::Debug for Source<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes of {self}", self.len())
    }
}

impl Source<'_> {
    #[inline]
    pub(crate) fn check(&self, usage: vk::BufferUsageFlags, alignment: u64) -> Result<()> {
        match &self.0 {
            Origin::Buffer(slice) => {
                slice.check(usage).and_then(|()| slice.check_alignment(alignment))?
            }
            Origin::Staged(staged, span) => {
                if span.start >= span.end || span.end > staged.len {
                    return Err(outside(self, span, staged.len));
                }
                require!(
                    span.start.is_multiple_of(alignment),
                    self,
                    (
                        "this use needs an offset that is a multiple of {alignment}, not {}",
                        span.start
                    ),
                    "align the start of the range",
                );
            }
            Origin::Host(bytes) => {
                require!(
                    !bytes.is_empty(),
                    self,
                    ("it is empty"),
                    "skip the command when there is none"
                );
            }
        }
        Ok(())
    }
}
