//! Naming the outputs, so that none replaces an input or another output.
//!
//! An output lies under `--out` as its input lies under the folder that was named. It takes the first
//! of these names that no other picture of the run asks for and that is no input: `rock.ktx2`,
//! `rock.png.ktx2`, and `rock-HASH.ktx2`, where the hash is of the input's whole path.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::Read;
use std::path::{Component, Path, PathBuf};

use super::Args;
use crate::identity::FileId;
use crate::inputs::Input;

const LONGEST_NAME: usize = 255;
/// Of the part before a hash, in characters.
const LONGEST_STEM: usize = 48;
/// What the header of each KTX2 file that Kelson writes holds.
const MARK: &[u8] = b"KTXwriter\0Kelson ";

pub(super) struct Names<'a> {
    args: &'a Args,
    inputs: HashSet<&'a FileId>,
    /// The files that ask for each place, or have been given it.
    claims: HashMap<String, HashSet<Option<&'a FileId>>>,
    /// Who replaces each file that exists, which links may give several names.
    replaced: HashMap<FileId, Option<&'a FileId>>,
}

/// Equal for paths that a link to a folder or a file system that ignores case could make one.
fn place_of(path: &Path) -> String {
    let real = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
    real().as_deref().unwrap_or(path).to_string_lossy().to_lowercase()
}

impl<'a> Names<'a> {
    /// Take all names before any file is written.
    pub(super) fn new(
        args: &'a Args,
        inputs: &'a [Input],
        pictures: impl Iterator<Item = &'a Input>,
    ) -> Self {
        let mut claims = HashMap::<_, HashSet<_>>::new();
        for picture in pictures {
            for path in plain_names(args, picture) {
                claims.entry(place_of(&path)).or_default().insert(picture.id.as_ref());
            }
        }
        Self {
            args,
            inputs: inputs.iter().flat_map(|input| &input.id).collect(),
            claims,
            replaced: HashMap::new(),
        }
    }

    pub(super) fn take(&mut self, picture: &'a Input) -> PathBuf {
        let whole = std::path::absolute(&picture.path).unwrap_or_else(|_| picture.path.clone());
        let hash = crc32fast::hash(whole.as_os_str().as_encoded_bytes());
        let stem = picture.path.file_stem().unwrap_or_default().to_string_lossy();
        let stem = String::from_iter(stem.chars().take(LONGEST_STEM));
        let plain = plain_names(self.args, picture);
        let beside = plain[0].clone();
        let hashed = (0..).map(|count| {
            beside.with_file_name(format!("{stem}-{:08x}.ktx2", hash.wrapping_add(count)))
        });
        let free = plain.into_iter().chain(hashed).find(|path| self.claim(path, picture));
        free.expect("the hashes outnumber the inputs")
    }

    fn claim(&mut self, path: &Path, picture: &'a Input) -> bool {
        let claimant = picture.id.as_ref();
        let claims = self.claims.entry(place_of(path)).or_default();
        if path.file_name().is_none_or(|name| name.len() > LONGEST_NAME)
            || claims.iter().any(|&other| other != claimant)
        {
            return false;
        }
        if let Some(file) = FileId::of(path)
            && (self.inputs.contains(&file)
                || *self.replaced.entry(file).or_insert(claimant) != claimant)
        {
            return false;
        }
        claims.insert(claimant);
        true
    }
}

fn plain_names(args: &Args, input: &Input) -> [PathBuf; 2] {
    let leads_down = |path: &&Path| path.components().all(|it| matches!(it, Component::Normal(_)));
    let mut within = args.paths.iter().flat_map(|folder| input.path.strip_prefix(folder));
    let within = within.find(|path| input.found && path.file_name().is_some() && leads_down(path));
    let path =
        args.out.join(within.or(input.path.file_name().map(Path::new)).unwrap_or(Path::new("_")));
    [path.with_extension("ktx2"), path.with_added_extension("ktx2")]
}

/// Whether it is a file of Kelson's that was found in a folder, by way of `--out` or just where its
/// own output would go.
pub(super) fn is_earlier_output(args: &Args, input: &Input) -> bool {
    let is_in_out = || {
        let is_walked = |folder: &&Path| args.paths.iter().any(|named| folder.starts_with(named));
        let out = FileId::of(&args.out);
        input.path.ancestors().skip(1).take_while(is_walked).any(|it| FileId::of(it) == out)
    };
    let has_mark = || {
        let mut head = Vec::new();
        _ = File::open(&input.path).and_then(|file| file.take(4096).read_to_end(&mut head));
        head.windows(MARK.len()).any(|bytes| bytes == MARK)
    };
    // Opening a named pipe would block.
    input.found
        && (FileId::of(&plain_names(args, input)[0]) == input.id || is_in_out())
        && input.path.is_file()
        && has_mark()
}
