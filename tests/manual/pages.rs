//! The pages of the manual, as the build script and the tests read them.

use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag};

/// The pages, and the folder of pages, in the repository.
pub(crate) const MANUAL: [&str; 4] = ["README.md", "CHANGELOG.md", "CONTRIBUTING.md", "docs"];

pub(crate) fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap()
}

/// Every file of the manual, pictures too.
pub(crate) fn files() -> Vec<PathBuf> {
    let mut paths = MANUAL.map(|name| repository().join(name)).to_vec();
    let mut files = Vec::new();
    while let Some(path) = paths.pop() {
        match path.read_dir() {
            Ok(entries) => paths.extend(entries.map(|entry| entry.unwrap().path())),
            Err(_) => files.push(path),
        }
    }
    files.sort();
    files
}

pub(crate) struct Page {
    /// Its path in the repository, with forward slashes.
    pub name: String,
    pub text: String,
}

pub(crate) struct Block {
    /// That of the opening fence, from 1.
    pub line: usize,
    pub language: String,
    pub code: String,
}

impl Page {
    pub(crate) fn all() -> Vec<Self> {
        let pages = files().into_iter().filter(|path| path.extension() == Some("md".as_ref()));
        pages.map(|path| Self::read(&path)).collect()
    }

    pub(crate) fn read(path: &Path) -> Self {
        let name = path.strip_prefix(repository()).unwrap().to_str().unwrap().replace('\\', "/");
        Self { name, text: fs::read_to_string(path).unwrap().replace('\r', "") }
    }

    /// What the page consists of, each part with its line.
    pub(crate) fn events(&self) -> impl Iterator<Item = (usize, Event<'_>)> {
        let ends = Vec::from_iter(self.text.match_indices('\n').map(|(offset, _)| offset));
        let events = Parser::new_ext(&self.text, Options::ENABLE_TABLES).into_offset_iter();
        events.map(move |(event, bytes)| (1 + ends.partition_point(|&it| it < bytes.start), event))
    }

    pub(crate) fn blocks(&self) -> Vec<Block> {
        let mut blocks = Vec::new();
        let mut events = self.events();
        while let Some((line, event)) = events.next() {
            let language = match event {
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))) => info.into_string(),
                Event::Start(Tag::CodeBlock(CodeBlockKind::Indented)) => String::new(),
                _ => continue,
            };
            let text = events.by_ref().map_while(|(_, event)| match event {
                Event::Text(text) => Some(text.into_string()),
                _ => None,
            });
            blocks.push(Block { line, language, code: text.collect() });
        }
        blocks
    }
}

impl Block {
    /// The path in the guide's project and the contents, if a first line such as `// src/main.rs`
    /// says that this block is a whole file. A test compares it with the file that is built.
    pub(crate) fn guide_file(&self) -> Option<(&str, &str)> {
        let (path, contents) = self.code.strip_prefix("// ")?.split_once('\n')?;
        (path.starts_with("src/") || path.starts_with("shaders/")).then_some((path, contents))
    }
}
