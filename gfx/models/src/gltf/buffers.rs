//! URIs, and the buffers that they name.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use gltf::json;
use kelson_runtime::{Bytes, Source};
use percent_encoding::percent_decode_str;

use crate::error::Parsed;
use crate::import::Import;

pub(super) enum Target {
    File(PathBuf),
    Inline(Bytes),
}

/// The bytes of each buffer, and the files that they came from. A file is read once, however many
/// buffers name it and however they spell it.
pub(super) fn read(
    root: &json::Root,
    blob: Option<Bytes>,
    import: &Import,
) -> Parsed<(Vec<Bytes>, Vec<PathBuf>)> {
    let mut files = Vec::new();
    let mut lengths = HashMap::new();
    let targets = super::each("buffer", &root.buffers, |_, buffer| {
        Ok(Some(match &buffer.uri {
            // Only readers that cannot decompress the views need its data.
            _ if cfg!(feature = "meshopt") && is_fallback(buffer) => return Ok(None),
            Some(uri) => match resolve(uri, import)? {
                Target::File(path) => {
                    let real = confine(&path, import)?;
                    let length = lengths.entry(real.clone()).or_insert_with(|| {
                        files.push(path);
                        0
                    });
                    *length = buffer.byte_length.0.max(*length);
                    Target::File(real)
                }
                inline @ Target::Inline(_) => inline,
            },
            None => match &blob {
                Some(blob) if buffer.byte_length.0 <= blob.len() as u64 => {
                    Target::Inline(blob.clone())
                }
                // It need not be marked as a fallback.
                _ if root.extensions_required.iter().any(|it| super::MESHOPT.contains(&&**it)) => {
                    return Ok(None);
                }
                Some(blob) => Target::Inline(blob.clone()),
                None => return Err("it has no URI, and the file has no binary chunk".into()),
            },
        }))
    })?;
    for (path, &length) in &lengths {
        // A length that the file lacks is reported when it is read.
        import.budget.store(path.metadata().map_or(0, |it| it.len().min(length)))?;
    }
    let mut contents = HashMap::<PathBuf, Bytes>::new();
    let buffers = super::each("buffer", &targets, |index, target| {
        let bytes = match target {
            None => return Ok(Bytes::new()),
            Some(Target::Inline(bytes)) => bytes,
            Some(Target::File(path)) => {
                if !contents.contains_key(path) {
                    let bytes = Source::file(path).read_range(..lengths[path]);
                    contents.insert(path.clone(), bytes.map_err(|it| it.to_string())?);
                }
                &contents[path]
            }
        };
        match root.buffers[index].byte_length.0 {
            length if length <= bytes.len() as u64 => Ok(bytes.clone()),
            length => Err(format!("it should have {length} bytes, but has {}", bytes.len())),
        }
    })?;
    Ok((buffers, files))
}

fn is_fallback(buffer: &json::Buffer) -> bool {
    let mut extensions = buffer.extensions.iter().flat_map(|it| &it.others);
    extensions.any(|(name, it)| super::MESHOPT.contains(&&**name) && it["fallback"] == true)
}

/// The path with its links resolved, if that lies below the model's folder or the options' root.
/// Without this, a model could show any file of the machine as its vertices.
fn confine(path: &Path, import: &Import) -> Parsed<PathBuf> {
    let real = path.canonicalize().map_err(|it| format!("cannot read {}: {it}", path.display()))?;
    let roots = [Some(import.folder()), import.options.root.as_deref()].into_iter().flatten();
    let mut roots = roots.filter_map(|root| root.join(".").canonicalize().ok());
    match roots.any(|root| real.starts_with(root)) {
        true => Ok(real),
        false => Err(format!(
            "{} leads out of the model's folder; move the file there, or name a root that holds it \
             (`ReadOptions::root`, or `--model-root`)",
            path.display()
        )),
    }
}

pub(super) fn resolve(uri: &str, import: &Import) -> Parsed<Target> {
    // One letter before a colon is a Windows drive.
    let scheme = uri.split_once(':').filter(|(scheme, _)| {
        scheme.len() > 1 && scheme.bytes().all(|it| it.is_ascii_alphanumeric())
    });
    let name = match scheme {
        Some((scheme, rest)) if scheme.eq_ignore_ascii_case("data") => {
            return decode_inline(rest).map(Target::Inline);
        }
        Some((scheme, rest)) if scheme.eq_ignore_ascii_case("file") => {
            let path = rest.strip_prefix("//").unwrap_or(rest);
            // A drive comes after a slash that is not part of the path: `file:///C:/a.bin`.
            path.strip_prefix('/').filter(|it| it.get(1..2) == Some(":")).unwrap_or(path)
        }
        Some(_) => return Err(remote(uri)),
        None => uri,
    };
    let decoded = percent_decode_str(name).decode_utf8_lossy();
    // On Windows such a path names another computer.
    if decoded.replace('\\', "/").starts_with("//") {
        return Err(remote(uri));
    }
    // Some exporters do not encode, so `100%25.bin` may be the file's very name.
    let literal = Some(import.folder().join(name)).filter(|it| it.exists());
    match (import.finder.locate(import.folder(), &decoded), literal) {
        (Ok(path), _) if path.exists() => Ok(path),
        (_, Some(literal)) => Ok(literal),
        (missing, None) => missing,
    }
    .map(Target::File)
}

fn remote(uri: &str) -> String {
    format!("{uri:.100} is not a local file, and nothing is fetched from a network")
}

fn decode_inline(uri: &str) -> Parsed<Bytes> {
    let (header, payload) = uri.split_once(',').ok_or("its data URI has no comma")?;
    let mut bytes: Vec<u8> = percent_decode_str(payload).collect();
    if !header.to_ascii_lowercase().ends_with(";base64") {
        return Ok(bytes.into());
    }
    bytes.retain(|byte| !byte.is_ascii_whitespace());
    let config =
        GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent);
    let decoded = GeneralPurpose::new(&base64::alphabet::STANDARD, config).decode(bytes);
    decoded.map(Bytes::from).map_err(|error| format!("its data URI is damaged: {error}"))
}
