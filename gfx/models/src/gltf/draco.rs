//! Primitives in Draco compression. Each is unpacked into bytes that plain accessors then read.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use draco_core::{DataType, DecodeLimits, DecoderBuffer, MeshDecoder, PointAttribute, PointIndex};
use gltf::json::Value;
use gltf::json::accessor::ComponentType;

use super::accessor::{Accessor, Strided};
use super::data::Data;
use super::document::whole;
use crate::error::Parsed;
use crate::import::Budget;

/// The contents of one buffer view. The accessors' `index` and `normalized` are yet to be set.
pub(super) struct Unpacked {
    /// A point cloud has none.
    pub(super) indices: Option<Accessor>,
    /// By their ids in the stream.
    attributes: HashMap<usize, Accessor>,
}

/// Unpacks each view once.
#[derive(Default)]
pub(super) struct Decoder(HashMap<usize, Unpacked>);

impl Decoder {
    /// `extension` is the primitive's.
    pub(super) fn unpack(&mut self, extension: &Value, data: &Data) -> Parsed<&Unpacked> {
        let view = whole(&extension["bufferView"]).ok_or("its Draco data has no buffer view")?;
        Ok(match self.0.entry(view) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(unpack(&data.view(view)?, &data.import.budget)?),
        })
    }
}

impl Unpacked {
    /// The attribute with this id, in place of the accessor that describes it.
    pub(super) fn attribute(&self, id: usize, described: &Accessor) -> Parsed<Accessor> {
        let found = self.attributes.get(&id).cloned();
        let found = found.ok_or_else(|| format!("its Draco data has no usable attribute {id}"))?;
        Ok(Accessor { index: described.index, normalized: described.normalized, ..found })
    }
}

fn unpack(packed: &[u8], budget: &Budget) -> Parsed<Unpacked> {
    let room = budget.room_to_unpack();
    let limits = DecodeLimits::default()
        .with_max_points(room / 12)
        .with_max_faces(room / 12)
        .with_max_decoded_bytes(room);
    let mut mesh = draco_core::Mesh::new();
    MeshDecoder::new()
        .decode(&mut DecoderBuffer::new(packed).with_limits(limits), &mut mesh)
        .map_err(|error| format!("its Draco data cannot be unpacked: {error}"))?;

    budget.unpack(mesh.num_faces() as u64 * 12)?;
    let corners = mesh.faces().iter().flatten().flat_map(|point| point.0.to_le_bytes());
    let indices =
        (mesh.num_faces() > 0).then(|| packed_as(corners.collect(), 1, ComponentType::U32));
    let mut attributes = HashMap::new();
    for attribute in (0..mesh.num_attributes()).map(|it| mesh.attribute(it)) {
        if let Some(values) = by_point(attribute, mesh.num_points(), budget)? {
            attributes.insert(attribute.unique_id() as usize, values);
        }
    }
    Ok(Unpacked { indices, attributes })
}

/// Draco stores a value once for all the points that share it. `None` for a type that glTF lacks.
fn by_point(from: &PointAttribute, points: usize, budget: &Budget) -> Parsed<Option<Accessor>> {
    let kind = match from.data_type() {
        DataType::Int8 => ComponentType::I8,
        DataType::Uint8 => ComponentType::U8,
        DataType::Int16 => ComponentType::I16,
        DataType::Uint16 => ComponentType::U16,
        DataType::Int32 | DataType::Uint32 => ComponentType::U32,
        DataType::Float32 => ComponentType::F32,
        _ => return Ok(None),
    };
    let width = usize::from(from.num_components());
    let size = width * kind.size();
    budget.unpack(points as u64 * size as u64)?;
    let mut bytes = Vec::with_capacity(points * size);
    for point in 0..points as u32 {
        let value = from.mapped_index(PointIndex(point)).0 as usize;
        let rest = from.buffer().data().get(value.saturating_mul(from.byte_stride() as usize)..);
        bytes.extend(rest.and_then(|it| it.get(..size)).ok_or("its Draco data lacks a value")?);
    }
    Ok((width > 0).then(|| packed_as(bytes, width, kind)))
}

fn packed_as(bytes: Vec<u8>, width: usize, kind: ComponentType) -> Accessor {
    let stride = width * kind.size();
    let count = bytes.len() / stride;
    let dense = Some(Strided { bytes: bytes.into(), stride });
    Accessor { index: 0, count, width, kind, normalized: false, dense, sparse: None }
}
