//! SVG, drawn at the wanted size.
//!
//! A drawing is a small program, so its length says little of what it takes. It is measured twice
//! before resvg is let loose on it: [`expansion`] bounds the tree that its references unfold into,
//! and [`layers`] the pixels that drawing this tree holds and touches. Nothing that it names is
//! read, but for pictures that it embeds.

mod expansion;
mod layers;

use std::io::Read;
use std::sync::{Arc, LazyLock};

use resvg::tiny_skia::{PixmapMut, Transform};
use resvg::usvg::{self, ImageHrefResolver, ImageKind, Tree, fontdb, roxmltree};

use super::{Codec, Header};
use crate::input::Input;
use crate::limits::zeroed;
use crate::pixel::{self, Layout, Raster, Sample, Sink, area};
use crate::{Cause, Kind, Limits, Result};

const LONGEST_TEXT: u64 = 32 << 20;
/// A drawing in small units may claim any size, and loses nothing by being taken for a smaller one.
const LONGEST_SIDE: f32 = 4096.0;
const LAYOUT: Layout = Layout::rgba(Sample::U8);

#[derive(Clone)]
pub(crate) struct Drawing {
    /// The text, and the trees made from it.
    tree_memory: u64,
    /// The largest embedded picture, while it is drawn.
    picture_memory: u64,
    has_filters: bool,
}

fn too_large(what: &str) -> Cause {
    Cause::unsupported(format!("SVG {what}"))
}

fn text(input: &mut Input) -> Result<String> {
    let is_gzip = input.range(0, 1)?[0] == 0x1f;
    std::io::Seek::rewind(input)?;
    let reader: Box<dyn Read> =
        if is_gzip { Box::new(flate2::bufread::GzDecoder::new(input)) } else { Box::new(input) };
    let mut bytes = Vec::new();
    reader.take(LONGEST_TEXT + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > LONGEST_TEXT {
        return Err(too_large("of over 32 MiB"));
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn parse(text: &str) -> Result<roxmltree::Document<'_>> {
    expansion::check_text(text)?;
    let options = roxmltree::ParsingOptions { allow_dtd: true, ..Default::default() };
    roxmltree::Document::parse_with_options(text, options).map_err(|error| {
        // The last tag of a whole file closes the root.
        let last = text.rsplit("</").next().unwrap_or(text);
        if last.contains("svg>") { Cause::damaged(error) } else { Cause::Truncated }
    })
}

/// The system's fonts, listed when a drawing first has text.
static FONTS: LazyLock<Arc<fontdb::Database>> = LazyLock::new(|| {
    use fontdb::Family;
    let mut fonts = fontdb::Database::new();
    fonts.load_system_fonts();
    // The generic families start as fonts that the system may lack, and text would then vanish.
    let installed = |generic: Family, likely: [&str; 3]| {
        let names = || fonts.faces().filter_map(|face| Some(face.families.first()?.0.as_str()));
        let wanted = [fonts.family_name(&generic)].into_iter().chain(likely);
        let found = wanted.into_iter().find(|&wanted| names().any(|name| name == wanted));
        found.or_else(|| names().next()).unwrap_or_default().to_owned()
    };
    let serif = installed(Family::Serif, ["Liberation Serif", "DejaVu Serif", "Noto Serif"]);
    let sans = installed(Family::SansSerif, ["Liberation Sans", "DejaVu Sans", "Noto Sans"]);
    let mono =
        installed(Family::Monospace, ["Liberation Mono", "DejaVu Sans Mono", "Noto Sans Mono"]);
    fonts.set_serif_family(serif);
    fonts.set_sans_serif_family(sans);
    fonts.set_monospace_family(mono);
    Arc::new(fonts)
});

/// The size of an embedded picture that resvg can draw. It is held to the `limits` too.
fn embedded_size(bytes: &[u8], limits: &Limits) -> Result<Option<[u32; 2]>> {
    match Kind::from_signature(bytes) {
        Some(kind @ (Kind::Png | Kind::Jpeg | Kind::Gif | Kind::WebP)) => {
            Ok(Some(Header::read(kind, &mut Input::memory(bytes), limits)?.size))
        }
        _ => Ok(None),
    }
}

fn tree(document: &roxmltree::Document) -> Result<Tree> {
    let resolve_data = |_: &str, bytes: Arc<Vec<u8>>, _: &usvg::Options| {
        Some(match Kind::from_signature(&bytes)? {
            Kind::Png => ImageKind::PNG(bytes),
            Kind::Jpeg => ImageKind::JPEG(bytes),
            Kind::Gif => ImageKind::GIF(bytes),
            Kind::WebP => ImageKind::WEBP(bytes),
            _ => return None,
        })
    };
    let mut options = usvg::Options {
        image_href_resolver: ImageHrefResolver {
            resolve_data: Box::new(resolve_data),
            resolve_string: Box::new(|_, _| None),
        },
        ..Default::default()
    };
    if document.descendants().any(|node| node.has_tag_name("text")) {
        options.fontdb = FONTS.clone();
    }
    Tree::from_xmltree(document, &options).map_err(Cause::damaged)
}

/// The size that the root asks for. One that asks for none is drawn inside a square.
fn size(root: roxmltree::Node) -> Result<[u32; 2]> {
    let mut bare = String::from("<svg xmlns='http://www.w3.org/2000/svg'");
    for name in ["width", "height", "viewBox"] {
        if let Some(value) = root.attribute(name).filter(|it| !it.contains(['\'', '<', '&'])) {
            bare += &format!(" {name}='{value}'");
        }
    }
    let size = tree(&parse(&(bare + "/>"))?)?.size();
    let scale = (LONGEST_SIDE / size.width().max(size.height())).min(1.0);
    Ok([size.width(), size.height()].map(|side| ((side * scale).round() as u32).max(1)))
}

pub(super) fn header(input: &mut Input, limits: &Limits) -> Result<Header> {
    let text = text(input)?;
    let document = parse(&text)?;
    let tree_memory = expansion::tree_memory(&document)? + 4 * text.len() as u64;
    let mut picture_memory = 0;
    for node in document.descendants() {
        let links = node.attributes().filter(|it| it.name() == "href");
        let urls = links.filter_map(|it| data_url::DataUrl::process(it.value()).ok());
        for (bytes, _) in urls.filter_map(|url| url.decode_to_vec().ok()) {
            let size = embedded_size(&bytes, limits)?.unwrap_or([0; 2]);
            picture_memory = picture_memory.max(layers::PICTURE_BYTES_PER_PIXEL * area(size));
        }
    }
    let has_filters = memchr::memmem::find(text.as_bytes(), b"filter").is_some();
    let drawing = Drawing { tree_memory, picture_memory, has_filters };
    Ok(Header::new(size(document.root_element())?, LAYOUT, Codec::Svg(drawing)))
}

impl Drawing {
    /// What layers may take beside the picture itself. A drawing that needs more is refused.
    fn allowance(&self, size: [u32; 2]) -> u64 {
        let layers = if self.has_filters { 32 } else { 8 };
        layers * 4 * area(size) + self.picture_memory + (32 << 20)
    }

    pub(super) fn working_memory(&self, wanted: [u32; 2]) -> u64 {
        self.tree_memory + self.allowance(wanted) + 4 * area(wanted)
    }

    pub(super) fn decode(
        &self,
        input: &mut Input,
        size: [u32; 2],
        sink: &mut dyn Sink,
    ) -> Result<()> {
        let text = text(input)?;
        let document = parse(&text)?;
        // The file may have been written to since its header was read.
        expansion::tree_memory(&document)?;
        let tree = tree(&document)?;
        let mut scale =
            [size[0] as f32 / tree.size().width(), size[1] as f32 / tree.size().height()];
        let root = document.root_element();
        let has_size = root.has_attribute("width") && root.has_attribute("height");
        if !has_size && !root.has_attribute("viewBox") {
            scale = [scale[0].min(scale[1]); 2];
        }
        let transform = Transform::from_scale(scale[0], scale[1]);
        layers::check(&tree, transform, size, self.allowance(size))?;
        let mut pixels: Vec<u8> = zeroed(4 * area(size))?;
        let pixmap = PixmapMut::from_bytes(&mut pixels, size[0], size[1]);
        resvg::render(&tree, transform, &mut pixmap.ok_or(Cause::OutOfMemory)?);
        pixel::unpremultiply(&mut pixels, LAYOUT);
        pixel::bleed(&mut pixels, size[0] as usize, Sample::U8);
        sink.picture(Raster::whole(size, LAYOUT), &pixels)
    }
}
