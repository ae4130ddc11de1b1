//! Textures kept on disk, as KTX2 files with all their mips.
//!
//! An entry is named by its source and its options, so that a source which changes replaces its
//! entry. Which state of the source it was made from is written inside, with a checksum of each mip.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;

use super::in_use::InUse;
use super::quota::{EntryKind, note_use};
use super::stored::{Description, Place};
use super::{DiskCache, StoredTexture, uri};
use crate::input::open_regular;
use crate::texture::Ktx2;
use crate::{Cause, Result, Shape, Stamp, TextureData, TextureOptions};

/// Raised when an entry's fields change. Entries of earlier versions must still be hits.
const VERSION: u32 = 1;
pub(super) const FOLDER: &str = "kelson-textures";
pub(super) const KIND: EntryKind =
    EntryKind { name: "textures", extension: "ktx2", mark: b"KelsonEntry\0" };
const RECORD_KEY: &str = "KelsonEntry";
const SOURCE_KEY: &str = "KelsonSource";
/// More than all that comes before an entry's first mip.
const LONGEST_HEAD: u64 = 32 << 10;
/// The part of a KTX2 header that describes the texture, and not where things lie.
const DESCRIBED: usize = 48;

/// The place in a [`DiskCache`] of one source, as it is now, under one set of options.
///
/// ```no_run
/// use kelson_decode::{DiskCache, ImageFile, TextureOptions};
///
/// let options = TextureOptions::default().generate_mips(true);
/// let entry = DiskCache::new("cache").texture_entry("rock.png", options).expect("it exists");
/// if entry.get().is_none() {
///     let file = ImageFile::open("rock.png")?;
///     entry.put(&file.texture(options, |_| true)?, file.size());
/// }
/// # Ok::<(), kelson_decode::Error>(())
/// ```
#[derive(Debug)]
pub struct TextureEntry {
    cache: DiskCache,
    path: PathBuf,
    /// The source, the options and the stamp, a line for each.
    identity: String,
    /// `None` for bytes, which cannot change.
    source: Option<(PathBuf, Stamp)>,
}

impl DiskCache {
    /// The entry for the file at `path`. Ask for it before the file is decoded. `None` if the file
    /// cannot be opened, or was written so lately that another change could go unseen.
    pub fn texture_entry(
        &self,
        path: impl AsRef<Path>,
        options: TextureOptions,
    ) -> Option<TextureEntry> {
        // Opened, not just examined: whoever may not read the source may not see its texture.
        let stamp = Stamp::of(&open_regular(path.as_ref()).ok()?.1);
        let source = fs::canonicalize(path).ok()?;
        stamp.settle().then(|| self.named_entry(&uri(&source), options, Some((source, stamp))))
    }

    /// The entry for a file that is in memory, which is known by a hash of its bytes.
    pub fn texture_entry_of_bytes(&self, bytes: &[u8], options: TextureOptions) -> TextureEntry {
        self.named_entry(&format!("md5:{:x}", md5::compute(bytes)), options, None)
    }

    fn named_entry(
        &self,
        uri: &str,
        options: TextureOptions,
        source: Option<(PathBuf, Stamp)>,
    ) -> TextureEntry {
        let mut identity = format!("{uri}\n{}", options.spelled());
        let name = format!("{:x}.{}", md5::compute(&identity), KIND.extension);
        if let Some((_, Stamp { len, modified, changed, inode })) = &source {
            identity += &format!("\n{len} {} {} {inode}", modified.as_nanos(), changed.as_nanos());
        }
        identity.push('\0');
        TextureEntry {
            cache: self.clone(),
            path: self.root.join(FOLDER).join(name),
            identity,
            source,
        }
    }

    /// Removes a texture's entry, so that it is made again, and logs the first such case.
    pub(super) fn discard_damaged(&self, entry: &Path, cause: &Cause) {
        _ = fs::remove_file(entry);
        if !self.warned_of_damage.swap(true, Relaxed) {
            log::warn!(
                "{}: {cause}; damaged entries of the disk cache are made again from their sources",
                entry.display()
            );
        }
    }
}

impl TextureEntry {
    /// The stored texture, if it is current. Only the entry's header is read.
    pub fn get(&self) -> Option<StoredTexture> {
        // A miss must not count as a use that has ended, which would have a full cache listed again.
        let _in_use = self.path.exists().then(|| InUse::new(&self.path))?;
        let (file, metadata) = open_regular(&self.path).ok()?;
        let mut head = Vec::with_capacity(LONGEST_HEAD as usize);
        (&file).take(LONGEST_HEAD).read_to_end(&mut head).ok()?;
        match self.parse(&head, metadata.len()) {
            Ok(stored) => stored.inspect(|_| note_use(&file, &metadata)),
            Err(cause) => {
                self.cache.discard_damaged(&self.path, &cause);
                None
            }
        }
    }

    /// Stores what the source was decoded to. `source_size` is that of the picture before any
    /// shrinking. `None` if the source has changed meanwhile, or if the entry cannot be written or
    /// those in use leave no room, which is logged once for the cache.
    pub fn put(&self, data: &TextureData, source_size: [u32; 2]) -> Option<StoredTexture> {
        if let Some((path, stamp)) = &self.source
            && Stamp::of(&fs::metadata(path).ok()?) != *stamp
        {
            return None;
        }
        let description = Description::of(data, source_size);
        let mut in_use = None;
        let mut store = || {
            let ktx2 = Ktx2::new(data, false)?;
            let mut record = vec![VERSION, source_size[0], source_size[1]];
            record.extend(&description.checksums);
            let mut record = Vec::from_iter(record.into_iter().flat_map(u32::to_le_bytes));
            record.extend(checksum(&ktx2.header().as_bytes(), &record));
            let layout =
                ktx2.lay_out(&[(RECORD_KEY, &record), (SOURCE_KEY, self.identity.as_bytes())]);
            let mut stored = Ok(());
            (self.cache.blocking)(&mut || {
                stored = self.cache.textures.store(&self.path, layout.len, |to| {
                    // From before it can be listed.
                    in_use = Some(InUse::new(&self.path));
                    layout.write(to)
                });
            });
            stored.map(|()| layout.offsets)
        };
        let offsets =
            store().inspect_err(|error| self.cache.textures.warn(&self.cache.root, error)).ok()?;
        Some(self.stored(description, offsets))
    }

    fn stored(&self, description: Description, offsets: Vec<u64>) -> StoredTexture {
        let place = Place::File {
            cache: self.cache.clone(),
            path: self.path.clone(),
            offsets,
            _in_use: InUse::new(&self.path),
        };
        StoredTexture::new(description, place)
    }

    /// `None` if it is of another state of the source, or of a later version.
    fn parse(&self, head: &[u8], len: u64) -> Result<Option<StoredTexture>> {
        if value(head, SOURCE_KEY)? != self.identity.as_bytes() {
            return Ok(None);
        }
        Ok(describe(head, len)?.map(|(description, offsets)| self.stored(description, offsets)))
    }
}

/// What the entry at `path` holds now, if its header can be read.
pub(super) fn current_description(path: &Path) -> Result<Option<Description>> {
    let mut head = Vec::new();
    open_regular(path)?.0.take(LONGEST_HEAD).read_to_end(&mut head)?;
    Ok(describe(&head, u64::MAX)?.map(|(description, _)| description))
}

fn header(head: &[u8]) -> Result<ktx2::Header> {
    ktx2::Header::from_bytes(head.first_chunk().ok_or(Cause::Truncated)?).map_err(Cause::damaged)
}

fn value<'a>(head: &'a [u8], key: &str) -> Result<&'a [u8]> {
    let index = header(head)?.index;
    let pairs = head.get(index.kvd_byte_offset as usize..).ok_or(Cause::Truncated)?;
    let pairs = pairs.get(..index.kvd_byte_length as usize).ok_or(Cause::Truncated)?;
    let found = ktx2::KeyValueDataIterator::new(pairs).find(|pair| pair.0 == key);
    Ok(found.ok_or_else(|| Cause::damaged(format!("it lacks the key {key}")))?.1)
}

fn checksum(header: &[u8], record: &[u8]) -> [u8; 4] {
    crc32fast::hash(&[&header[..DESCRIBED], record].concat()).to_le_bytes()
}

/// The texture and the offsets of its mips, from the start of a file of `len` bytes. `None` for a
/// later version. An offset that is wrong shows when the mip's checksum does not match.
fn describe(head: &[u8], len: u64) -> Result<Option<(Description, Vec<u64>)>> {
    let header = header(head)?;
    let (record, sum) = value(head, RECORD_KEY)?.split_last_chunk().ok_or(Cause::Truncated)?;
    let words = Vec::from_iter(record.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word)));
    if words.first().is_some_and(|&version| version > VERSION) {
        return Ok(None);
    }
    let bad_header = || Cause::damaged("its header does not match its checksum");
    let &[VERSION, width, height, ref checksums @ ..] = &words[..] else {
        return Err(bad_header());
    };
    if *sum != checksum(head, record) || checksums.len() != header.level_count as usize {
        return Err(bad_header());
    }
    let description = Description {
        format: ash::vk::Format::from_raw(header.format.map_or(0, |it| it.value() as i32)),
        shape: Shape::of(header.face_count == 6, header.layer_count > 0, header.pixel_depth > 0)?,
        extent: [header.pixel_width, header.pixel_height, header.pixel_depth.max(1)],
        layers: header.layer_count.max(1).saturating_mul(header.face_count),
        source_size: [width, height],
        checksums: checksums.to_vec(),
    };
    description.check()?;
    let index = head[ktx2::Header::LENGTH..].as_chunks().0.get(..checksums.len());
    let index = index.ok_or(Cause::Truncated)?.iter().map(ktx2::LevelIndex::from_bytes);
    let offsets = Vec::from_iter(index.map(|level| level.byte_offset));
    if (0..).zip(&offsets).any(|(mip, at)| at.saturating_add(description.mip_bytes(mip)) > len) {
        return Err(Cause::Truncated);
    }
    Ok(Some((description, offsets)))
}
