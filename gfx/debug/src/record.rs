//! What is stored for a shape. The GPU reads these very bytes.

use bytemuck::{Pod, Zeroable, pod_read_unaligned};
use glam::{Vec3, Vec4};
use kelson_gfx_core::Color;
use kelson_gfx_core::text::Glyph;

use super::mesh::{Mesh, around};

/// How a shape meets the depth buffer. No debug shape writes depth, and in a pass without a depth
/// buffer all are on top.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Depth {
    /// Always visible.
    #[default]
    OnTop,
    /// Hidden by what is in front.
    Tested,
    /// Faint where something is in front.
    Dimmed,
}

/// A line's width, dashes and channel in one word, which `debug/coverage.glsl` takes apart.
///
/// From the lowest bit: 10 bits of width in sixteenths of a pixel, 7 of dash, 7 of gap, 8 of channel.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(transparent)]
pub(super) struct Stroke(u32);

impl Stroke {
    const WIDTH: u32 = 0x3ff;
    const DASHES: u32 = 0x3fff << 10;
    const CHANNEL: u32 = 0xff << 24;

    #[inline(always)]
    fn with(self, field: u32, bits: u32) -> Self {
        Self(self.0 & !field | bits)
    }

    /// The cast turns NaN and negative widths into 0, which draws nothing.
    #[inline(always)]
    pub(super) fn with_width(self, pixels: f32) -> Self {
        self.with(Self::WIDTH, ((pixels * 16.0 + 0.5) as u32).min(Self::WIDTH))
    }

    #[inline(always)]
    pub(super) fn with_dashes(self, dash: f32, gap: f32) -> Self {
        let whole = |pixels: f32| ((pixels + 0.5) as u32).clamp(1, 0x7f);
        let dashed = dash > 0.0 && gap > 0.0;
        self.with(Self::DASHES, if dashed { whole(dash) << 10 | whole(gap) << 17 } else { 0 })
    }

    pub(super) fn with_channel(self, channel: u8) -> Self {
        self.with(Self::CHANNEL, u32::from(channel) << 24)
    }

    #[inline(always)]
    pub(super) fn width(self) -> f32 {
        (self.0 & Self::WIDTH) as f32 / 16.0
    }

    #[inline(always)]
    pub(super) fn channel(self) -> u8 {
        (self.0 >> 24) as u8
    }
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Line {
    pub(super) from: Vec3,
    pub(super) color: Color,
    pub(super) to: Vec3,
    pub(super) stroke: Stroke,
}

/// A piece of a polyline. It knows its neighbours, so that each joint is covered once.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(super) struct JoinedLine {
    pub(super) line: Line,
    /// The points before and after, with a fourth number of 0. An end without one has itself.
    pub(super) neighbours: [[f32; 4]; 2],
}

/// A placed [`Mesh`].
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Instance {
    pub(super) x_axis: Vec3,
    pub(super) radius: f32,
    pub(super) y_axis: Vec3,
    /// How far the mesh is stretched along Y; for an arc, its angle.
    pub(super) extent: f32,
    pub(super) z_axis: Vec3,
    pub(super) color: Color,
    pub(super) origin: Vec3,
    pub(super) stroke: Stroke,
}

/// Every record's size divides this.
pub(super) const MAX_RECORD: usize = size_of::<Instance>();
const _: () = assert!(size_of::<Line>() == 32 && size_of::<Glyph>() == 32);
const _: () = assert!(size_of::<JoinedLine>() == 64 && MAX_RECORD == 64);

/// One bit for each channel, set if it is off.
pub(super) type Hidden = [u32; 8];

pub(super) fn is_hidden(hidden: &Hidden, channel: u8) -> bool {
    hidden[usize::from(channel / 32)] >> (channel % 32) & 1 != 0
}

/// A space and a depth mode. Layers are drawn in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Layer {
    Tested,
    Dimmed,
    OnTop,
    World2d,
    Screen,
}

impl Layer {
    pub(super) const ALL: [Self; 5] =
        [Self::Tested, Self::Dimmed, Self::OnTop, Self::World2d, Self::Screen];
}

/// What a record is. Within a layer, kinds are drawn in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Solid(Mesh),
    Line,
    JoinedLine,
    Wire(Mesh),
    /// A [`Line`] of no length, kept apart because native lines could not show it.
    Point,
    Glyph,
}

impl Kind {
    pub(super) fn bounding_sphere(self, record: &[u8]) -> (Vec3, f32) {
        match self {
            Self::Line | Self::JoinedLine | Self::Point => {
                let Line { from, to, .. } = pod_read_unaligned(&record[..size_of::<Line>()]);
                (from.midpoint(to), from.distance(to) / 2.0)
            }
            Self::Solid(mesh) | Self::Wire(mesh) => {
                let shape: Instance = pod_read_unaligned(record);
                let corner = shape.x_axis.abs() + shape.y_axis.abs() + shape.z_axis.abs();
                let stretch =
                    if mesh == Mesh::Arc { 0.0 } else { (shape.y_axis * shape.extent).length() };
                (shape.origin, corner.length() * shape.radius + stretch)
            }
            Self::Glyph => (pod_read_unaligned::<Glyph>(record).position, 0.0),
        }
    }

    /// Whether it is made of segments.
    pub(super) fn is_stroked(self) -> bool {
        match self {
            Self::Line | Self::JoinedLine | Self::Wire(_) | Self::Point => true,
            Self::Solid(_) | Self::Glyph => false,
        }
    }
}

/// A layer and a kind: the records that one draw call can take. Recordings store its number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Bucket(u8);

const MESHES: u8 = Mesh::ALL.len() as u8;
const KINDS: u8 = 2 * MESHES + 4;
pub(super) const BUCKETS: usize = Layer::ALL.len() * KINDS as usize;

impl Bucket {
    #[inline(always)]
    pub(super) fn new(layer: Layer, kind: Kind) -> Self {
        let kind = match kind {
            Kind::Solid(mesh) => mesh as u8,
            Kind::Line => MESHES,
            Kind::JoinedLine => MESHES + 1,
            Kind::Wire(mesh) => MESHES + 2 + mesh as u8,
            Kind::Point => KINDS - 2,
            Kind::Glyph => KINDS - 1,
        };
        Self(layer as u8 * KINDS + kind)
    }

    /// In drawing order.
    pub(super) fn all() -> impl Iterator<Item = Self> + Clone {
        (0..BUCKETS as u8).map(Self)
    }

    /// In drawing order.
    pub(super) fn of_layer(layer: Layer) -> impl Iterator<Item = Self> + Clone {
        (0..KINDS).map(move |kind| Self(layer as u8 * KINDS + kind))
    }

    #[inline(always)]
    pub(super) fn index(self) -> usize {
        self.0.into()
    }

    pub(super) fn layer(self) -> Layer {
        Layer::ALL[usize::from(self.0 / KINDS)]
    }

    pub(super) fn kind(self) -> Kind {
        match self.0 % KINDS {
            kind if kind < MESHES => Kind::Solid(Mesh::ALL[usize::from(kind)]),
            MESHES => Kind::Line,
            kind if kind == MESHES + 1 => Kind::JoinedLine,
            kind if kind < KINDS - 2 => Kind::Wire(Mesh::ALL[usize::from(kind - MESHES - 2)]),
            kind if kind == KINDS - 2 => Kind::Point,
            _ => Kind::Glyph,
        }
    }

    pub(super) fn record_size(self) -> usize {
        match self.kind() {
            Kind::Solid(_) | Kind::Wire(_) => size_of::<Instance>(),
            Kind::Line | Kind::Point => size_of::<Line>(),
            Kind::JoinedLine => size_of::<JoinedLine>(),
            Kind::Glyph => size_of::<Glyph>(),
        }
    }
}

impl Instance {
    /// Where this instance puts a vertex of `mesh`.
    pub(super) fn place(&self, mesh: Mesh, vertex: Vec4) -> Vec3 {
        let Self { radius, extent, .. } = *self;
        let local = match mesh {
            Mesh::Arc => around([vertex.x, 0.0, 0.0], vertex.w * extent).truncate() * radius,
            _ => vertex.truncate() * radius + Vec3::Y * vertex.w * extent,
        };
        self.origin + self.x_axis * local.x + self.y_axis * local.y + self.z_axis * local.z
    }
}
