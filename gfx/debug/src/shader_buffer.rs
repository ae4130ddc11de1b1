//! The buffer that shaders draw into. `debug/collect.comp` describes its contents.

use kelson_rhi::{Buffer, BufferDesc, Device, Encoder, Queue, Readback, Result, vk};
use parking_lot::Mutex;

/// Bytes for each call.
pub(super) const ROOM: u64 = 64;
/// Bytes before the first call. The first word counts dropped calls, and is never reset.
const HEADER: u64 = 2 * ROOM;

pub(super) struct ShaderBuffer {
    pub(super) buffer: Buffer,
    pub(super) capacity: u32,
    pub(super) channel: u8,
    dropped: Mutex<Dropped>,
}

#[derive(Default)]
struct Dropped {
    /// Its low 32 bits are the GPU's count, as last seen.
    total: u64,
    on_its_way: Option<Readback>,
}

impl Dropped {
    fn poll(&mut self) -> Result<()> {
        let Some(readback) = &self.on_its_way else { return Ok(()) };
        if let Some(count) = readback.try_get::<u32>()? {
            self.total += u64::from(count[0].wrapping_sub(self.total as u32));
            self.on_its_way = None;
        }
        Ok(())
    }
}

/// An empty buffer with room for so many calls. Inlined, as a release build holds nothing of this crate.
#[inline(always)]
pub(super) fn create(device: &Device, capacity: u32) -> Result<Buffer> {
    let size = HEADER + u64::from(capacity) * ROOM;
    let desc = BufferDesc::new(size, vk::BufferUsageFlags::STORAGE_BUFFER).concurrent();
    let buffer = device.create_buffer("debug calls of shaders", &desc)?;
    let mut encoder = device.encoder(Queue::Graphics)?;
    encoder.fill_buffer(&buffer, 0)?;
    encoder.submit()?;
    Ok(buffer)
}

impl ShaderBuffer {
    pub(super) fn new(buffer: Buffer, capacity: u32, channel: u8) -> Self {
        Self { buffer, capacity, channel, dropped: Mutex::default() }
    }

    /// Makes room again, once the calls have been collected, and asks how many were dropped.
    pub(super) fn restart(&self, encoder: &mut Encoder) -> Result<()> {
        encoder.fill_buffer(self.buffer.slice(4..HEADER), 0)?;
        let mut dropped = self.dropped.lock();
        // It fails if its encoder was never submitted.
        if dropped.poll().is_err() || dropped.on_its_way.is_none() {
            dropped.on_its_way = Some(encoder.read_buffer(self.buffer.slice(..4))?);
        }
        Ok(())
    }

    /// Forgets the calls in place of collecting them.
    pub(super) fn discard(&self, encoder: &mut Encoder) -> Result<()> {
        encoder.fill_buffer(self.buffer.slice(4..), 0)
    }

    pub(super) fn dropped(&self) -> u64 {
        let mut dropped = self.dropped.lock();
        // Until the count has arrived, the one before stands.
        _ = dropped.poll();
        dropped.total
    }
}
