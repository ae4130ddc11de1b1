//! AVIF: the primary item of the container, with its alpha, cropped and turned as the file says.

mod planes;

use gamut_isobmff::{
    BoxReader, CleanAperture, ColourInformation, ImageGrid, IsoBmffImage, Item, NclxColr,
    PropertyKind,
};

use super::{Codec, Header};
use crate::color::{Cicp, ColorTags};
use crate::input::Input;
use crate::orient::Orientation;
use crate::pixel::{self, Layout, Raster, Sample, Sink, area};
use crate::{Cause, Limits, Result};
use planes::Tiles;

/// What the parser may spend on copying properties to the items that share them.
const MOST_PROPERTIES: usize = 64 << 20;

fn parse(input: &mut Input) -> Result<IsoBmffImage> {
    let file = input.range(0, input.len())?;
    let properties = child(&file, b"meta").and_then(|meta| child(meta.get(4..)?, b"iprp"));
    let largest =
        properties.and_then(|it| children(child(it, b"ipco")?).map(|it| it.1.len()).max());
    let uses = properties.into_iter().flat_map(children).filter(|it| it.0 == *b"ipma");
    let uses: usize = uses.map(|it| it.1.len()).sum();
    if largest.unwrap_or(0).saturating_mul(uses) > MOST_PROPERTIES {
        return Err(Cause::unsupported("AVIF with over 64 MiB of properties"));
    }
    gamut_isobmff::read(&file).map_err(|error| {
        match (child(&file, b"meta"), child(&file, b"mdat")) {
            (_, None) => Cause::Truncated,
            (None, _) if child(&file, b"moov").is_some() => {
                Cause::unsupported("an AVIF film with no still picture")
            }
            _ => Cause::damaged(error),
        }
    })
}

/// The types and bodies of the boxes, as far as they are whole.
fn children(boxes: &[u8]) -> impl Iterator<Item = ([u8; 4], &[u8])> {
    let mut reader = BoxReader::new(boxes);
    std::iter::from_fn(move || reader.next_box().ok()?.map(|it| (it.ty, it.body)))
}

fn child<'a>(boxes: &'a [u8], name: &[u8; 4]) -> Option<&'a [u8]> {
    children(boxes).find(|it| it.0 == *name).map(|it| it.1)
}

fn properties(item: &Item) -> impl Iterator<Item = &PropertyKind> {
    item.properties.iter().map(|property| &property.kind)
}

fn references<'a>(item: &'a Item, kind: &'a [u8; 4]) -> impl Iterator<Item = u32> {
    let references = item.references.iter().filter(move |it| it.reference_type == *kind);
    references.flat_map(|it| it.to_item_ids.iter().copied())
}

fn invalid(what: &str) -> Cause {
    Cause::damaged(format!("the AVIF's {what} is not valid"))
}

/// A picture as a grid of coded ones. Most have one tile.
#[derive(Clone)]
struct Grid<'a> {
    size: [u32; 2],
    tile: [u32; 2],
    columns: usize,
    tiles: Vec<&'a Item>,
}

impl<'a> Grid<'a> {
    fn of(file: &'a IsoBmffImage, item: &'a Item) -> Result<Self> {
        let extent = |item: &Item| {
            let size = properties(item).find_map(|property| match *property {
                PropertyKind::ImageSpatialExtents { width, height } => Some([width, height]),
                _ => None,
            });
            size.filter(|size| !size.contains(&0)).ok_or_else(|| invalid("size"))
        };
        match &item.item_type {
            b"av01" => {
                let size = extent(item)?;
                Ok(Self { size, tile: size, columns: 1, tiles: vec![item] })
            }
            b"grid" => {
                let grid = ImageGrid::parse(&item.payload).map_err(Cause::damaged)?;
                let counts = [grid.columns, grid.rows].map(u64::from);
                let by_id: std::collections::HashMap<_, _> =
                    file.items.iter().map(|item| (item.id, item)).collect();
                let tiles = references(item, b"dimg").map(|id| by_id.get(&id).copied());
                let tiles: Option<Vec<_>> = tiles.collect();
                let tiles = tiles.filter(|it| it.len() as u64 == counts[0] * counts[1]);
                let tiles = tiles.ok_or_else(|| invalid("grid"))?;
                let tile = extent(tiles[0])?;
                let size = [grid.output_width, grid.output_height];
                if (0..2).any(|axis| u64::from(size[axis].div_ceil(tile[axis])) != counts[axis]) {
                    return Err(invalid("grid"));
                }
                Ok(Self { size, tile, columns: grid.columns.into(), tiles })
            }
            other => Err(Cause::unsupported(format!("AVIF of type `{}`", other.escape_ascii()))),
        }
    }

    fn is_deep(&self) -> bool {
        properties(self.tiles[0]).any(|property| match property {
            PropertyKind::CodecConfiguration { data, .. } => {
                data.get(2).is_some_and(|b| b & 0x40 != 0)
            }
            _ => false,
        })
    }

    /// A row of tiles, and what the decoder holds beside it: filtered copies, and its tables.
    fn working_memory(&self) -> u64 {
        let frame = area(self.tile.map(|side| side.next_multiple_of(128) + 64));
        let frame = frame * if self.is_deep() { 6 } else { 3 };
        (self.columns as u64 + 2) * frame + 64 * u64::from(self.size[0]) + (8 << 20)
    }
}

struct Picture<'a> {
    primary: &'a Item,
    color: Grid<'a>,
    alpha: Option<Grid<'a>>,
    /// The top left of what is shown.
    origin: [u32; 2],
    raster: Raster,
}

impl<'a> Picture<'a> {
    fn of(file: &'a IsoBmffImage) -> Result<Self> {
        let primary = file.items.iter().find(|item| item.id == file.primary_item_id);
        let primary = primary.ok_or_else(|| invalid("primary item"))?;
        let color = Grid::of(file, primary)?;
        let is_alpha = |property: &PropertyKind| matches!(property, PropertyKind::AuxiliaryType { aux_type, .. } if aux_type.ends_with(":alpha"));
        let alphas = file.items.iter().filter(|item| properties(item).any(is_alpha));
        let alphas: std::collections::HashMap<_, _> =
            alphas.flat_map(|item| references(item, b"auxl").map(move |id| (id, item))).collect();
        let alpha = match alphas.get(&primary.id) {
            Some(item) => Some(Grid::of(file, item)?),
            // Each tile may have its own.
            None => {
                let tiles = color.tiles.iter().map(|tile| alphas.get(&tile.id).copied());
                tiles.collect::<Option<_>>().map(|tiles| Grid { tiles, ..color.clone() })
            }
        };
        if alpha.as_ref().is_some_and(|alpha| alpha.size != color.size) {
            return Err(Cause::unsupported("AVIF whose alpha has another size than its colour"));
        }
        let aperture = properties(primary).find_map(|property| match property {
            PropertyKind::CleanAperture(aperture) => crop(aperture, color.size),
            _ => None,
        });
        let [origin, size] = aperture.unwrap_or([[0; 2], color.size]);
        let sample = if color.is_deep() { Sample::U16 } else { Sample::U8 };
        let layout = Layout::new(sample, if alpha.is_some() { 4 } else { 3 });
        Ok(Self { primary, color, alpha, origin, raster: Raster::whole(size, layout) })
    }

    /// A grid may leave these to its tiles.
    fn colors(&self) -> impl Iterator<Item = &ColourInformation> {
        let all = properties(self.primary).chain(properties(self.color.tiles[0]));
        all.filter_map(|it| if let PropertyKind::Colour(color) = it { Some(color) } else { None })
    }

    fn code_points(&self) -> Option<NclxColr> {
        self.colors()
            .find_map(|it| if let ColourInformation::Nclx(it) = it { Some(*it) } else { None })
    }

    fn color_tags(&self) -> ColorTags {
        let icc = self.colors().find_map(|color| match color {
            ColourInformation::RestrictedIcc(icc) | ColourInformation::UnrestrictedIcc(icc) => {
                Some(icc.clone())
            }
            _ => None,
        });
        // Unlike in PNG, a profile comes first. The range is dealt with before there is RGB.
        let cicp = self.code_points().filter(|_| icc.is_none()).map(|it| Cicp {
            primaries: it.colour_primaries as u8,
            transfer: it.transfer_characteristics as u8,
            full_range: true,
        });
        ColorTags { cicp, ..ColorTags::icc(icc) }
    }

    /// The format has the turn come before the mirroring.
    fn orientation(&self) -> Orientation {
        let turns = properties(self.primary).find_map(|property| match *property {
            PropertyKind::Rotation(turns) => Some(usize::from(turns & 3)),
            _ => None,
        });
        let mut orientation = Orientation::from_tag([1, 8, 3, 6][turns.unwrap_or(0)]);
        for property in properties(self.primary) {
            match *property {
                PropertyKind::Mirror(axis) if (axis == 0) == orientation.transpose => {
                    orientation.mirror_x ^= true;
                }
                PropertyKind::Mirror(_) => orientation.mirror_y ^= true,
                _ => {}
            }
        }
        orientation
    }
}

/// The origin and size of an aperture, which is given from the centre. One that does not lie inside
/// the picture is passed over.
fn crop(aperture: &CleanAperture, [width, height]: [u32; 2]) -> Option<[[u32; 2]; 2]> {
    let axis = |whole: u32, len: [u32; 2], offset: [u32; 2]| {
        let len = len[0].checked_div(len[1]).filter(|len| (1..=whole).contains(len))?;
        let room = f64::from(whole - len);
        let start = room / 2.0 + f64::from(offset[0].cast_signed()) / f64::from(offset[1]);
        (0.0..=room).contains(&start).then_some([start as u32, len])
    };
    let it = aperture;
    let [left, width] = axis(width, [it.width_n, it.width_d], [it.horiz_off_n, it.horiz_off_d])?;
    let [top, height] = axis(height, [it.height_n, it.height_d], [it.vert_off_n, it.vert_off_d])?;
    Some([[left, top], [width, height]])
}

pub(super) fn header(input: &mut Input, limits: &Limits) -> Result<Header> {
    limits.check_bytes(input.len())?;
    let file = parse(input)?;
    let picture = Picture::of(&file)?;
    let mut working = 3 * input.len();
    for grid in [&picture.color].into_iter().chain(&picture.alpha) {
        limits.check_extent([grid.size[0], grid.size[1], 1], 1)?;
        limits.check_extent([grid.tile[0], grid.tile[1], 1], grid.tiles.len() as u32)?;
        working += grid.working_memory();
    }
    let Raster { size, layout, .. } = picture.raster;
    Ok(Header {
        orientation: picture.orientation(),
        color: picture.color_tags(),
        ..Header::new(size, layout, Codec::Avif { working })
    })
}

pub(super) fn decode(input: &mut Input, sink: &mut dyn Sink) -> Result<()> {
    let file = parse(input)?;
    let picture = Picture::of(&file)?;
    let Raster { size: [width, height], layout, .. } = picture.raster;
    let [left, top] = picture.origin;
    let premultiplied = references(picture.primary, b"prem").next().is_some();
    let mut color = Tiles::new(&picture.color, picture.code_points());
    let mut alpha = picture.alpha.as_ref().map(|grid| Tiles::new(grid, None));
    let mut values = vec![[1.0; 4]; picture.color.size[0] as usize];
    let mut rgba = vec![0; width as usize * Layout::rgba(layout.sample).bytes()];
    // Rows have alpha either way, which spares a second way to pack them.
    let raster = Raster::whole([width, height], Layout::rgba(layout.sample));
    sink.begin(raster)?;
    for y in top..top + height {
        color.rgb(y, &mut values)?;
        if let Some(alpha) = &mut alpha {
            alpha.alpha(y, &mut values)?;
        }
        pixel::pack(&values[left as usize..], layout.sample, crate::ColorSpace::Linear, &mut rgba);
        if premultiplied && sink.wants_straight_alpha() {
            pixel::unpremultiply(&mut rgba, raster.layout);
        }
        sink.row(&rgba);
    }
    Ok(())
}
