//! Where a texture's mips are read from.
//!
//! A DDS or KTX2 file that holds them ready for the device is read in place. Any other picture is
//! decoded once, with all its mips, into the disk cache or else into the [temporary file](super::spill).

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use kelson_decode::{self as decode, Cause, ImageFile, Kind, MipFile};
use kelson_rhi::{Block, ImageDesc, vk};
use kelson_runtime::{BoxError, Handle, Priority, may_block};

use super::Shared;
use super::request::Key;
use super::spill::Spilled;
use crate::progress::ProgressTicket;
use crate::textures::key::real_path;
use crate::textures::{Compression, StoredTexture};

/// The tail starts at the first mip with no longer side than this.
const TAIL_SIDE: u32 = 32;

/// The mips of one state of a source.
pub(super) struct Mips {
    pub(super) format: vk::Format,
    pub(super) size: [u32; 2],
    pub(super) count: usize,
    /// The size of the image that starts at each mip, down to the tail. It never rises.
    pub(super) bytes: Vec<u64>,
    /// A read has failed, and no other is tried.
    pub(super) is_unreadable: AtomicBool,
    store: Store,
}

enum Store {
    Source(Box<MipFile>),
    Cache(StoredTexture),
    Spill(Vec<Spilled>),
}

/// What may help after a read has failed.
pub(super) enum Remedy {
    None,
    /// The source has changed.
    Reopen,
    /// The source is gone or cut short, and may come back.
    Repair,
    /// The disk cache has lost the entry.
    BypassCache,
}

impl Mips {
    fn new(
        shared: &Shared,
        key: &Key,
        (format, size, count): (vk::Format, [u32; 2], u32),
        store: Store,
    ) -> Result<Arc<Self>, BoxError> {
        // A volume's first slice may run out of mips before the volume does.
        let count = count.min(size[0].max(size[1]).ilog2() + 1) as usize;
        let is_unreadable = AtomicBool::new(false);
        let mut mips = Self { format, size, count, bytes: Vec::new(), is_unreadable, store };
        let tail = mips.first_within(TAIL_SIDE).min(count - 1);
        let name = key.source.name().display();
        let mut largest = 0;
        for first in (0..=tail).rev() {
            let footprint = shared.device().image_footprint(&mips.desc(first));
            largest = footprint.map_err(|error| format!("{name}: {error}"))?.size.max(largest);
            mips.bytes.insert(0, largest);
        }
        Ok(Arc::new(mips))
    }

    pub(super) fn tail(&self) -> usize {
        self.bytes.len() - 1
    }

    pub(super) fn extent(&self, mip: usize) -> [u32; 2] {
        self.size.map(|side| (side >> mip).max(1))
    }

    pub(super) fn longest_side(&self) -> u32 {
        self.size[0].max(self.size[1])
    }

    /// The first mip with no longer side than this, whether or not the source has it.
    pub(super) fn first_within(&self, side: u32) -> usize {
        (0..32).take_while(|mip| self.longest_side() >> mip > side).count()
    }

    /// The image of `first` and all smaller mips. Any queue may read it.
    pub(super) fn desc(&self, first: usize) -> ImageDesc {
        ImageDesc::d2(self.format, self.extent(first))
            .mips((self.count - first) as u32)
            .concurrent()
    }

    /// The bytes of these mips, packed.
    pub(super) fn len(&self, mips: Range<usize>) -> u64 {
        let block = Block::of(self.format).expect("the device can make images of it");
        mips.map(|mip| self.extent(mip)).map(|[x, y]| block.size_of([x, y, 1])).sum()
    }

    /// Blocks. Of an array, a cube or a volume, it gives the first layer or slice.
    pub(super) fn read(&self, mips: Range<usize>) -> Result<Vec<Vec<u8>>, BoxError> {
        let numbers = mips.start as u32..mips.end as u32;
        let mut levels: Vec<_> = match &self.store {
            Store::Source(file) => file.read(numbers)?,
            Store::Cache(stored) => {
                numbers.map(|mip| stored.read_mip(mip)).collect::<Result<_, _>>()?
            }
            Store::Spill(levels) => {
                levels[mips.clone()].iter().map(Spilled::read).collect::<Result<_, _>>()?
            }
        };
        for (mip, level) in mips.zip(&mut levels) {
            level.truncate(self.len(mip..mip + 1) as usize);
        }
        Ok(levels)
    }

    pub(super) fn remedy(&self, error: Option<&decode::Error>) -> Remedy {
        match (&self.store, error.map(decode::Error::cause)) {
            (Store::Source(_), Some(Cause::Changed)) => Remedy::Reopen,
            (Store::Source(_), Some(Cause::Missing | Cause::Empty | Cause::Truncated)) => {
                Remedy::Repair
            }
            (Store::Cache(_), Some(_)) => Remedy::BypassCache,
            (Store::Source(_) | Store::Cache(_) | Store::Spill(_), _) => Remedy::None,
        }
    }
}

/// Finds or makes the mips of the source as it is now.
pub(super) fn open(
    shared: &Arc<Shared>,
    key: &Key,
    ticket: &Arc<ProgressTicket>,
    bypass_cache: bool,
) -> Handle<Arc<Mips>> {
    let task = shared.scheduler().task().name("open streamed texture");
    let task = task.detail(key.source.name().display());
    let shared = shared.clone();
    let key = key.clone();
    let ticket = ticket.clone();
    task.may_block().priority(Priority::Low).spawn_then(move || {
        look_at(shared, key, ticket, bypass_cache).unwrap_or_else(Handle::failed)
    })
}

fn look_at(
    shared: Arc<Shared>,
    mut key: Key,
    ticket: Arc<ProgressTicket>,
    bypass_cache: bool,
) -> Result<Handle<Arc<Mips>>, BoxError> {
    let limits = shared.cache.shared.limits;
    let named = |error: decode::Error| error.with_path(key.source.name());
    let file = match &key.source.bytes {
        Some(bytes) => ImageFile::from_bytes_with_limits(bytes.clone(), limits),
        None => ImageFile::open_with_limits(key.source.name(), limits),
    };
    let file = file.map_err(named)?;
    if matches!(file.kind(), Kind::Dds | Kind::Ktx2 | Kind::Basis) {
        // Other spellings may come to share these mips, and a link may be changed under them.
        let file = match file.path() {
            Some(path) => ImageFile::open_with_limits(real_path(path), limits).map_err(named)?,
            None => file,
        };
        key.options.unpack_for_mips = true;
        let options = key.options.max_side(shared.device().limits().max_image_dimension2_d);
        let mips = file.mips(options.for_decoder(), |format| shared.cache.can_sample(format));
        let is_final = |mips: &MipFile| {
            options.compression() == Compression::None
                || Block::of(mips.format()).is_some_and(Block::is_compressed)
        };
        if let Some(mips) = mips.map_err(named)?.filter(is_final) {
            let shape = (mips.format(), mips.size(), mips.mip_count());
            let store = Store::Source(Box::new(mips));
            return Mips::new(&shared, &key, shape, store).map(Handle::ready);
        }
    }
    Ok(decoded(shared, key, ticket, bypass_cache))
}

fn decoded(
    shared: Arc<Shared>,
    key: Key,
    ticket: Arc<ProgressTicket>,
    bypass_cache: bool,
) -> Handle<Arc<Mips>> {
    shared.decodes.acquire(1).then(move |permit| {
        // Held until the mips have left the host's memory.
        let permit = permit.clone();
        ticket.start();
        let stored = shared.cache.store_or_bypass(&key.source, key.options, bypass_cache);
        stored.try_map(move |stored| {
            let _permit = permit;
            let store = match stored.path() {
                Some(_) => Store::Cache(stored.clone()),
                None => may_block(|| spill(&shared, stored))?,
            };
            let [width, height, _] = stored.extent(0);
            Mips::new(&shared, &key, (stored.format(), [width, height], stored.mip_count()), store)
        })
    })
}

fn spill(shared: &Shared, stored: &StoredTexture) -> Result<Store, decode::Error> {
    let mut levels = Vec::new();
    for mip in 0..stored.mip_count() {
        match shared.spill.write(&stored.read_mip(mip)?) {
            Ok(level) => levels.push(level),
            Err(error) => {
                if !shared.warned_of_spill.swap(true, Relaxed) {
                    let folder = std::env::temp_dir();
                    log::warn!(
                        "streamed textures are kept in memory, since no temporary file can be \
                         written in {}: {error}",
                        folder.display()
                    );
                }
                return Ok(Store::Cache(stored.clone()));
            }
        }
    }
    Ok(Store::Spill(levels))
}
