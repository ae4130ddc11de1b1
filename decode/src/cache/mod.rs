//! The disk cache, and its thumbnails, which are laid out as the freedesktop.org Thumbnail Managing
//! Standard says.

mod in_use;
mod quota;
mod stored;
mod textures;

use std::fmt::Write as _;
use std::fs;
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use self::quota::{EntryKind, Quota, note_use};
pub use self::stored::StoredTexture;
pub use self::textures::TextureEntry;
use crate::encode::encode_with_text;
use crate::error::contain;
use crate::input::open_regular;
use crate::thumbnail::fit;
use crate::{ColorSpace, Cost, Error, ImageFile, Result, Stamp, Thumbnail};

/// Raised when an entry's fields change, or the rules that make its pixels. Entries of earlier
/// versions must still be hits, unless their pixels are no longer right.
const VERSION: &str = "2";
const VERSION_KEY: &str = "X-Kelson::Version";
const FOLDERS: [(u32, &str); 4] =
    [(128, "normal"), (256, "large"), (512, "x-large"), (1024, "xx-large")];
/// More than a PNG of the largest size takes with no compression at all.
const LARGEST_ENTRY: u64 = 5 << 20;
const KIND: EntryKind =
    EntryKind { name: "thumbnails", extension: "png", mark: b"tEXtX-Kelson::Version\0" };

/// A folder of thumbnails and textures that outlives the process.
///
/// Any number of threads and processes may share one. An entry that is stale, damaged or of
/// another version is a miss, and a folder that cannot be written only costs speed. Past its
/// limits, the entries that were used longest ago are removed, and never a file of another program
/// or the entry of a [`StoredTexture`] that this process still holds.
///
/// ```no_run
/// use kelson_decode::{ColorSpace, DiskCache, ImageFile};
///
/// let cache = DiskCache::new("thumbnails");
/// let thumbnail = match cache.get("rock.jpg", 128, ColorSpace::Srgb) {
///     Some(stored) => stored,
///     None => cache.thumbnail(&ImageFile::open("rock.jpg")?, 128, ColorSpace::Srgb)?,
/// };
/// # Ok::<(), kelson_decode::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct DiskCache {
    root: PathBuf,
    thumbnails: Arc<Quota>,
    textures: Arc<Quota>,
    /// A damaged texture has been logged, by this or a clone.
    warned_of_damage: Arc<AtomicBool>,
    blocking: fn(&mut dyn FnMut()),
}

impl DiskCache {
    /// A cache in `root`, which is made when the first entry is stored.
    pub fn new(root: impl Into<PathBuf>) -> Self {
        let root = root.into();
        let sizes = |root: &Path| FOLDERS.map(|(_, name)| root.join(name));
        let thumbnails = [sizes(&root), sizes(&root.join(DATA_FOLDER))].concat();
        let textures = vec![root.join(textures::FOLDER)];
        Self {
            root,
            thumbnails: Arc::new(Quota::new(KIND, thumbnails, 1 << 30)),
            textures: Arc::new(Quota::new(textures::KIND, textures, 8 << 30)),
            warned_of_damage: Arc::default(),
            blocking: |write| write(),
        }
    }

    /// The bytes that Kelson's thumbnails may take: 1 GiB by default.
    #[must_use]
    pub fn thumbnail_limit(self, bytes: u64) -> Self {
        Self { thumbnails: Arc::new(self.thumbnails.with_limit(bytes)), ..self }
    }

    /// The bytes that textures may take: 8 GiB by default.
    #[must_use]
    pub fn texture_limit(self, bytes: u64) -> Self {
        Self { textures: Arc::new(self.textures.with_limit(bytes)), ..self }
    }

    /// Has `blocking` run each write, which waits for the disk. A pool of threads can start other
    /// work meanwhile, as the texture cache does.
    #[must_use]
    pub fn write_through(self, blocking: fn(&mut dyn FnMut())) -> Self {
        Self { blocking, ..self }
    }

    /// The folder `thumbnails` among the user's caches, or `None` if their place is not known.
    ///
    /// That is `%LOCALAPPDATA%` on Windows and `~/Library/Caches` on macOS. Elsewhere it is
    /// `$XDG_CACHE_HOME` or `~/.cache`, and the desktop shares the folder.
    pub fn user() -> Option<Self> {
        let variable = if cfg!(windows) { "LOCALAPPDATA" } else { "XDG_CACHE_HOME" };
        let in_home = if cfg!(target_vendor = "apple") { "Library/Caches" } else { ".cache" };
        let named = std::env::var_os(variable).map(PathBuf::from).filter(|dir| dir.is_absolute());
        let cache = named.or_else(|| Some(std::env::home_dir()?.join(in_home)))?;
        Some(Self::new(cache.join("thumbnails")))
    }

    /// Whether the file at `path` is one that Kelson wrote into this cache, so that a search for
    /// pictures can pass it over.
    pub fn holds(&self, path: impl AsRef<Path>) -> bool {
        self.thumbnails.holds(path.as_ref()) || self.textures.holds(path.as_ref())
    }

    /// The stored thumbnail of the file at `path`, if it is current. The file is not read,
    /// but for its header where an earlier release stored the thumbnail.
    pub fn get(&self, path: impl AsRef<Path>, size: u32, space: ColorSpace) -> Option<Thumbnail> {
        self.entry(path.as_ref(), size, space)?.load()?.refit(size).ok()
    }

    /// What [`thumbnail`](Self::thumbnail) will need on a miss.
    pub fn thumbnail_cost(&self, file: &ImageFile, size: u32) -> Cost {
        let stored = file.thumbnail_cost(folder(size).map_or(size, |(side, _)| side));
        Cost { working: stored.total() + 2 * stored.output, ..file.thumbnail_cost(size) }
    }

    /// The stored thumbnail of `file` if it is current; otherwise makes and stores one. Both give
    /// the same pixels. Pictures in memory and sizes over 1024 bypass the cache.
    ///
    /// # Errors
    /// As for [`ImageFile::thumbnail`]. Failing to store is no error, and is logged once.
    pub fn thumbnail(
        &self,
        file: &ImageFile,
        size: u32,
        space: ColorSpace,
    ) -> Result<Thumbnail, Error> {
        let refit =
            |stored: Thumbnail| stored.refit(size).map_err(|cause| Error::new(file.path(), cause));
        let Some(entry) = file.path().and_then(|path| self.entry(path, size, space)) else {
            return file.thumbnail(size, space);
        };
        if let Some(stored) = entry.load() {
            return refit(stored);
        }
        let settled = entry.stamp.settle();
        let thumbnail = file.thumbnail(entry.side, space)?;
        let unchanged = file
            .path()
            .and_then(|path| fs::metadata(path).ok())
            .is_some_and(|now| Stamp::of(&now) == entry.stamp);
        // The standard forbids thumbnails of thumbnails, which would breed without end.
        let inside = fs::canonicalize(&self.root).is_ok_and(|root| {
            FOLDERS.iter().any(|(_, name)| entry.source.starts_with(root.join(name)))
                || entry.source.starts_with(root.join(DATA_FOLDER))
        });
        if settled
            && unchanged
            && !inside
            && let Err(error) = entry.store(&thumbnail, self)
        {
            self.thumbnails.warn(&self.root, &error);
        }
        refit(thumbnail)
    }

    fn entry(&self, path: &Path, size: u32, space: ColorSpace) -> Option<Entry> {
        let (side, folder) = folder(size)?;
        // Opened, not just examined: whoever may not read the source may not see its thumbnail.
        let stamp = Stamp::of(&open_regular(path).ok()?.1);
        let source = fs::canonicalize(path).ok()?;
        let uri = uri(&source);
        let root = match space {
            ColorSpace::Srgb => self.root.clone(),
            ColorSpace::Linear => self.root.join(DATA_FOLDER),
        };
        let path = root.join(folder).join(format!("{:x}.png", md5::compute(&uri)));
        Some(Entry { path, source, uri, stamp, side, space })
    }
}

/// Thumbnails filtered as data are kept apart, as other programs would take them for colour.
const DATA_FOLDER: &str = "kelson-linear";

fn folder(size: u32) -> Option<(u32, &'static str)> {
    FOLDERS.into_iter().find(|&(side, _)| size <= side)
}

/// The URI of an absolute path, escaped as GLib does it, since the name is a hash of this text.
fn uri(path: &Path) -> String {
    let mut bytes = path.as_os_str().as_encoded_bytes();
    let mut uri = String::from("file://");
    if cfg!(windows) {
        bytes = bytes.strip_prefix(br"\\?\").unwrap_or(bytes);
        uri.push('/');
    }
    for &byte in bytes {
        match byte {
            b'\\' if cfg!(windows) => uri.push('/'),
            _ if byte.is_ascii_alphanumeric() || b"!$&'()*+,-./:=@_~".contains(&byte) => {
                uri.push(byte.into())
            }
            _ => _ = write!(uri, "%{byte:02X}"),
        }
    }
    uri
}

struct Entry {
    path: PathBuf,
    source: PathBuf,
    uri: String,
    stamp: Stamp,
    side: u32,
    space: ColorSpace,
}

impl Entry {
    /// The text chunks that must all match for a stored file to be current.
    fn identity(&self) -> [(&'static str, String); 4] {
        let Stamp { len, modified, changed, inode } = self.stamp;
        [
            ("Thumb::URI", self.uri.clone()),
            ("Thumb::MTime", modified.as_secs().to_string()),
            ("Thumb::Size", len.to_string()),
            ("X-Kelson::Stamp", format!("{} {} {inode}", modified.as_nanos(), changed.as_nanos())),
        ]
    }

    fn load(&self) -> Option<Thumbnail> {
        let (file, metadata) = open_regular(&self.path).ok()?;
        let mut bytes = Vec::with_capacity(metadata.len().min(LARGEST_ENTRY) as usize);
        (&file).take(LARGEST_ENTRY).read_to_end(&mut bytes).ok()?;
        contain(|| Ok(self.parse(&bytes))).ok()?.inspect(|_| note_use(&file, &metadata))
    }

    fn parse(&self, bytes: &[u8]) -> Option<Thumbnail> {
        let mut reader = png::Decoder::new(Cursor::new(bytes)).read_info().ok()?;
        let info = reader.info();
        let text = |key: &str| {
            Some(&info.uncompressed_latin1_text.iter().find(|t| t.keyword == key)?.text)
        };
        let side = |key| text(key)?.parse().ok().filter(|&side: &u32| side > 0);
        let source_size = [side("Thumb::Image::Width")?, side("Thumb::Image::Height")?];
        let size = fit(source_size, self.side);
        let current = self.identity().iter().all(|(key, value)| text(key) == Some(value));
        let rgba8 =
            (info.color_type, info.bit_depth) == (png::ColorType::Rgba, png::BitDepth::Eight);
        let is_version_1 = text(VERSION_KEY)? == "1";
        let known = is_version_1 || text(VERSION_KEY)? == VERSION;
        if !known || !current || !rgba8 || [info.width, info.height] != size {
            return None;
        }
        let mut pixels = vec![0; reader.output_buffer_size()?];
        reader.next_frame(&mut pixels).ok()?;
        let stored = Thumbnail { size, source_size, space: self.space, pixels };
        (!is_version_1 || ImageFile::still_looks_like(&self.source, &stored)).then_some(stored)
    }

    fn store(&self, thumbnail: &Thumbnail, cache: &DiskCache) -> io::Result<()> {
        let mut text = self.identity().to_vec();
        text.extend([
            (VERSION_KEY, VERSION.to_owned()),
            ("Thumb::Image::Width", thumbnail.source_size[0].to_string()),
            ("Thumb::Image::Height", thumbnail.source_size[1].to_string()),
            ("Software", "Kelson".to_owned()),
        ]);
        let png = encode_with_text(
            thumbnail.size,
            &thumbnail.pixels,
            self.space == ColorSpace::Srgb,
            &text,
        )?;

        let mut written = Ok(());
        (cache.blocking)(&mut || {
            written = cache.thumbnails.store(&self.path, png.len() as u64, |to| to.write_all(&png));
        });
        written
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn names_are_those_of_the_standard() {
        let example = uri(Path::new("/home/jens/photos/me.png"));
        assert_eq!(format!("{:x}", md5::compute(example)), "c6ee772d9e49320e97ec29a7eb5b1697");
        assert_eq!(uri(Path::new("/a b/é#(1);%.png")), "file:///a%20b/%C3%A9%23(1)%3B%25.png");
    }
}
