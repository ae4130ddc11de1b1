//! The end of an upload.

use kelson_rhi::{self as rhi, Image};
use kelson_runtime::{Permit, Promise};

use super::Texture;

/// What waits for an upload's fence.
pub(super) struct Outcome {
    pub(super) texture: Texture,
    pub(super) promise: Promise<Texture>,
    pub(super) staging: Permit,
}

impl Outcome {
    /// Takes what the fence said, or why there is none.
    pub(super) fn finish(self, result: rhi::Result<()>) {
        drop(self.staging);
        match result {
            Ok(()) => self.promise.resolve(self.texture),
            Err(error) => self.promise.fail(UploadError::new(&self.texture.image(), error)),
        }
    }
}

/// A failure of the device, with the file that it befell.
#[derive(Debug, thiserror::Error)]
#[error("{name}: {error}")]
pub(super) struct UploadError {
    name: String,
    #[source]
    error: rhi::Error,
}

impl UploadError {
    pub(super) fn new(image: &Image, error: rhi::Error) -> Self {
        Self { name: image.name().into(), error }
    }
}
