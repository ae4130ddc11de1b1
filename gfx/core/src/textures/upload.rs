//! From pixels to an image that any queue may use, within a bound on staging memory.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use kelson_rhi::{self as rhi, Access, Block, Encoder, FrameHook, Image, Queue, Staging};
use kelson_runtime::{BoxError, Handle, Permit, Permits};

use super::batch::Batch;
use super::outbox::Outbox;
use super::outcome::UploadError;
use super::parts::{self, Part};
use super::pixels::Pixels;
use super::{LoadOptions, Texture};
use crate::Gpu;

/// The device rounds each request for staging memory up by less than this.
const ROUNDING: usize = 1024;

pub(super) struct Uploader {
    staging: Permits,
    /// The most that one submission stages, so that several can be on their way.
    largest_part: usize,
    batch: Arc<Batch>,
    outbox: Arc<Outbox>,
    uploads: AtomicU64,
    _each_frame: FrameHook,
    gpu: Gpu,
}

/// A texture on its way up.
struct Transfer {
    uploader: Arc<Uploader>,
    image: Image,
    pixels: Pixels,
    /// Those still to be sent, each with the parts that it stages.
    submissions: std::vec::IntoIter<Vec<Part>>,
    queue: Queue,
    batched: bool,
    /// Pays for `pixels`.
    _memory: Option<Permit>,
}

impl Uploader {
    pub(super) fn new(gpu: &Gpu, staging_memory: u64) -> Arc<Self> {
        let batch = Arc::new(Batch::new(gpu.device()));
        let for_frames = batch.clone();
        Arc::new(Self {
            staging: Permits::new(gpu.scheduler(), staging_memory),
            largest_part: (staging_memory / 4).min(64 << 20) as usize,
            batch,
            outbox: Outbox::new(gpu),
            uploads: AtomicU64::new(0),
            _each_frame: gpu.device().on_frame(move || for_frames.flush()),
            gpu: gpu.clone(),
        })
    }

    pub(super) fn flush(&self) {
        self.batch.flush();
    }

    pub(super) fn uploads(&self) -> u64 {
        self.uploads.load(Relaxed)
    }

    pub(super) fn staging_held(&self) -> u64 {
        self.staging.held()
    }

    /// Records the whole upload in the caller's encoder, which stages it by itself.
    pub(super) fn record_whole(
        &self,
        encoder: &mut Encoder,
        name: &str,
        pixels: &Pixels,
    ) -> rhi::Result<Texture> {
        let image = self.gpu.device().create_image(name, &pixels.desc())?;
        for (mip, level) in (0..).zip(&pixels.levels) {
            encoder.write_image(image.mip(mip), level)?;
        }
        self.uploads.fetch_add(1, Relaxed);
        Ok(Texture::made_from(image, pixels.source_size))
    }

    pub(super) fn upload(
        self: &Arc<Self>,
        name: &str,
        pixels: Pixels,
        options: LoadOptions,
        memory: Option<Permit>,
    ) -> Handle<Texture> {
        match self.gpu.paced(|device| device.create_image(name, &pixels.desc())) {
            Ok(image) => self.fill(image, pixels, options, memory),
            Err(error) => Handle::failed(error),
        }
    }

    /// Uploads into the first mips of an image, which may have more.
    pub(super) fn fill(
        self: &Arc<Self>,
        image: Image,
        pixels: Pixels,
        options: LoadOptions,
        memory: Option<Permit>,
    ) -> Handle<Texture> {
        self.prepare(image, pixels, options, memory).map_or_else(Handle::failed, Transfer::advance)
    }

    fn prepare(
        self: &Arc<Self>,
        image: Image,
        pixels: Pixels,
        options: LoadOptions,
        memory: Option<Permit>,
    ) -> Result<Transfer, BoxError> {
        let device = self.gpu.device();
        let name = image.name();
        let block = Block::of(pixels.format).expect("an image was made in this format");
        for (mip, level) in (0..).zip(&pixels.levels) {
            let needed = block.size_of(image.extent(mip)) * u64::from(image.layer_count());
            if level.len() as u64 != needed {
                let given = level.len();
                return Err(format!("{name}: {needed} bytes are needed, not {given}").into());
            }
        }
        let extents = (0..pixels.levels.len() as u32).map(|mip| image.extent(mip));
        let granularity = device.queue_info(options.queue).granularity;
        // Small parts keep the blocks of staging memory small, but are not worth another queue.
        let most = if granularity == [1, 1, 1] { Staging::CHUNK } else { usize::MAX };
        let parts = parts::plan(block, extents, image.layer_count(), self.largest_part.min(most));

        // Only a transfer queue may be unable to copy bands of rows. Where it copies only whole mips,
        // validation layers up to at least 1.4.341 also refuse arrays, taking layers for depth.
        let in_bands = parts.iter().flat_map(|part| &part.pieces).any(|p| p.region.is_some());
        let unsuited = match granularity {
            [1, 1, 1] => false,
            [0, 0, 0] => in_bands || image.layer_count() > 1,
            _ => in_bands,
        };
        let queue = if unsuited { Queue::Compute } else { options.queue };
        // A large texture presses on staging memory, which would flush its batch anyway.
        let len: usize = parts.iter().map(|part| part.len).sum();
        let batched = options.batched && (parts.len() == 1 || len <= self.largest_part);
        let submissions = match batched {
            true => vec![parts],
            false => parts.into_iter().map(|part| vec![part]).collect(),
        };
        let uploader = self.clone();
        let submissions = submissions.into_iter();
        Ok(Transfer { uploader, image, pixels, submissions, queue, batched, _memory: memory })
    }
}

impl Transfer {
    /// Sends parts until they are all gone, or one has to wait for staging memory.
    fn advance(mut self) -> Handle<Texture> {
        loop {
            let parts = self.submissions.next().expect("the last one ends the transfer");
            let uploader = self.uploader.clone();
            let bytes = parts.iter().map(|part| (part.len + ROUNDING) as u64).sum();
            let Some(staging) = uploader.staging.try_acquire(bytes) else {
                let staging = uploader.staging.acquire(bytes);
                // After joining the queue: whoever adds to the batch from now on sees us waiting.
                uploader.flush();
                return staging.then(move |staging| {
                    self.send(&parts, staging.clone()).unwrap_or_else(|| self.advance())
                });
            };
            if let Some(result) = self.send(&parts, staging) {
                return result;
            }
        }
    }

    /// Gives the result after the last part, or after one that failed.
    fn send(&self, parts: &[Part], staging: Permit) -> Option<Handle<Texture>> {
        self.try_send(parts, staging)
            .unwrap_or_else(|error| Some(Handle::failed(UploadError::new(&self.image, error))))
    }

    fn try_send(&self, parts: &[Part], staging: Permit) -> rhi::Result<Option<Handle<Texture>>> {
        let uploader = &*self.uploader;
        let device = self.uploader.gpu.device();
        let mut encoder = match self.batched {
            true => device.secondary_encoder(self.queue)?,
            false => device.encoder(self.queue)?,
        };
        parts.iter().try_for_each(|part| self.record(&mut encoder, part))?;
        if self.submissions.len() > 0 {
            encoder.submit()?.on_done(move |_| drop(staging));
            return Ok(None);
        }

        encoder.hand_over(&self.image, Queue::Graphics, Access::SAMPLED)?;
        uploader.uploads.fetch_add(1, Relaxed);
        let texture = Texture::made_from(self.image.clone(), self.pixels.source_size);
        if self.batched {
            let handle = uploader.batch.add(uploader.gpu.scheduler(), encoder, texture, staging)?;
            if uploader.staging.waiting() > 0 {
                uploader.flush();
            }
            return Ok(Some(handle));
        }
        // Earlier parts are on the same timeline, so the fence of this one covers them too.
        uploader.outbox.send(encoder, texture, staging).map(Some)
    }

    fn record(&self, encoder: &mut Encoder, part: &Part) -> rhi::Result<()> {
        let mut staging = self.uploader.gpu.paced(|device| device.staging(part.len))?;
        for piece in &part.pieces {
            let bytes = &self.pixels.levels[piece.mip as usize][piece.bytes.clone()];
            staging[piece.staged_at..][..bytes.len()].copy_from_slice(bytes);
        }
        let staged = staging.finish()?;
        for piece in &part.pieces {
            let mut slice = self.image.mip(piece.mip).layers(piece.layers.clone());
            if let Some((offset, extent)) = piece.region {
                slice = slice.region(offset, extent);
            }
            let start = piece.staged_at as u64;
            encoder.write_image(slice, staged.slice(start..start + piece.bytes.len() as u64))?;
        }
        Ok(())
    }
}
