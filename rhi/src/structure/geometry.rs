//! The triangles and boxes that a bottom level is built from.

use std::fmt;

use ash::vk::{self, BufferUsageFlags as Usage, GeometryFlagsKHR as Flags};

use crate::{
    Block, Result, Source,
    context::Context,
    error::{refusal, require, require_support},
    format,
    resource::Origin,
};

const POSITIONS: vk::Format = vk::Format::R32G32B32_SFLOAT;
const BOX_BYTES: u64 = size_of::<vk::AabbPositionsKHR>() as u64;

/// Triangles or boxes for a [`Blas`](crate::Blas). Shaders see its place in the structure's list as
/// `gl_GeometryIndexEXT`. Its data is host data, or lies in buffers with [`USAGE`](Self::USAGE), and
/// is not needed after the build.
#[derive(Clone, Debug)]
#[must_use]
pub struct Geometry<'a> {
    pub(crate) primitives: Primitives<'a>,
    flags: Flags,
}

#[derive(Clone, Debug)]
pub(crate) enum Primitives<'a> {
    Triangles {
        vertices: Source<'a>,
        stride: u32,
        format: vk::Format,
        indices: Option<(Source<'a>, vk::IndexType)>,
        /// By rows.
        transform: Option<[f32; 12]>,
    },
    Boxes(Source<'a>),
    /// Boxes that were given something which only triangles have.
    Mistaken(&'static str),
}

/// All of a geometry but its data: what a refit or a rebuild must repeat.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Shape {
    pub count: u32,
    /// `None` for boxes.
    triangles: Option<TriangleShape>,
    flags: Flags,
}

#[derive(Clone, Copy, PartialEq)]
struct TriangleShape {
    vertices: u32,
    stride: u32,
    format: vk::Format,
    indices: vk::IndexType,
    transformed: bool,
}

impl<'a> Geometry<'a> {
    /// The usage that a buffer needs for a build to read it.
    pub const USAGE: Usage = Usage::from_raw(
        Usage::ACCELERATION_STRUCTURE_BUILD_INPUT_READ_ONLY_KHR.as_raw()
            | Usage::SHADER_DEVICE_ADDRESS.as_raw(),
    );

    /// A triangle for each three vertices. A vertex takes `stride` bytes, and starts with its
    /// position as three `f32`. They are opaque.
    pub fn triangles(vertices: impl Into<Source<'a>>, stride: u32) -> Self {
        let vertices = vertices.into();
        let primitives = Primitives::Triangles {
            vertices,
            stride,
            format: POSITIONS,
            indices: None,
            transform: None,
        };
        Self { primitives, flags: Flags::OPAQUE }
    }

    /// Boxes, whose contents an intersection shader decides. Each is six `f32`: the least corner,
    /// then the greatest. They are opaque.
    ///
    /// # Safety
    /// If they lie in a buffer or in staged memory, no least corner is beyond its greatest when the
    /// build runs. Host data is checked.
    pub unsafe fn boxes(boxes: impl Into<Source<'a>>) -> Self {
        Self { primitives: Primitives::Boxes(boxes.into()), flags: Flags::OPAQUE }
    }

    /// For triangles: one for each three of these indices, of 16 or 32 bits.
    ///
    /// # Safety
    /// If they lie in a buffer or in staged memory, each is below the number of vertices when the
    /// build runs. Robustness does not cover builds. Host data is checked.
    pub unsafe fn indices(mut self, source: impl Into<Source<'a>>, kind: vk::IndexType) -> Self {
        match &mut self.primitives {
            Primitives::Triangles { indices, .. } => *indices = Some((source.into(), kind)),
            other => *other = Primitives::Mistaken("indices"),
        }
        self
    }

    /// For triangles: the format of the positions, such as `R16G16B16A16_SNORM`.
    pub fn format(mut self, positions: vk::Format) -> Self {
        match &mut self.primitives {
            Primitives::Triangles { format, .. } => *format = positions,
            other => *other = Primitives::Mistaken("a format"),
        }
        self
    }

    /// For triangles: moves the positions by an affine matrix, given column by column.
    pub fn transform(mut self, columns: [f32; 16]) -> Self {
        match &mut self.primitives {
            Primitives::Triangles { transform, .. } => *transform = Some(super::rows(&columns)),
            other => *other = Primitives::Mistaken("a transform"),
        }
        self
    }

    /// Lets the any-hit shader, or a ray query, decide about each hit, and once only.
    pub fn non_opaque(self) -> Self {
        Self { flags: Flags::NO_DUPLICATE_ANY_HIT_INVOCATION, ..self }
    }

    /// Checks all but the usage and the alignment of its sources.
    pub(crate) fn shape(&self, context: &Context, object: &dyn fmt::Display) -> Result<Shape> {
        let (count, triangles) = match &self.primitives {
            Primitives::Boxes(boxes) => (count_boxes(object, boxes)?, None),
            Primitives::Triangles { vertices, stride, format, indices, transform } => {
                let vertices = count_vertices(context, object, vertices, *stride, *format)?;
                let corners = match indices {
                    Some((source, kind)) => count_indices(object, source, *kind, vertices)?,
                    None => vertices,
                };
                let shape = TriangleShape {
                    vertices,
                    stride: *stride,
                    format: *format,
                    indices: indices.as_ref().map_or(vk::IndexType::NONE_KHR, |(_, kind)| *kind),
                    transformed: transform.is_some(),
                };
                (whole(object, corners.into(), 3, "corners", "triangle")?, Some(shape))
            }
            Primitives::Mistaken(what) => {
                let remedy = "that is for triangles alone";
                return Err(refusal!(Misuse, object, ("boxes cannot have {what}"), remedy));
            }
        };
        Ok(Shape { count, triangles, flags: self.flags })
    }
}

/// How many things of `each` units there are in `total`.
fn whole(
    object: &dyn fmt::Display,
    total: u64,
    each: u64,
    units: &str,
    thing: &str,
) -> Result<u32> {
    require!(
        total > 0 && total.is_multiple_of(each),
        object,
        ("it has {total} {units}, and each {thing} takes {each}"),
        "give at least one, and only whole ones",
    );
    u32::try_from(total / each).map_err(|_| {
        refusal!(
            Unsupported,
            object,
            ("{total} {units} are too many"),
            "split it into smaller ones"
        )
    })
}

fn count_boxes(object: &dyn fmt::Display, boxes: &Source<'_>) -> Result<u32> {
    let count = whole(object, boxes.len(), BOX_BYTES, "bytes", "box")?;
    if let Origin::Host(bytes) = boxes.0 {
        let corners = bytes.chunks(BOX_BYTES as usize).map(bytemuck::pod_read_unaligned);
        for (index, corners) in corners.enumerate() {
            let [least, greatest]: [[f32; 3]; 2] = corners;
            require!(
                !(0..3).any(|axis| least[axis] > greatest[axis]),
                object,
                ("its box {index} goes from {least:?} back to {greatest:?}"),
                "give the least corner first",
            );
        }
    }
    Ok(count)
}

fn count_vertices(
    context: &Context,
    object: &dyn fmt::Display,
    vertices: &Source<'_>,
    stride: u32,
    format: vk::Format,
) -> Result<u32> {
    let feature = vk::FormatFeatureFlags::ACCELERATION_STRUCTURE_VERTEX_BUFFER_KHR;
    let offered =
        || format == POSITIONS || context.format_features(format).buffer_features.contains(feature);
    let Some(Block { bytes, .. }) = Block::of(format).filter(|_| offered()) else {
        let remedy = "every device takes R32G32B32_SFLOAT, and R16G16B16A16 as SFLOAT or SNORM";
        return Err(refusal!(
            Unsupported,
            object,
            ("positions cannot be {format:?} on this device"),
            remedy
        ));
    };
    let alignment = format::vertex_alignment(format) as u32;
    require!(
        stride >= bytes && stride.is_multiple_of(alignment),
        object,
        ("its stride is {stride} bytes, and must be a multiple of {alignment}, from {bytes} up"),
        "give the size of a whole vertex",
    );
    // The last vertex may end with its position.
    let count = (vertices.len() + u64::from(stride - bytes)) / u64::from(stride);
    whole(object, count, 1, "vertices", "corner")
}

fn count_indices(
    object: &dyn fmt::Display,
    indices: &Source<'_>,
    kind: vk::IndexType,
    vertices: u32,
) -> Result<u32> {
    require_support!(
        [vk::IndexType::UINT16, vk::IndexType::UINT32].contains(&kind),
        object,
        ("indices cannot be {kind:?}"),
        "use 16 or 32 bits",
    );
    let count = whole(object, indices.len(), index_size(kind), "bytes of indices", "index")?;
    if let Origin::Host(bytes) = indices.0 {
        let greatest = if kind == vk::IndexType::UINT16 {
            bytes.as_chunks().0.iter().map(|index| u32::from(u16::from_ne_bytes(*index))).max()
        } else {
            bytes.as_chunks().0.iter().map(|index| u32::from_ne_bytes(*index)).max()
        };
        let greatest = greatest.unwrap_or(0);
        require!(
            greatest < vertices,
            object,
            ("it has the index {greatest}, and {vertices} vertices"),
            "give all the vertices that the indices name",
        );
    }
    Ok(count)
}

fn index_size(kind: vk::IndexType) -> u64 {
    if kind == vk::IndexType::UINT16 { 2 } else { 4 }
}

impl Shape {
    pub(crate) fn has_boxes(&self) -> bool {
        self.triangles.is_none()
    }

    /// What the addresses of its vertices or boxes, its indices and its transform are multiples of.
    pub(crate) fn alignments(&self) -> [u64; 3] {
        self.triangles.map_or([8, 1, 1], |triangles| {
            [format::vertex_alignment(triangles.format) as u64, index_size(triangles.indices), 16]
        })
    }

    /// The geometry with its data at these addresses, in the order of [`alignments`](Self::alignments).
    pub(crate) fn raw(
        &self,
        addresses: [vk::DeviceAddress; 3],
    ) -> vk::AccelerationStructureGeometryKHR<'static> {
        let [data, indices, transform] =
            addresses.map(|device_address| vk::DeviceOrHostAddressConstKHR { device_address });
        let geometry = vk::AccelerationStructureGeometryKHR::default().flags(self.flags);
        let Some(shape) = self.triangles else {
            let aabbs = vk::AccelerationStructureGeometryAabbsDataKHR::default()
                .data(data)
                .stride(BOX_BYTES);
            return geometry
                .geometry_type(vk::GeometryTypeKHR::AABBS)
                .geometry(vk::AccelerationStructureGeometryDataKHR { aabbs });
        };
        let triangles = vk::AccelerationStructureGeometryTrianglesDataKHR::default()
            .vertex_format(shape.format)
            .vertex_data(data)
            .vertex_stride(shape.stride.into())
            .max_vertex(shape.vertices - 1)
            .index_type(shape.indices)
            .index_data(indices)
            .transform_data(transform);
        geometry
            .geometry_type(vk::GeometryTypeKHR::TRIANGLES)
            .geometry(vk::AccelerationStructureGeometryDataKHR { triangles })
    }

    /// The geometry for a query of sizes, which only asks whether the transform's address is null.
    pub(super) fn for_sizes(&self) -> vk::AccelerationStructureGeometryKHR<'static> {
        let transformed = self.triangles.is_some_and(|shape| shape.transformed);
        self.raw([0, 0, if transformed { 16 } else { 0 }])
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let opacity = if self.flags == Flags::OPAQUE { "opaque" } else { "non-opaque" };
        let Some(TriangleShape { vertices, stride, format, indices, transformed }) = self.triangles
        else {
            return write!(f, "{} {opacity} boxes", self.count);
        };
        write!(
            f,
            "{} {opacity} triangles of {vertices} vertices ({format:?}, stride {stride}",
            self.count
        )?;
        if indices != vk::IndexType::NONE_KHR {
            write!(f, ", {indices:?} indices")?;
        }
        f.write_str(if transformed { ", transformed)" } else { ")" })
    }
}
