//! The paths in a scene: absolute in memory, and relative to the file on disk.
//!
//! A path is marked as `{"$file": PATH}`, so those in components that this program does not know
//! follow a Save As too.

use std::{
    collections::HashMap,
    ffi::OsString,
    path::{Component, Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

const MARK: &str = "$file";

/// A path in a [saved component](crate::Components::register_saved). It is absolute in memory, and
/// a scene file holds it relative to itself, so that their folder can be moved. An empty one stays
/// empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "Marked", into = "Marked")]
pub struct AssetPath(pub PathBuf);

#[derive(Serialize, Deserialize)]
struct Marked {
    #[serde(rename = "$file")]
    file: Spelling,
}

/// The folders above a scene need not have names in UTF-8, since its file does not hold them.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Spelling {
    Text(String),
    Native(OsString),
}

impl From<PathBuf> for Spelling {
    fn from(path: PathBuf) -> Self {
        path.into_os_string().into_string().map_or_else(Self::Native, Self::Text)
    }
}

impl From<Spelling> for PathBuf {
    fn from(spelling: Spelling) -> Self {
        match spelling {
            Spelling::Text(text) => text.into(),
            Spelling::Native(name) => name.into(),
        }
    }
}

impl From<AssetPath> for Marked {
    fn from(path: AssetPath) -> Self {
        Self { file: path.0.into() }
    }
}

impl From<Marked> for AssetPath {
    fn from(marked: Marked) -> Self {
        Self(marked.file.into())
    }
}

fn each_path(value: &mut Value, visit: &mut impl FnMut(&mut Value)) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| each_path(item, visit)),
        Value::Object(fields) => {
            for (name, field) in fields {
                if name != MARK {
                    each_path(field, visit);
                } else if *field != "" {
                    visit(field);
                }
            }
        }
        _ => {}
    }
}

/// Makes the paths absolute. Both kinds of slash part folders.
pub(super) fn resolve(file: &mut Value, folder: &Path) {
    each_path(file, &mut |value| {
        let Some(text) = value.as_str() else { return };
        let text = text.replace('\\', "/");
        let mut parts =
            Path::new(&text).components().filter(|&it| it != Component::CurDir).peekable();
        let mut path = folder.to_owned();
        // The folder has no links in it, so its parent is the one that its name shows.
        while parts.next_if_eq(&Component::ParentDir).is_some() {
            path.pop();
        }
        path.extend(parts);
        *value = serde_json::json!(Spelling::from(path));
    });
}

pub(super) fn make_relative(file: &mut Value, folder: &Path) -> Result<()> {
    let mut known = HashMap::<PathBuf, String>::new();
    let mut outcome = Ok(());
    each_path(file, &mut |value| {
        let Ok(path) = Spelling::deserialize(&*value).map(PathBuf::from) else { return };
        match known.get(&path).cloned().map_or_else(|| relative(&path, folder), Ok) {
            Ok(text) => *value = known.entry(path).or_insert(text).as_str().into(),
            Err(error) => outcome = Err(error),
        }
    });
    outcome
}

/// The way from `folder` to `path`, with forward slashes. It goes up to the nearest folder that
/// both are in, under whatever name, and keeps any links from there down. On another drive it is
/// the whole path.
fn relative(path: &Path, folder: &Path) -> Result<String> {
    let path = std::path::absolute(path)?;
    let way = path.ancestors().find_map(|shared| {
        let up = folder.strip_prefix(shared.canonicalize().ok()?).ok()?.components();
        let down = path.strip_prefix(shared).ok()?.components();
        Some(PathBuf::from_iter(up.map(|_| Component::ParentDir).chain(down)))
    });
    let way = way.unwrap_or_else(|| path.clone());
    let text = way.to_str().with_context(|| format!("{path:?} is not UTF-8; rename it"))?;
    let text = text.replace(std::path::MAIN_SEPARATOR, "/");
    ensure!(!text.contains('\\'), "{path:?} has a backslash in a name; rename it");
    Ok(if text.is_empty() { ".".into() } else { text })
}
