//! Typed values in buffers.
//!
//! An [`Accessor`] has been checked against its buffers and has converted nothing yet. Readers ask
//! for a [`Selection`] of its elements, so a primitive that uses a little of a large, shared
//! accessor costs a little.

use std::cell::OnceCell;
use std::hash::{Hash, Hasher};
use std::rc::Rc;

use gltf::json::accessor::ComponentType;
use kelson_runtime::Bytes;

use crate::error::Parsed;

/// Elements at even distances.
#[derive(Clone)]
pub(super) struct Strided {
    pub(super) bytes: Bytes,
    pub(super) stride: usize,
}

impl Strided {
    /// The bytes from the start of an element on.
    pub(super) fn at(&self, element: u32) -> &[u8] {
        &self.bytes[element as usize * self.stride..]
    }
}

/// The elements that replace those of an accessor.
pub(super) struct Sparse {
    /// Which element each replaces, and its index in `values`. Sorted.
    pub(super) places: Vec<(u32, u32)>,
    pub(super) values: Strided,
}

/// Accessors are equal if they read the same bytes in the same way, whatever their indices.
#[derive(Clone)]
pub(super) struct Accessor {
    /// For messages.
    pub(super) index: usize,
    /// It fits 32 bits.
    pub(super) count: usize,
    /// The components of an element.
    pub(super) width: usize,
    pub(super) kind: ComponentType,
    pub(super) normalized: bool,
    /// Without it, the elements are zero.
    pub(super) dense: Option<Strided>,
    pub(super) sparse: Option<Rc<Sparse>>,
}

/// The elements to read, in order. They may repeat.
pub(super) struct Selection {
    elements: Vec<u32>,
    /// Each with its slot in `elements`. Only sparse accessors need it.
    sorted: OnceCell<Vec<(u32, u32)>>,
}

impl Selection {
    pub(super) fn new(elements: Vec<u32>) -> Self {
        Self { elements, sorted: OnceCell::new() }
    }

    pub(super) fn first(count: usize) -> Self {
        Self::new((0..count as u32).collect())
    }

    pub(super) fn len(&self) -> usize {
        self.elements.len()
    }
}

impl Accessor {
    fn identity(&self) -> impl Eq + Hash + use<> {
        let dense = self.dense.as_ref().map(|it| (it.bytes.as_ptr().addr(), it.stride));
        let sparse = self.sparse.as_ref().map(|it| Rc::as_ptr(it).addr());
        (dense, sparse, self.count, self.width, self.kind.as_gl_enum(), self.normalized)
    }

    /// For colours and weights, whose whole numbers are fractions even if the file omits to say so.
    pub(super) fn fractions(&self) -> Self {
        Self { normalized: true, ..self.clone() }
    }

    pub(super) fn floats<const N: usize>(&self, which: &Selection) -> Parsed<Vec<[f32; N]>> {
        self.read(which, |bytes| float(self.kind, bytes, self.normalized))
    }

    pub(super) fn finite<const N: usize>(&self, which: &Selection) -> Parsed<Vec<[f32; N]>> {
        let values = self.floats(which)?;
        match values.as_flattened().iter().position(|it| !it.is_finite()) {
            Some(at) => Err(self.not_finite(which.elements[at / N])),
            None => Ok(values),
        }
    }

    pub(super) fn integers<const N: usize>(&self, which: &Selection) -> Parsed<Vec<[u32; N]>> {
        self.read(which, |bytes| integer(self.kind, bytes))
    }

    /// The selected vectors that are not zero, each with its slot in the selection. It costs no more
    /// than the accessor stores. A vector that is not finite counts as zero.
    pub(super) fn nonzero(&self, which: &Selection) -> Parsed<Vec<(u32, [f32; 3])>> {
        let mut found = Vec::new();
        if self.dense.is_some() {
            found.extend((0..).zip(self.floats(which)?));
        } else {
            self.require_width(3)?;
            let convert = |bytes: &[u8]| float(self.kind, bytes, self.normalized);
            self.visit_sparse(which, |slot, it| found.push((slot, self.element(it, convert))));
        }
        found.retain(|(_, value)| *value != [0.0; 3] && value.iter().all(|it| it.is_finite()));
        Ok(found)
    }

    fn not_finite(&self, element: u32) -> String {
        format!("element {element} of accessor {} is not finite", self.index)
    }

    fn require_width(&self, wanted: usize) -> Parsed<()> {
        let Self { index, width, .. } = *self;
        match width == wanted {
            true => Ok(()),
            false => Err(format!(
                "accessor {index}: its elements should have {wanted} components, but have {width}"
            )),
        }
    }

    fn element<T, const N: usize>(&self, bytes: &[u8], convert: impl Fn(&[u8]) -> T) -> [T; N] {
        let size = self.kind.size();
        std::array::from_fn(|component| convert(&bytes[component * size..]))
    }

    /// The selection must lie below the count.
    fn read<T: Copy + Default, const N: usize>(
        &self,
        which: &Selection,
        convert: impl Fn(&[u8]) -> T + Copy,
    ) -> Parsed<Vec<[T; N]>> {
        self.require_width(N)?;
        let mut values = match &self.dense {
            Some(dense) => {
                which.elements.iter().map(|&it| self.element(dense.at(it), convert)).collect()
            }
            None => vec![[T::default(); N]; which.len()],
        };
        self.visit_sparse(which, |slot, it| values[slot as usize] = self.element(it, convert));
        Ok(values)
    }

    /// Visits each slot of the selection that has a sparse value. Each of the two sorted lists skips
    /// ahead to the other, so the shorter one sets the cost.
    fn visit_sparse(&self, which: &Selection, mut visit: impl FnMut(u32, &[u8])) {
        let Some(sparse) = &self.sparse else { return };
        let mut places = &sparse.places[..];
        let mut wanted = &which.sorted.get_or_init(|| {
            let mut sorted = Vec::from_iter(which.elements.iter().copied().zip(0..));
            sorted.sort_unstable();
            sorted
        })[..];
        while let (Some(&(place, value)), Some(&(element, slot))) = (places.first(), wanted.first())
        {
            if place < element {
                places = &places[places.partition_point(|it| it.0 < element)..];
            } else if element < place {
                wanted = &wanted[wanted.partition_point(|it| it.0 < place)..];
            } else {
                visit(slot, sparse.values.at(value));
                wanted = &wanted[1..];
            }
        }
    }
}

impl PartialEq for Accessor {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for Accessor {}

impl Hash for Accessor {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}

pub(super) fn integer(kind: ComponentType, bytes: &[u8]) -> u32 {
    match kind {
        ComponentType::I8 | ComponentType::U8 => bytes[0].into(),
        ComponentType::I16 | ComponentType::U16 => u16::from_le_bytes([bytes[0], bytes[1]]).into(),
        ComponentType::U32 => u32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]),
        ComponentType::F32 => float(kind, bytes, false) as u32,
    }
}

fn float(kind: ComponentType, bytes: &[u8], normalized: bool) -> f32 {
    let (value, unit) = match kind {
        ComponentType::F32 => return f32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]),
        ComponentType::I8 => (f32::from(bytes[0].cast_signed()), 127.0),
        ComponentType::I16 => (f32::from(i16::from_le_bytes([bytes[0], bytes[1]])), 32767.0),
        ComponentType::U8 => (f32::from(bytes[0]), 255.0),
        ComponentType::U16 => (integer(kind, bytes) as f32, 65535.0),
        ComponentType::U32 => (integer(kind, bytes) as f32, u32::MAX as f32),
    };
    if normalized { (value / unit).max(-1.0) } else { value }
}
