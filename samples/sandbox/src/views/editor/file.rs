//! Text files as they are on disk. All of this blocks, and belongs on a worker.

use std::{
    collections::HashMap,
    fs,
    io::{self, Read},
    path::Path,
    sync::Arc,
};

use anyhow::{Context, Result, bail, ensure};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use kelson_gfx::runtime::write_atomically;

use crate::widgets::bytes;

pub(super) const LARGEST: u64 = 1 << 20;
/// egui skips the lines that are off the screen, but paints all of a visible one.
const LONGEST_LINE: u64 = 16 << 10;

/// A file's text, and all that is needed to write an edit of it in the same way.
#[derive(PartialEq)]
pub(super) struct TextFile {
    /// The bytes on disk.
    pub(super) raw: Arc<[u8]>,
    /// With every line end as `\n`.
    pub(super) text: String,
    encoding: &'static Encoding,
    /// It starts with a byte order mark.
    marked: bool,
    /// Some bytes were not of the encoding, and the text has U+FFFD in their place.
    lossy: bool,
    /// One for each `\n` in the text.
    ends: Vec<&'static str>,
}

impl Default for TextFile {
    fn default() -> Self {
        Self {
            raw: Arc::default(),
            text: String::new(),
            encoding: UTF_8,
            marked: false,
            lossy: false,
            ends: Vec::new(),
        }
    }
}

impl TextFile {
    pub(super) fn open(path: &Path) -> Result<Self> {
        let file = Self::read(path)?;
        let fits = file.text.lines().all(|line| line.len() as u64 <= LONGEST_LINE);
        ensure!(fits, "it has a line of more than {}", bytes(LONGEST_LINE));
        Ok(file)
    }

    pub(super) fn read(path: &Path) -> Result<Self> {
        // Opening a named pipe would block.
        let file = fs::metadata(path)?;
        ensure!(file.is_file(), "it is not a regular file");
        let mut raw = Vec::new();
        fs::File::open(path)?.take(LARGEST + 1).read_to_end(&mut raw)?;
        if raw.len() as u64 > LARGEST {
            bail!("it is {}, and the editor takes up to {}", bytes(file.len()), bytes(LARGEST));
        }
        Self::decode(&raw).context("it is a binary file")
    }

    /// `None` for a binary file.
    pub(super) fn decode(bytes: &[u8]) -> Option<Self> {
        let (raw, encoding, lossy) = UTF_8.decode(bytes);
        let marked = Encoding::for_bom(bytes).is_some();
        let controls = raw.bytes().filter(|byte| matches!(byte, 1..=8 | 14..=26 | 28..=31)).count();
        if raw.contains('\0') || controls > 1 + raw.len() / 50 {
            return None;
        }

        let mut text = String::with_capacity(raw.len());
        let mut ends = Vec::new();
        let mut rest = &*raw;
        while let Some(at) = rest.find(['\r', '\n']) {
            let end = ["\r\n", "\r", "\n"].into_iter().find(|end| rest[at..].starts_with(end))?;
            text.extend([&rest[..at], "\n"]);
            ends.push(end);
            rest = &rest[at + end.len()..];
        }
        Some(Self { raw: bytes.into(), text: text + rest, encoding, marked, lossy, ends })
    }

    /// Why `text` may not be saved in place of this file: it stands for bytes that it does not hold.
    pub(super) fn why_read_only(&self, text: &str) -> Option<String> {
        let at = self.lossy.then(|| text.find(char::REPLACEMENT_CHARACTER))??;
        let line = text[..at].matches('\n').count() + 1;
        Some(format!(
            "line {line} has bytes that are not {}, and saving would lose them",
            self.encoding.name()
        ))
    }

    /// Replaces the file with an edit of this text, and returns what is then on disk.
    pub(super) fn write_edited(&self, path: &Path, text: &str) -> Result<Self> {
        let raw = self.encode(text);
        ensure!(raw.len() as u64 <= LARGEST, "it has grown past {}", bytes(LARGEST));
        let written = Self::decode(&raw).context("it holds control characters")?;
        // Replacing a file needs only the right to its folder.
        let locked = fs::metadata(path).is_ok_and(|file| file.permissions().readonly());
        ensure!(!locked, "the file is read-only");
        write_atomically(path, |file| file.write_all(&raw))?;
        Ok(written)
    }

    /// The bytes of an edit of this text.
    pub(super) fn encode(&self, text: &str) -> Vec<u8> {
        let mut ends = self.ends_for(text).into_iter();
        let text: String =
            text.split('\n').flat_map(|line| [line, ends.next().unwrap_or("")]).collect();
        let text = if self.marked { format!("\u{feff}{text}") } else { text };
        // encoding_rs reads UTF-16, but does not write it.
        if self.encoding == UTF_16LE {
            text.encode_utf16().flat_map(u16::to_le_bytes).collect()
        } else if self.encoding == UTF_16BE {
            text.encode_utf16().flat_map(u16::to_be_bytes).collect()
        } else {
            text.into()
        }
    }

    /// Even in a file that mixes line ends, old lines keep theirs. New ones get the commonest.
    fn ends_for(&self, edited: &str) -> Vec<&'static str> {
        let [old, new] = [&self.text, edited].map(|text| {
            Vec::from_iter(text.split_inclusive('\n').filter(|line| line.ends_with('\n')))
        });
        let head = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
        let pairs = old[head..].iter().rev().zip(new[head..].iter().rev());
        let tail = pairs.take_while(|(a, b)| a == b).count();

        let mut unclaimed = HashMap::<_, Vec<_>>::new();
        for at in (head..old.len() - tail).rev() {
            unclaimed.entry(old[at]).or_default().push(self.ends[at]);
        }
        let usual = self.usual_end();
        let middle = (head..new.len() - tail).map(|at| {
            let in_place = (old.len() == new.len()).then(|| self.ends[at]);
            unclaimed.get_mut(new[at]).and_then(Vec::pop).or(in_place).unwrap_or(usual)
        });
        [&self.ends[..head], &Vec::from_iter(middle), &self.ends[old.len() - tail..]].concat()
    }

    fn usual_end(&self) -> &'static str {
        let count = |end: &&str| self.ends.iter().filter(|other| *other == end).count();
        ["\r", "\r\n", "\n"].into_iter().max_by_key(count).unwrap_or("\n")
    }

    /// Its encoding and line ends, for the status line.
    pub(super) fn format(&self) -> String {
        let encoding = match self.encoding.name() {
            _ if self.lossy => "Unknown encoding",
            "UTF-8" if self.marked => "UTF-8 with BOM",
            name => name,
        };
        let ends = match self.ends.first() {
            Some(first) if self.ends.iter().any(|end| end != first) => "mixed line ends",
            Some(&"\r\n") => "CRLF",
            Some(&"\r") => "CR",
            _ => "LF",
        };
        format!("{encoding} · {ends}")
    }
}

/// How a file compares with what the editor last read or wrote.
#[derive(Clone)]
pub(super) enum OnDisk {
    Same,
    Changed(Arc<TextFile>),
    Deleted,
    /// The text has never had a file.
    NoFile,
    Unreadable(String),
}

impl OnDisk {
    /// By contents, since times and sizes can miss a change.
    pub(super) fn compare(path: &Path, known: &TextFile) -> Self {
        let missing = |error: &io::Error| error.kind() == io::ErrorKind::NotFound;
        match TextFile::read(path) {
            Ok(file) if file == *known => Self::Same,
            Ok(file) => Self::Changed(file.into()),
            Err(error) if error.downcast_ref().is_some_and(missing) => Self::Deleted,
            Err(error) => Self::Unreadable(error.to_string()),
        }
    }
}
