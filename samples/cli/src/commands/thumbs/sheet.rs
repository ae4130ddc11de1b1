//! `--sheet`: a contact sheet, drawn on the graphics queue by sampling the thumbnails.
//!
//! It is drawn and compressed one row of cells at a time, so that a thumbnail can go as soon as
//! its row is done.

use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use kelson_gfx::debug::{DebugRenderer, DebugView, Drawer};
use kelson_gfx::glam::{UVec2, Vec2};
use kelson_gfx::previews::{Figure, IconCache, Previews};
use kelson_gfx::rhi::{Access, Attachment, Device, Image, ImageDesc, PassDesc, Queue, Targets, vk};
use kelson_gfx::runtime::Handle;
use kelson_gfx::sprites::{Sprite, SpriteRenderer};
use kelson_gfx::text::{Anchor, TextBatch, TextRenderer, TextStyle};
use kelson_gfx::{Color, Rect};

use super::layout::{Cell, FOOTER, HEADER, Layout, MARGIN};
use super::report::Tally;
use super::{Done, Made, product};
use crate::output::counted;

const FORMAT: vk::Format = vk::Format::R8G8B8A8_SRGB;
const PAGE: Color = Color::hex(0x12141a);
const CARD: Color = Color::hex(0x1c1f27);
const FRAME: Color = Color::hex(0x363c4a);
const BRIGHT: Color = Color::hex(0xdfe3ec);
const DIM: Color = Color::hex(0x858ea3);
const FAILED: Color = Color::hex(0xe8686c);

/// The PNG file of a sheet with a cell for each of the `count` results.
pub(super) fn draw(
    previews: &Previews,
    paths: &[PathBuf],
    size: u32,
    count: usize,
    results: &mut impl Iterator<Item = Done>,
) -> Result<Vec<u8>> {
    let layout = Layout::new(count, size);
    let [width, height] = layout.size();
    let mut file = Vec::new();
    let mut writer = product::sheet(&mut file, [width, height])?;
    let mut rows = writer.stream_writer_with_size(1 << 16)?;
    let mut band = Band::new(previews, width)?;
    let mut tally = Tally::default();

    let title = paths.iter().map(|path| path.file_name().unwrap_or(path.as_os_str()));
    let title = title.take(64).map(|name| name.to_string_lossy()).collect::<Vec<_>>().join(", ");
    band.banner(HEADER, (&title, 18.0, BRIGHT), &counted(count, "file"));
    rows.write_all(&band.render(HEADER)?)?;

    let columns = layout.columns as usize;
    for first in (0..count.max(1)).step_by(columns) {
        for column in 0..columns.min(count - first) as u32 {
            let done = results.next().context("the run was stopped")?;
            tally.add(&done.result);
            band.cell(&layout.cell(column), &done)?;
        }
        rows.write_all(&band.render(layout.row_height())?)?;
    }

    band.banner(FOOTER - 12, (&tally.describe(), 12.0, DIM), "Kelson");
    rows.write_all(&band.render(FOOTER)?)?;
    rows.finish()?;
    writer.finish()?;
    Ok(file)
}

/// A strip across the sheet: what is to be drawn in it, and the means to draw.
struct Band {
    device: Device,
    width: u32,
    failed: Image,
    /// Over the frames and under the text.
    pictures: Vec<(Image, Rect)>,
    /// Like pictures, but with no checkerboard: icons and models.
    cutouts: Vec<(Image, Rect)>,
    previews: Previews,
    icons: IconCache,
    sprites: SpriteRenderer,
    debug: Drawer,
    lines: DebugRenderer,
    words: TextBatch,
    text: TextRenderer,
}

impl Band {
    fn new(previews: &Previews, width: u32) -> Result<Self> {
        let textures = previews.textures();
        let device = textures.gpu().device();
        let debug = Drawer::new();
        let sprites = SpriteRenderer::new(textures.gpu())?;
        let text = TextRenderer::new(textures.gpu())?;
        let targets = Targets::new(&[FORMAT]);
        textures
            .gpu()
            .scheduler()
            .join_all([sprites.warm_up(targets), text.warm_up(targets)])
            .wait()?;
        Ok(Self {
            device: device.clone(),
            width,
            failed: textures.image_or_placeholder(&Handle::failed("")),
            pictures: Vec::new(),
            cutouts: Vec::new(),
            previews: previews.clone(),
            icons: IconCache::new(textures.gpu()),
            sprites,
            lines: DebugRenderer::new(device, &debug),
            debug,
            words: TextBatch::new(),
            text,
        })
    }

    fn cell(&mut self, cell: &Cell, done: &Done) -> Result<()> {
        let path = &done.input.path;
        let icon = self.previews.icon(path);
        let (frame, detail) = match &done.result {
            Made::Thumbnail { texture, .. } if icon.figure == Figure::Box => {
                let size = UVec2::from(texture.size()).as_vec2().min(cell.picture.size);
                self.cutouts.push((texture.image(), cell.picture.centered(size)));
                (FRAME, ("model".into(), DIM))
            }
            Made::Thumbnail { texture, .. } => {
                self.picture(texture.image(), cell.picture);
                let [width, height] = texture.source_size();
                (FRAME, (format!("{width} × {height}"), DIM))
            }
            Made::Nothing => {
                self.cutouts.push((self.icons.wait(&icon)?, cell.picture));
                if let Some(label) = icon.label_at(cell.picture.min, cell.picture.size.x) {
                    label.add_to(&mut self.words);
                }
                (FRAME, (String::new(), DIM))
            }
            Made::Failure(message) => {
                self.picture(self.failed.clone(), cell.picture);
                let cause = message.split_once(&format!("{}: ", path.display())).map(|it| it.1);
                (FAILED, (gist(cause.unwrap_or(message)).to_owned(), FAILED))
            }
        };
        let screen = self.debug.screen();
        let [min, max] = [cell.frame.min + 0.5, cell.frame.max() - 0.5];
        screen.aabb(min, max).color(CARD).solid(1.0).width(0.0);
        screen.aabb(min, max).color(frame).width(1.0);

        let name = if cell.caption.size.x < 96.0 { path.file_stem() } else { path.file_name() };
        let name = name.unwrap_or(path.as_os_str()).to_string_lossy();
        let lines = [(&*name, 12.0, BRIGHT), (&detail.0, 11.0, detail.1)];
        let room = cell.caption;
        let mut top = cell.caption.min + Vec2::Y * 5.0;
        for (words, size, color) in lines.into_iter().take(room.size.y as usize / 18) {
            let style = TextStyle::new(size).color(color);
            self.write(Rect::new(top, [room.size.x, 16.0]), words, style);
            top.y += 16.0;
        }
        Ok(())
    }

    /// Shrunk if need be. A tiny one is enlarged by a whole factor, to at most half the room.
    fn picture(&mut self, image: Image, room: Rect) {
        let size = UVec2::from(image.size()).as_vec2();
        let fits = size.cmple(room.size).all();
        let factor = (room.size / size / 2.0).min_element().floor().max(1.0);
        let rect = if fits { room.centered(size * factor) } else { room.fit(image.size()) };
        self.pictures.push((image, rect));
    }

    fn write(&mut self, room: Rect, words: &str, style: TextStyle) {
        let words = shorten(words, room.size.x, style);
        self.words.add(room.center(), &words, style.anchor(Anchor::CENTER));
    }

    fn banner(&mut self, height: u32, (left, size, color): (&str, f32, Color), right: &str) {
        let [start, end] =
            [MARGIN, self.width - MARGIN].map(|x| UVec2::new(x, height / 2).as_vec2());
        let style = TextStyle::new(size).color(color);
        let aside = TextStyle::new(12.0).color(DIM);
        let room = end.x - start.x - aside.measure(right).x - 16.0;
        self.words.add(start, &shorten(left, room, style), style.anchor(Anchor::LEFT));
        self.words.add(end, right, aside.anchor(Anchor::RIGHT));
    }

    /// Draws what was added and forgets it. Returns rows of RGB.
    fn render(&mut self, height: u32) -> Result<Vec<u8>> {
        let usage = vk::ImageUsageFlags::COLOR_ATTACHMENT | vk::ImageUsageFlags::TRANSFER_SRC;
        let desc = ImageDesc::d2(FORMAT, [self.width, height]).usage(usage);
        let target = self.device.create_image("sheet", &desc)?;
        self.lines.prepare(Duration::ZERO)?;

        let mut encoder = self.device.encoder(Queue::Graphics)?;
        let page = Attachment::clear(&target, PAGE.to_linear());
        encoder.render(&PassDesc::new("sheet").color(page), |pass| {
            self.lines.draw(pass, DebugView::default())?;
            for (image, rect) in self.pictures.drain(..) {
                let sprite = Sprite::new(&image, rect).checkerboard();
                let enlarged = rect.size.x > image.size()[0] as f32;
                self.sprites.draw(pass, if enlarged { sprite.nearest() } else { sprite })?;
            }
            for (image, rect) in self.cutouts.drain(..) {
                self.sprites.draw(pass, Sprite::new(&image, rect))?;
            }
            self.text.draw(pass, &self.words)
        })?;
        self.words.clear();
        encoder.hand_over(&target, Queue::Download, Access::TRANSFER_READ)?;
        encoder.submit()?;

        let mut encoder = self.device.encoder(Queue::Download)?;
        let pixels = encoder.read_image(&target)?;
        encoder.submit()?;
        let rgb = pixels.wait::<[u8; 4]>()?.into_iter().map(|[r, g, b, _]| [r, g, b]);
        Ok(rgb.collect::<Vec<_>>().into_flattened())
    }
}

/// The words of a cause that matter in a caption.
fn gist(cause: &str) -> &str {
    let leads = ["the file is ", "the picture is ", "reading the file is ", "it is a ", "it is "];
    let cause = leads.iter().find_map(|lead| cause.strip_prefix(lead)).unwrap_or(cause);
    let ends = [":", ",", " (", " of ", " on "].into_iter().filter_map(|end| cause.find(end));
    &cause[..ends.min().unwrap_or(cause.len())]
}

/// One line that fits `width`, with its middle left out if need be: names differ at their ends.
fn shorten(words: &str, width: f32, style: TextStyle) -> String {
    let mut letters: Vec<_> = words.chars().map(|c| if c.is_control() { '?' } else { c }).collect();
    let most = (width / style.measure("m").x) as usize;
    if letters.len() > most {
        let head = most.saturating_sub(1) / 2;
        let tail = most.saturating_sub(head + 1);
        letters.splice(head..letters.len() - tail, ['…']);
    }
    letters.into_iter().collect()
}
