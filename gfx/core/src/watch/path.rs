//! What the file system says about a watched path.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::ErrorKind;
use std::ops::Bound;
use std::path::{Component, Path, PathBuf};

use kelson_decode::Stamp;

/// As many links as Linux follows in one path.
const MOST_LINKS: usize = 40;

/// A hash of a file's stamp, or of the stamps of a folder and its entries.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Fingerprint(u64);

impl Fingerprint {
    pub(super) fn of(path: &Path) -> Self {
        let mut hasher = DefaultHasher::new();
        let metadata = path.metadata().ok();
        metadata.as_ref().map(Stamp::of).hash(&mut hasher);
        if metadata.is_some_and(|metadata| metadata.is_dir()) {
            for entry in path.read_dir().into_iter().flatten().flatten() {
                entry.path().metadata().ok().as_ref().map(Stamp::of).hash(&mut hasher);
            }
        }
        Self(hasher.finish())
    }
}

/// The places on the disk that decide what a path holds.
#[derive(Default, PartialEq)]
pub(super) struct Route {
    /// Each link that is followed, and last the file itself or the first part that is missing. No
    /// folder in these paths is a link.
    pub(super) places: Vec<PathBuf>,
    pub(super) ends_in_folder: bool,
}

impl Route {
    /// `path` is absolute.
    pub(super) fn of(path: &Path) -> Self {
        let mut places = Vec::new();
        let mut real = PathBuf::new();
        let mut parts: Vec<_> = path.iter().rev().map(PathBuf::from).collect();
        while let Some(part) = parts.pop() {
            match part.components().next() {
                Some(Component::ParentDir) => _ = real.pop(),
                Some(Component::CurDir) | None => {}
                Some(Component::Prefix(_) | Component::RootDir) => real.push(part),
                Some(Component::Normal(_)) => {
                    real.push(part);
                    match real.read_link() {
                        Ok(target) if places.len() < MOST_LINKS => {
                            places.push(real.clone());
                            real.pop();
                            parts.extend(target.iter().rev().map(PathBuf::from));
                        }
                        Ok(_) => break,
                        Err(error) if error.kind() == ErrorKind::NotFound => break,
                        Err(_) => {}
                    }
                }
            }
        }
        let ends_in_folder = real.is_dir();
        places.push(real);
        Self { places, ends_in_folder }
    }

    /// The folders whose notifications are needed, with repeats.
    pub(super) fn folders(&self) -> impl Iterator<Item = &Path> {
        let own = self.places.last().filter(|_| self.ends_in_folder).map(PathBuf::as_path);
        self.places.iter().flat_map(|place| place.ancestors().skip(1)).chain(own)
    }
}

/// The values of `path` and of all that is inside it. Paths sort by their parts, so these are
/// neighbours.
pub(super) fn inside<'a, V>(
    map: &'a mut BTreeMap<PathBuf, V>,
    path: &'a Path,
) -> impl Iterator<Item = (&'a PathBuf, &'a mut V)> {
    let from_here = map.range_mut::<Path, _>((Bound::Included(path), Bound::Unbounded));
    from_here.take_while(move |(key, _)| key.starts_with(path))
}
