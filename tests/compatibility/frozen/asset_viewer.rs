//! An asset viewer on the texture cache, written against Kelson 0.1. Do not edit it.
//!
//! `asset-viewer FOLDER [PICTURE.png]` shows a folder in a window, or saves that view once it has
//! loaded. In the window, `r` tries the failed files again.

use std::path::{Path, PathBuf};
use std::{env, fs};

use kelson_gfx::decode::DiskCache;
use kelson_gfx::previews::{Entry, Figure, FileType, Icon, IconCache, Previews};
use kelson_gfx::runtime::{BoxError, Handle, Priority};
use kelson_gfx::sprites::{Sprite, SpriteRenderer};
use kelson_gfx::text::{Anchor, TextBatch, TextRenderer, TextStyle};
use kelson_gfx::textures::Loader;
use kelson_gfx::viewer::{Viewer, ViewerFrame};
use kelson_gfx::{Color, Gpu, Rect, Texture, TextureCache};

const SIDE: u32 = 128;
const PITCH: u32 = 160;

struct Cell {
    path: PathBuf,
    is_folder: bool,
    icon: Icon,
    thumbnail: Option<Handle<Texture>>,
}

struct Browser {
    previews: Previews,
    icons: IconCache,
    sprites: SpriteRenderer,
    text: TextRenderer,
    cells: Vec<Cell>,
}

/// A file that holds one colour, such as `#ff8000`.
fn swatches() -> Loader {
    Loader::new(|load| {
        let bytes = load.source().read()?;
        let digits = str::from_utf8(&bytes)?.trim().trim_start_matches('#');
        let [_, red, green, blue] = u32::from_str_radix(digits, 16)?.to_be_bytes();
        Ok(load.upload([1, 1], vec![red, green, blue, 255]))
    })
}

impl Browser {
    fn new(gpu: &Gpu, folder: &Path) -> Result<Self, BoxError> {
        let textures = TextureCache::builder(gpu)
            .budget(64 << 20)
            .disk_cache(DiskCache::new(folder.join(".thumbnails")))
            .watch(true)
            .build()?;
        let previews = Previews::new(&textures);
        previews.register(FileType::new(["swatch"], 300, Figure::Lines).thumbnails(swatches()));

        let mut cells = Vec::new();
        for file in fs::read_dir(folder)? {
            let path = file?.path();
            if path.file_name().is_some_and(|name| !name.as_encoded_bytes().starts_with(b".")) {
                let is_folder = path.is_dir();
                let icon = previews.icon(Entry::new(&path, is_folder));
                cells.push(Cell { path, is_folder, icon, thumbnail: None });
            }
        }
        cells.sort_by(|a, b| a.path.cmp(&b.path));
        let (sprites, text) = (SpriteRenderer::new(gpu)?, TextRenderer::new(gpu)?);
        let mut browser = Self { previews, icons: IconCache::new(gpu), sprites, text, cells };
        browser.request();
        Ok(browser)
    }

    fn request(&mut self) {
        for (index, cell) in self.cells.iter_mut().enumerate() {
            let priority = if index < 32 { Priority::High } else { Priority::Low };
            let thumbnail = self.previews.thumbnail(Entry::new(&cell.path, cell.is_folder), SIDE);
            cell.thumbnail = thumbnail.map(|handle| handle.with_priority(priority));
        }
    }

    /// Blocks until all is loaded, and says how each file fared.
    fn report(&self) -> Result<(), BoxError> {
        for cell in &self.cells {
            self.icons.wait(&cell.icon)?;
            let name = cell.path.file_name().unwrap_or_default().display();
            match cell.thumbnail.as_ref().map(Handle::wait) {
                Some(Ok(texture)) => println!("{name}: {:?}", texture.size()),
                Some(Err(error)) => println!("{name}: failed: {error}"),
                None => println!("{name}: icon"),
            }
        }
        println!("from disk: {}", self.previews.textures().stats().disk_hits);
        Ok(())
    }

    fn draw(&mut self, frame: &mut ViewerFrame<'_>, complete: bool) -> Result<(), BoxError> {
        if frame.typed.contains('r') {
            self.previews.textures().invalidate_failures();
            self.request();
        }
        frame.render(Color::hex(0x202020), |pass, _| {
            if complete {
                _ = self.sprites.warm_up(pass.targets()).wait();
                _ = self.text.warm_up(pass.targets()).wait();
            }
            let (columns, mut labels) = ((pass.size()[0] / PITCH).max(1), TextBatch::new());
            for (index, cell) in (0..).zip(&self.cells) {
                let corner = [index % columns, index / columns].map(|n| (n * PITCH + 16) as f32);
                let rect = Rect::new(corner, [SIDE as f32; 2]);
                if let Some(texture) = cell.thumbnail.as_ref().and_then(Handle::try_get) {
                    let image = texture.image();
                    let sprite = Sprite::new(&image, rect.fit(image.size())).checkerboard();
                    self.sprites.draw(pass, sprite)?;
                } else if let Some(image) = self.icons.get(&cell.icon) {
                    self.sprites.draw(pass, Sprite::new(&image, rect))?;
                    if let Some(label) = cell.icon.label_at(rect.min, rect.size.x) {
                        label.add_to(&mut labels);
                    }
                }
                let name = cell.path.file_name().unwrap_or_default().to_string_lossy();
                let style = TextStyle::new(13.0).color(Color::WHITE).anchor(Anchor::TOP);
                labels.add([rect.center().x, rect.max().y + 2.0], &name, style);
            }
            self.text.draw(pass, &labels)
        })?;
        Ok(())
    }
}

fn main() -> Result<(), BoxError> {
    let mut arguments = env::args_os().skip(1).map(PathBuf::from);
    let folder = arguments.next().ok_or("usage: asset-viewer FOLDER [PICTURE.png]")?;
    let gpu = Gpu::builder().build()?;
    let mut browser = Browser::new(&gpu, &folder)?;
    let viewer = Viewer::new(gpu.device(), "Assets").size([4 * PITCH, 2 * PITCH + 16]);
    match arguments.next() {
        Some(picture) => {
            browser.report()?;
            viewer.save(picture, |frame| browser.draw(frame, true))?;
        }
        None => viewer.show(|frame| browser.draw(frame, false))?,
    }
    Ok(())
}
