//! Reading GLSL files and resolving `#include`.

use std::path::{Path, PathBuf};

use shaderc::{IncludeType, ResolvedInclude};

const MAX_INCLUDE_DEPTH: usize = 64;

pub(super) fn read(path: &Path) -> Result<String, String> {
    let bytes = std::fs::read(path).map_err(|error| format!("cannot read the file: {error}"))?;
    // GLSL itself is ASCII, so a byte that is not UTF-8 can only be in a comment or a file's name.
    normalize(&encoding_rs::UTF_8.decode(&bytes).0)
}

/// Removes what shaderc trips over, and keeps line numbers as an editor shows them.
pub(super) fn normalize(text: &str) -> Result<String, String> {
    if text.contains('\0') {
        return Err("this is not GLSL text: it holds a NUL byte".to_owned());
    }
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n"))
}

pub(super) fn has_version(text: &str) -> bool {
    text.split('#').skip(1).any(|directive| directive.trim_start().starts_with("version"))
}

/// The files of one compilation.
///
/// shaderc knows each file by a made-up name. It pastes names into `#line` directives and into its
/// log, where real paths with quotes, backslashes, colons or bad UTF-8 would not survive.
pub(super) struct Includes<'a> {
    dirs: &'a [PathBuf],
    /// Each with its text.
    pub(super) named: Vec<(PathBuf, String)>,
    pub(super) files: Vec<PathBuf>,
    pub(super) missing: Vec<PathBuf>,
}

impl<'a> Includes<'a> {
    pub(super) fn new(dirs: &'a [PathBuf], files: Vec<PathBuf>) -> Self {
        Self { dirs, named: Vec::new(), files, missing: Vec::new() }
    }

    pub(super) fn name_of(&mut self, path: &Path, text: &str) -> String {
        self.named.push((path.to_owned(), text.to_owned()));
        format!("file{}", self.named.len() - 1)
    }

    pub(super) fn path_of(&self, name: &str) -> Option<PathBuf> {
        let (path, _) = self.named.get(name.strip_prefix("file")?.parse::<usize>().ok()?)?;
        Some(path.clone())
    }

    pub(super) fn resolve(
        &mut self,
        wanted: &str,
        kind: IncludeType,
        from: &str,
        depth: usize,
    ) -> Result<ResolvedInclude, String> {
        if depth > MAX_INCLUDE_DEPTH {
            return Err(format!("{wanted} is nested too deep: does it include itself?"));
        }
        let beside = self.path_of(from).filter(|_| kind == IncludeType::Relative);
        let dirs = beside.as_deref().and_then(Path::parent).into_iter();
        let dirs = dirs.chain(self.dirs.iter().map(PathBuf::as_path));
        let candidates = dirs.map(|dir| dir.join(wanted));
        let Some(path) = candidates.clone().find(|path| path.is_file()) else {
            self.missing.extend(candidates);
            let cause = match wanted.contains(char::REPLACEMENT_CHARACTER) {
                true => ", whose name has bytes that are not UTF-8; save this file as UTF-8",
                false => "",
            };
            return Err(format!("cannot find {wanted}{cause}"));
        };
        let real = path.canonicalize().ok();
        if !self.files.iter().any(|file| file.canonicalize().ok() == real) {
            self.files.push(path.clone());
        }
        let content = read(&path).map_err(|error| format!("{}: {error}", path.display()))?;
        Ok(ResolvedInclude { resolved_name: self.name_of(&path, &content), content })
    }
}
