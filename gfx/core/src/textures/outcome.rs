//! The end of an upload.

use kelson_rhi::{self as rhi, Fence, Image, Queue, Recording};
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
    fn finish(self, result: rhi::Result<()>) {
        drop(self.staging);
        match result {
            Ok(()) => self.promise.resolve(self.texture),
            Err(error) => self.promise.fail(UploadError::new(&self.texture.image(), error)),
        }
    }
}

/// Calls `submit` once for each queue that has uploads, and ends them when its fence signals.
pub(super) fn submit(
    mut recorded: Vec<(Queue, Recording, Outcome)>,
    submit: impl Fn(Queue, Vec<Recording>) -> rhi::Result<Fence>,
) {
    while let Some(&(queue, ..)) = recorded.first() {
        let (recordings, outcomes): (Vec<_>, Vec<_>) = recorded
            .extract_if(.., |(theirs, ..)| *theirs == queue)
            .map(|(_, recording, outcome)| (recording, outcome))
            .unzip();
        let finish = move |result: rhi::Result<()>| {
            outcomes.into_iter().for_each(|outcome| outcome.finish(result.clone()));
        };
        match submit(queue, recordings) {
            Ok(fence) => fence.on_done(finish),
            Err(error) => finish(Err(error)),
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
