//! An asset viewer on Kelson's texture cache, written against Kelson 0.1. Do not edit it.
//!
//! Usage: `asset-viewer FOLDER [PICTURE.png]`
//!
//! Shows the folder's files in a window, where `r` retries those that failed. Given a picture's
//! path, it instead waits for them all, prints what became of each, and saves the view.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs, io};

use kelson_gfx::decode::DiskCache;
use kelson_gfx::glam::vec2;
use kelson_gfx::previews::{Entry, Figure, FileType, Icon, IconCache, NoThumbnail, Previews};
use kelson_gfx::rhi::Targets;
use kelson_gfx::runtime::{BoxError, Handle};
use kelson_gfx::sprites::{Sprite, SpriteRenderer};
use kelson_gfx::text::{Anchor, TextBatch, TextRenderer, TextStyle};
use kelson_gfx::textures::Loader;
use kelson_gfx::viewer::{Viewer, ViewerFrame};
use kelson_gfx::{Color, Gpu, Rect, Texture, TextureCache};

const VIEW: [u32; 2] = [640, 336];
const PITCH: u32 = 160;
const MARGIN: u32 = 16;
const SIDE: u32 = 128;
const BACKGROUND: Color = Color::hex(0x202428);
const NAME_STYLE: TextStyle = TextStyle::new(13.0).anchor(Anchor::TOP);

/// One place in the grid.
struct Cell {
    path: PathBuf,
    name: String,
    is_folder: bool,
    icon: Icon,
    thumbnail: Option<Handle<Texture>>,
}

impl Cell {
    fn new(previews: &Previews, path: PathBuf) -> Self {
        let is_folder = path.is_dir();
        let entry = Entry::new(&path, is_folder);
        Self {
            name: path.file_name().unwrap_or_default().display().to_string(),
            icon: previews.icon(entry),
            thumbnail: previews.thumbnail(entry, SIDE),
            is_folder,
            path,
        }
    }

    fn entry(&self) -> Entry<'_> {
        Entry::new(&self.path, self.is_folder)
    }

    /// Waits for the thumbnail, and says what became of it.
    fn outcome(&self, previews: &Previews) -> String {
        // A file of an unknown type is only tried as a picture, so its error is no failure.
        let known = previews.handles(self.entry());
        match self.thumbnail.as_ref().map(Handle::wait) {
            Some(Ok(texture)) => format!("{:?}", texture.size()),
            Some(Err(error)) if known && error.downcast_ref::<NoThumbnail>().is_none() => {
                format!("failed: {error}")
            }
            _ => "icon".to_owned(),
        }
    }

    /// Asks for the thumbnail again if it has failed.
    fn retry(&mut self, previews: &Previews) {
        if self.thumbnail.as_ref().and_then(Handle::error).is_some() {
            previews.textures().invalidate(&self.path);
            self.thumbnail = previews.thumbnail(self.entry(), SIDE);
        }
    }
}

/// Draws the grid.
struct Painter {
    icons: IconCache,
    sprites: SpriteRenderer,
    text: TextRenderer,
}

impl Painter {
    /// Waits for the icons and pipelines without which `draw` would leave something out.
    fn wait(&self, frame: &ViewerFrame<'_>, cells: &[Cell]) -> Result<(), BoxError> {
        let targets = Targets::new(&[frame.color.format()]).depth(frame.depth.format());
        self.sprites.warm_up(targets).wait()?;
        self.text.warm_up(targets).wait()?;
        for cell in cells {
            self.icons.wait(&cell.icon)?;
        }
        Ok(())
    }

    fn draw(&self, frame: &mut ViewerFrame<'_>, cells: &[Cell]) -> Result<(), BoxError> {
        let [width, height] = frame.color.size();
        let columns = (width / PITCH).max(1);
        let visible = columns * height.div_ceil(PITCH);
        frame.render(BACKGROUND, |pass, _| {
            let mut batch = TextBatch::new();
            for (index, cell) in (0..visible).zip(cells) {
                let corner =
                    [index % columns, index / columns].map(|n| (n * PITCH + MARGIN) as f32);
                let square = Rect::new(corner, [SIDE as f32; 2]);
                if let Some(texture) = cell.thumbnail.as_ref().and_then(Handle::try_get) {
                    let image = texture.image();
                    let sprite = Sprite::new(&image, square.fit(image.size()));
                    self.sprites.draw(pass, sprite)?;
                } else if let Some(image) = self.icons.get(&cell.icon) {
                    self.sprites.draw(pass, Sprite::new(&image, square))?;
                    if let Some(label) = cell.icon.label_at(square.min, square.size.x) {
                        label.add_to(&mut batch);
                    }
                }
                let below = vec2(square.center().x, square.max().y + 2.0);
                batch.add(below, &cell.name, NAME_STYLE);
            }
            self.text.draw(pass, &batch)
        })?;
        Ok(())
    }
}

/// The type `.swatch`: a text such as `#ff8000`, whose thumbnail is one pixel of that colour.
fn swatch_type() -> FileType {
    let loader = Loader::new(|load| {
        let bytes = load.source().size()?;
        Ok(load.with_memory(bytes, |load| {
            let rgba = parse_swatch(&load.source().read()?).ok_or("expected #rrggbb")?;
            Ok(load.upload([1, 1], rgba.to_vec()))
        }))
    });
    FileType::new(["swatch"], 30, Figure::Blank).thumbnails(loader)
}

fn parse_swatch(bytes: &[u8]) -> Option<[u8; 4]> {
    let digits = str::from_utf8(bytes).ok()?.trim().strip_prefix('#')?;
    if digits.len() != 6 || !digits.bytes().all(|digit| digit.is_ascii_hexdigit()) {
        return None;
    }
    let [_, r, g, b] = u32::from_str_radix(digits, 16).ok()?.to_be_bytes();
    Some([r, g, b, 255])
}

/// The folder's entries by name, without those that start with a dot.
fn list(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if !entry.file_name().as_encoded_bytes().starts_with(b".") {
            paths.push(entry.path());
        }
    }
    paths.sort();
    Ok(paths)
}

fn run(folder: &Path, picture: Option<&Path>) -> Result<(), BoxError> {
    let paths = list(folder).map_err(|error| format!("{}: {error}", folder.display()))?;
    let gpu = Gpu::builder().build()?;
    let disk = DiskCache::new(folder.join(".thumbnails"));
    let textures = TextureCache::builder(&gpu).disk_cache(disk).build()?;
    let previews = Previews::new(&textures);
    previews.register(swatch_type());

    let mut cells: Vec<_> = paths.into_iter().map(|path| Cell::new(&previews, path)).collect();
    let painter = Painter {
        icons: IconCache::new(&gpu),
        sprites: SpriteRenderer::new(&gpu)?,
        text: TextRenderer::new(&gpu)?,
    };
    let viewer = Viewer::new(gpu.device(), "Asset viewer").size(VIEW);

    if let Some(picture) = picture {
        for cell in &cells {
            println!("{}: {}", cell.name, cell.outcome(&previews));
        }
        println!("from disk: {}", textures.stats().disk_hits);
        viewer.save(picture, |frame| {
            painter.wait(frame, &cells)?;
            painter.draw(frame, &cells)
        })?;
    } else {
        viewer.show(|frame| {
            if frame.typed.contains('r') {
                cells.iter_mut().for_each(|cell| cell.retry(&previews));
            }
            painter.draw(frame, &cells)
        })?;
    }
    Ok(())
}

fn main() -> ExitCode {
    let args: Vec<PathBuf> = env::args_os().skip(1).map(PathBuf::from).collect();
    let result = match args.as_slice() {
        [folder] => run(folder, None),
        [folder, picture] => run(folder, Some(picture)),
        _ => {
            eprintln!("usage: asset-viewer FOLDER [PICTURE.png]");
            return ExitCode::from(2);
        }
    };
    if let Err(error) = result {
        eprintln!("asset-viewer: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}
