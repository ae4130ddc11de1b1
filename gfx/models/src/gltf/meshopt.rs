//! Buffer views in meshopt compression.

use bytemuck::{cast_slice, cast_slice_mut};
use gltf::json::Value;
use kelson_runtime::Bytes;
use meshopt::ffi;

use super::document::whole;
use crate::error::Parsed;
use crate::import::Budget;

/// Words, so that the filters find their components aligned.
struct Words(Vec<u32>);

impl AsRef<[u8]> for Words {
    fn as_ref(&self) -> &[u8] {
        cast_slice(&self.0)
    }
}

/// `how` is the view's extension.
pub(super) fn unpack(packed: &[u8], how: &Value, budget: &Budget) -> Parsed<Bytes> {
    let (count, stride) = whole(&how["count"])
        .zip(whole(&how["byteStride"]))
        .ok_or("its meshopt compression lacks a count or a stride")?;
    let mode = how["mode"].as_str().unwrap_or_default();
    // The library asserts these conditions.
    let decode = match (mode, stride) {
        ("ATTRIBUTES", 4..=256) if stride.is_multiple_of(4) => ffi::meshopt_decodeVertexBuffer,
        ("TRIANGLES", 2 | 4) if count.is_multiple_of(3) => ffi::meshopt_decodeIndexBuffer,
        ("INDICES", 2 | 4) => ffi::meshopt_decodeIndexSequence,
        _ => {
            return Err(format!("meshopt has no mode {mode:.20} for {count} times {stride} bytes"));
        }
    };
    let size = count.checked_mul(stride).ok_or("its size is out of range")?;
    budget.unpack(size as u64)?;
    let mut words = vec![0_u32; size.div_ceil(4)];
    let to = words.as_mut_ptr().cast();
    // SAFETY: `words` has room for `count` elements of `stride` bytes and is aligned for them, and
    // the decoders read no further than the length that they are given, whatever the data.
    if unsafe { decode(to, count, stride, packed.as_ptr(), packed.len()) } != 0 {
        return Err("its meshopt data is damaged".into());
    }
    match (how["filter"].as_str().unwrap_or("NONE"), stride) {
        ("NONE", _) => {}
        ("OCTAHEDRAL", 4) => meshopt::decode_filter_oct::<i8>(cast_slice_mut(&mut words)),
        ("OCTAHEDRAL", 8) => meshopt::decode_filter_oct::<i16>(cast_slice_mut(&mut words)),
        ("QUATERNION", 8) => meshopt::decode_filter_quat(cast_slice_mut(&mut words)),
        ("EXPONENTIAL", _) => meshopt::decode_filter_exp::<1>(cast_slice_mut(&mut words)),
        ("COLOR", 4) => meshopt::decode_filter_color::<u8>(cast_slice_mut(&mut words)),
        ("COLOR", 8) => meshopt::decode_filter_color::<u16>(cast_slice_mut(&mut words)),
        (filter, _) => {
            return Err(format!("meshopt has no filter {filter:.20} for {stride} bytes"));
        }
    }
    Ok(Bytes::from_owner(Words(words)).slice(..size))
}
