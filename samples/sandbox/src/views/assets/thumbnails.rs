//! The pictures of the cells that are on the screen, and of no others.

use std::{collections::HashMap, mem, path::PathBuf};

use kelson_gfx::{
    Texture,
    decode::Stamp,
    previews::{self, Icon},
    rhi::Image,
    runtime::Handle,
};

use crate::{Engine, folder::Entry};

/// Icons are baked one to a frame, so frames go on for this many seconds after a bake starts.
const BAKING: f64 = 0.5;

#[derive(Default)]
pub(super) struct Thumbnails {
    requests: HashMap<PathBuf, Request>,
    bakes: u64,
    baking_until: f64,
}

struct Request {
    /// The file's stamp and the size in pixels.
    version: (Option<Stamp>, u32),
    /// `None` for a type that has no thumbnails.
    handle: Option<Handle<Texture>>,
    /// Of another version, to show until this one is there.
    previous: Option<Image>,
    wanted: bool,
}

/// What a cell shows.
#[derive(Default)]
pub(super) struct Thumbnail {
    pub(super) image: Option<Image>,
    /// Set if the image is that of an icon.
    pub(super) icon: Option<Icon>,
    pub(super) source_size: Option<[u32; 2]>,
    pub(super) error: Option<String>,
}

impl Thumbnails {
    /// Drops the requests that were not renewed since the last call, which cancels their loads.
    pub(super) fn sweep(&mut self, engine: &Engine) {
        self.requests.retain(|_, request| mem::take(&mut request.wanted));
        if mem::replace(&mut self.bakes, engine.icons.bakes()) != self.bakes {
            self.baking_until = engine.now() + BAKING;
        }
        if engine.now() < self.baking_until {
            engine.ctx.request_repaint();
        }
    }

    /// Makes or renews the request for a cell that is this many pixels wide.
    pub(super) fn get(&mut self, entry: &Entry, pixels: f32, engine: &mut Engine) -> Thumbnail {
        let file = previews::Entry::new(&entry.path, entry.is_folder);
        // Few sizes, so that the slider does not load everything again at each step.
        let version = (entry.stamp, (pixels as u32).next_power_of_two().max(128));
        let ask = |previous| {
            let handle = engine.previews.thumbnail(file, version.1);
            Request { version, handle, previous, wanted: true }
        };
        let request = self.requests.entry(entry.path.clone()).or_insert_with(|| ask(None));
        if request.version != version {
            let ready = request.handle.as_ref().and_then(Handle::try_get).map(Texture::image);
            *request = ask(ready.or(request.previous.take()));
        }
        request.wanted = true;

        let mut shown = Thumbnail::default();
        let previous = request.previous.take();
        match request.handle.as_ref().map(Handle::try_result) {
            Some(Some(Ok(texture))) => {
                (shown.image, shown.source_size) =
                    (Some(texture.image()), Some(texture.source_size()));
            }
            // A file of an unknown type was only tried as a picture.
            Some(Some(Err(error))) if engine.previews.handles(file) => {
                shown.error = Some(error.to_string())
            }
            Some(None) => {
                (shown.image, request.previous) = (previous.clone(), previous);
                engine.mark_busy();
            }
            _ => {}
        }
        if shown.image.is_none() {
            shown.image = engine.icons.get(shown.icon.insert(engine.previews.icon(file)));
        }
        if shown.image.is_none() {
            engine.mark_busy();
        }
        shown
    }
}
