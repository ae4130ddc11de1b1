//! Keeping what a run reads apart from what it writes.
//!
//! `--out`, `--sheet` and `--cache` may all lie among the inputs. A file found there is passed over
//! if an earlier run wrote it. Any other file is an input, and a run that would replace one is
//! refused before it starts. The exception is `--out`, where a thumbnail takes another name.

use std::path::Path;

use anyhow::{Result, bail};
use kelson_gfx::decode::DiskCache;

use super::Args;
use super::product::Product;
use crate::identity::{FileId, overwrite_error, protect_model};
use crate::inputs::Input;
use crate::output::{printable, spell};
use crate::status::CannotRun;

/// The places that the run writes to, as far as they exist yet.
pub(super) struct Destinations {
    out: Option<FileId>,
    sheet: Option<FileId>,
    sheet_folder: Option<FileId>,
    cache: Option<FileId>,
    disk: Option<DiskCache>,
    /// The cache, or a folder in it, was named as an input.
    wants_cache: bool,
}

impl Destinations {
    pub(super) fn new(args: &Args) -> Self {
        let id = |path: Option<&Path>| FileId::of(path?);
        let sheet = args.sheet.as_ref().and_then(|sheet| std::path::absolute(sheet).ok());
        let cache = id(args.cache.as_deref());
        let named = args.paths.iter().flat_map(|path| [path.clone(), path.join("..")]);
        Self {
            disk: args.cache.as_ref().map(DiskCache::new),
            wants_cache: cache.is_some() && named.map(|it| FileId::of(&it)).any(|it| it == cache),
            out: id(args.out.as_deref()),
            sheet: id(sheet.as_deref()),
            sheet_folder: id(sheet.as_deref().and_then(Path::parent)),
            cache,
        }
    }

    /// Whether a file that really lies in `folder` is an input, and not an earlier run's output.
    ///
    /// # Errors
    /// If it is an input that the run would replace, or an earlier thumbnail that was named.
    pub(super) fn admits(&self, input: &Input, folder: Option<&FileId>) -> Result<bool> {
        let path = &input.path;
        if self.sheet.is_some() && input.id == self.sheet {
            let is_empty = path.metadata().is_ok_and(|file| file.len() == 0);
            if input.found && (is_empty || Product::of(path) == Some(Product::Sheet)) {
                return Ok(false);
            }
            bail!(overwrite_error("--sheet", path));
        }
        if input.found && self.disk.as_ref().is_some_and(|disk| disk.holds(path)) {
            return Ok(false);
        }
        if self.is_named_as_cache_entry(path) {
            // The desktop may share a cache that lies somewhere below an input.
            if input.found && (!self.wants_cache || Product::of(path) == Some(Product::CacheEntry))
            {
                return Ok(false);
            }
            bail!(overwrite_error("--cache", path));
        }
        let in_out = folder.is_some() && folder == self.out.as_ref();
        let beside_sheet = folder.is_some() && folder == self.sheet_folder.as_ref();
        if !in_out && !beside_sheet {
            return Ok(true);
        }
        Ok(match Product::of(path) {
            Some(Product::Thumbnail) if in_out && !input.found => bail!(CannotRun::new(format!(
                "the input {} is a thumbnail that an earlier run wrote into --out; name its folder \
                 instead, or give --out another path",
                printable(&spell(path))
            ))),
            Some(Product::Thumbnail) => !in_out,
            Some(Product::Sheet) => !input.found,
            Some(Product::CacheEntry) | None => true,
        })
    }

    /// Whether the file is really `CACHE/SIZE/MD5.png`.
    fn is_named_as_cache_entry(&self, path: &Path) -> bool {
        let Some(real) = self.cache.as_ref().and_then(|_| path.canonicalize().ok()) else {
            return false;
        };
        let hash = real.file_name().and_then(|name| name.to_str()?.strip_suffix(".png"));
        hash.is_some_and(|hash| hash.len() == 32 && hash.bytes().all(|it| it.is_ascii_hexdigit()))
            && real.ancestors().nth(2).and_then(FileId::of) == self.cache
    }
}

/// Refuses a sheet that would replace a file which one of the models refers to.
pub(super) fn protect_models(sheet: &Path, inputs: &[Input]) -> Result<()> {
    if !sheet.exists() || Product::of(sheet) == Some(Product::Sheet) {
        return Ok(());
    }
    let is_model = |path: &&Path| {
        let extension = path.extension().unwrap_or_default();
        ["glb", "gltf", "obj"].iter().any(|known| extension.eq_ignore_ascii_case(known))
    };
    let mut models = inputs.iter().map(|input| input.path.as_path()).filter(is_model);
    models.try_for_each(|model| protect_model("--sheet", sheet, model))
}
