//! The pictures of the cells that are on the screen, and of no others.

use std::{collections::HashMap, path::PathBuf};

use kelson_gfx::{Texture, decode::Kind, rhi::Image, runtime::Handle};

use super::folder::{Entry, Stamp};
use crate::Engine;

#[derive(Default)]
pub(super) struct Thumbnails(HashMap<PathBuf, Request>);

struct Request {
    /// The file's stamp and the size in pixels.
    version: (Stamp, u32),
    handle: Handle<Texture>,
    /// Of another version, to show until this one is there.
    previous: Option<Image>,
    wanted: bool,
}

/// What a cell shows.
#[derive(Default)]
pub(super) struct Thumbnail {
    pub(super) image: Option<Image>,
    pub(super) source_size: Option<[u32; 2]>,
    pub(super) error: Option<String>,
}

impl Thumbnails {
    /// Drops the requests that were not renewed since the last call, which cancels their loads.
    pub(super) fn sweep(&mut self) {
        self.0.retain(|_, request| std::mem::take(&mut request.wanted));
    }

    /// Makes or renews the request for a cell that is this many pixels wide.
    pub(super) fn get(&mut self, entry: &Entry, pixels: f32, engine: &mut Engine) -> Thumbnail {
        if entry.is_folder || Kind::from_extension(&entry.path).is_none() {
            return Thumbnail::default();
        }
        // Few sizes, so that the slider does not load everything again at each step.
        let version = (entry.stamp, (pixels as u32).next_power_of_two().max(128));
        let ask = |previous| {
            let handle = engine.textures.thumbnail(&entry.path, version.1);
            Request { version, handle, previous, wanted: true }
        };
        let request = self.0.entry(entry.path.clone()).or_insert_with(|| ask(None));
        if request.version != version {
            *request =
                ask(request.handle.try_get().map(Texture::image).or(request.previous.take()));
        }
        request.wanted = true;
        let Some(result) = request.handle.try_result() else {
            engine.mark_busy();
            return Thumbnail { image: request.previous.clone(), ..Thumbnail::default() };
        };
        request.previous = None;
        Thumbnail {
            image: result.as_ref().ok().map(|texture| texture.image()),
            source_size: result.as_ref().ok().map(|texture| texture.source_size()),
            error: result.err().map(|error| error.to_string()),
        }
    }
}
