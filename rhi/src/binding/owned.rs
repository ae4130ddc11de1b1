//! Bindings that own what they name, so that a set can be written again for another layout.

use ash::vk;

use super::{Binding, Content};
use crate::{
    Buffer, Image, ImageSlice, Sampler, Source, Staged, Tlas,
    resource::Origin,
    track::{Span, Subresources},
};

/// One for each kind of [`Content`].
pub(super) enum OwnedBinding {
    Nothing,
    Bytes(OwnedSource),
    Texels(Buffer, Span, vk::Format),
    Image(OwnedSlice),
    Sampler(Sampler),
    Texture(OwnedSlice, Sampler),
    Tlas(Tlas),
    Array(Box<[OwnedBinding]>),
}

pub(super) enum OwnedSource {
    Buffer(Buffer, Span),
    Staged(Staged, Span),
    Host(Box<[u8]>),
}

pub(super) struct OwnedSlice {
    image: Image,
    part: Subresources,
    format: vk::Format,
}

impl OwnedBinding {
    pub(super) fn all(bindings: &[Binding<'_>]) -> Box<[Self]> {
        let own = |binding: &Binding<'_>| match &binding.0 {
            Content::Nothing => Self::Nothing,
            Content::Bytes(source) => Self::Bytes(OwnedSource::new(source)),
            Content::Texels(slice, format) => {
                Self::Texels(slice.buffer.clone(), slice.span.clone(), *format)
            }
            Content::Image(slice) => Self::Image(OwnedSlice::new(slice)),
            Content::Sampler(sampler) => Self::Sampler(Sampler::clone(sampler)),
            Content::Texture(slice, sampler) => {
                Self::Texture(OwnedSlice::new(slice), Sampler::clone(sampler))
            }
            Content::Tlas(tlas) => Self::Tlas(Tlas::clone(tlas)),
            Content::Array(elements) => Self::Array(Self::all(elements)),
        };
        bindings.iter().map(own).collect()
    }

    /// Calls `with` on the list that [`all`](Self::all) was given.
    pub(super) fn borrow_all<T>(owned: &[Self], with: impl FnOnce(&[Binding<'_>]) -> T) -> T {
        let arrays = Vec::from_iter(owned.iter().map(|binding| match binding {
            Self::Array(elements) => elements.iter().map(|element| element.borrow(&[])).collect(),
            _ => Vec::new(),
        }));
        with(&Vec::from_iter(owned.iter().zip(&arrays).map(|(one, array)| one.borrow(array))))
    }

    fn borrow<'a>(&'a self, elements: &'a [Binding<'a>]) -> Binding<'a> {
        Binding(match self {
            Self::Nothing => Content::Nothing,
            Self::Bytes(source) => Content::Bytes(source.borrow()),
            Self::Texels(buffer, span, format) => {
                Content::Texels(buffer.slice(span.clone()), *format)
            }
            Self::Image(slice) => Content::Image(slice.borrow()),
            Self::Sampler(sampler) => Content::Sampler(sampler),
            Self::Texture(slice, sampler) => Content::Texture(slice.borrow(), sampler),
            Self::Tlas(tlas) => Content::Tlas(tlas),
            Self::Array(_) => Content::Array(elements),
        })
    }
}

impl OwnedSource {
    fn new(source: &Source<'_>) -> Self {
        match &source.0 {
            Origin::Buffer(slice) => Self::Buffer(slice.buffer.clone(), slice.span.clone()),
            Origin::Staged(staged, span) => Self::Staged(Staged::clone(staged), span.clone()),
            Origin::Host(bytes) => Self::Host(Box::from(*bytes)),
        }
    }

    fn borrow(&self) -> Source<'_> {
        Source(match self {
            Self::Buffer(buffer, span) => Origin::Buffer(buffer.slice(span.clone())),
            Self::Staged(staged, span) => Origin::Staged(staged, span.clone()),
            Self::Host(bytes) => Origin::Host(bytes),
        })
    }
}

impl OwnedSlice {
    fn new(slice: &ImageSlice<'_>) -> Self {
        Self { image: slice.image.clone(), part: slice.part.clone(), format: slice.format }
    }

    fn borrow(&self) -> ImageSlice<'_> {
        let mut slice = self.image.slice();
        slice.part = self.part.clone();
        slice.format = self.format;
        slice
    }
}
