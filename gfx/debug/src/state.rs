//! What all drawers of one family share: channels, and the shapes that outlive a frame.
//!
//! Locks are taken in this order: `Shared::persistent`, a sink's list of threads, a thread's own, the pool.
//! Under `Shared::feed`, only the names of channels are locked.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::sync::{Arc, Weak};

use bytemuck::Pod;
use parking_lot::{Mutex, RwLock};

use super::feed::Feed;
use super::list::{List, PagePool};
use super::record::{Bucket, Hidden, MAX_RECORD, is_hidden};
use super::shader_buffer::ShaderBuffer;

pub(super) struct Shared {
    /// The most bytes that may wait in one sink, and the most that timed shapes may take.
    pub(super) capacity: usize,
    pub(super) channels: Channels,
    pub(super) pool: PagePool,
    pub(super) dropped: AtomicU64,
    pub(super) persistent: Mutex<Persistent>,
    /// There from the start of a recording until its recorder is dropped.
    pub(super) feed: Mutex<Option<Feed>>,
    /// Whether the feed is there, and its writer has not been seen to fail.
    pub(super) is_recorded: AtomicBool,
}

#[derive(Default)]
pub(super) struct Persistent {
    pub(super) timed: Vec<Timed>,
    /// The latest tick of each fixed step, by its id.
    pub(super) ticks: Vec<(u64, Arc<List>)>,
    pub(super) retained: Vec<(u64, Arc<List>)>,
    pub(super) shader_buffers: Vec<Weak<ShaderBuffer>>,
}

impl Shared {
    pub(super) fn new(capacity: usize) -> Arc<Self> {
        let (channels, pool, dropped, persistent, feed, is_recorded) = Default::default();
        Arc::new(Self { capacity, channels, pool, dropped, persistent, feed, is_recorded })
    }
}

/// A record with a duration.
pub(super) struct Timed {
    pub(super) bucket: Bucket,
    record: [u8; MAX_RECORD],
    /// Seconds. Single precision would stop counting down from long durations.
    left: f64,
    shown: bool,
}

impl Timed {
    #[inline(always)]
    pub(super) fn new<T: Pod>(bucket: Bucket, value: T, seconds: f32) -> Self {
        let mut record = [0; MAX_RECORD];
        record[..size_of::<T>()].copy_from_slice(bytemuck::bytes_of(&value));
        Self { bucket, record, left: seconds.into(), shown: false }
    }

    /// Whether it is in the next frame. Its time runs from the first frame that shows it.
    pub(super) fn survives(&mut self, seconds: f64) -> bool {
        if std::mem::replace(&mut self.shown, true) {
            self.left -= seconds;
        }
        self.left > 0.0
    }

    pub(super) fn bytes(&self) -> &[u8] {
        &self.record[..self.bucket.record_size()]
    }
}

/// Channel 0 has no name and is always on.
#[derive(Default)]
pub(super) struct Channels {
    hidden: [AtomicU32; 8],
    /// Of the channels from 1 on.
    names: RwLock<Vec<Box<str>>>,
    overflowed: AtomicBool,
}

impl Channels {
    pub(super) fn named(&self, name: &str) -> u8 {
        let find = |names: &[Box<str>]| names.iter().position(|known| **known == *name);
        if let Some(index) = find(&self.names.read()) {
            return index as u8 + 1;
        }
        let mut names = self.names.write();
        let index = find(&names).unwrap_or(names.len());
        let Ok(channel) = u8::try_from(index + 1) else {
            if !self.overflowed.swap(true, Relaxed) {
                log::warn!(
                    "there are 255 debug channels, so {name:?} and later ones are always on"
                );
            }
            return 0;
        };
        if index == names.len() {
            names.push(name.into());
        }
        channel
    }

    #[inline(always)]
    pub(super) fn is_on(&self, channel: u8) -> bool {
        self.hidden[usize::from(channel / 32)].load(Relaxed) >> (channel % 32) & 1 == 0
    }

    pub(super) fn set(&self, channel: u8, on: bool) {
        let word = &self.hidden[usize::from(channel / 32)];
        let bit = 1 << (channel % 32);
        if on {
            word.fetch_and(!bit, Relaxed);
        } else if channel != 0 {
            word.fetch_or(bit, Relaxed);
        }
    }

    /// Switches the channels that differ between `before` and `after`, and leaves the others.
    pub(super) fn follow(&self, before: Hidden, after: Hidden) {
        for channel in 0..=u8::MAX {
            if is_hidden(&before, channel) != is_hidden(&after, channel) {
                self.set(channel, !is_hidden(&after, channel));
            }
        }
    }

    pub(super) fn with_names<T>(&self, read: impl FnOnce(&[Box<str>]) -> T) -> T {
        read(&self.names.read())
    }

    pub(super) fn hidden(&self) -> Hidden {
        self.hidden.each_ref().map(|word| word.load(Relaxed))
    }

    pub(super) fn list(&self) -> Vec<(String, bool)> {
        let names = self.names.read();
        names.iter().zip(1..=255).map(|(name, id)| (name.to_string(), self.is_on(id))).collect()
    }
}
