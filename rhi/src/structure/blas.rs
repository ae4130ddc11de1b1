//! Bottom-level structures.

use std::{fmt, sync::Arc};

use ash::vk::{self, BuildAccelerationStructureFlagsKHR as Flags};

use super::{Geometry, Plan, RawStructure, Shape};
use crate::{
    Buffer, Error, Part, Result, Structure,
    context::Context,
    error::{refusal, require, require_support},
    tracked::Resource,
};

const LEVEL: vk::AccelerationStructureTypeKHR = vk::AccelerationStructureTypeKHR::BOTTOM_LEVEL;

/// Describes a [`Blas`]. By default it is built for fast traces, and cannot be refitted or compacted.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct BlasDesc<'a> {
    pub(crate) name: &'a str,
    pub(crate) geometries: &'a [Geometry<'a>],
    flags: Flags,
}

impl<'a> BlasDesc<'a> {
    /// A structure of these geometries, which are all triangles or all boxes. `name` appears in
    /// errors and debuggers.
    pub fn new(name: &'a str, geometries: &'a [Geometry<'a>]) -> Self {
        Self { name, geometries, flags: Flags::PREFER_FAST_TRACE }
    }

    /// Prefers a fast build to fast traces, as suits one that is rebuilt in every frame.
    pub fn fast_build(self) -> Self {
        Self { flags: super::prefer_fast_build(self.flags), ..self }
    }

    /// Lets it be [refitted](crate::Encoder::refit_blases).
    pub fn refittable(self) -> Self {
        Self { flags: self.flags | Flags::ALLOW_UPDATE, ..self }
    }

    /// Lets it be [compacted](crate::Encoder::compact_blas). Only its compacted copy can then be
    /// refitted, and neither can be rebuilt.
    pub fn compactable(self) -> Self {
        Self { flags: self.flags | Flags::ALLOW_COMPACTION, ..self }
    }

    pub(crate) fn is_compactable(&self) -> bool {
        self.flags.contains(Flags::ALLOW_COMPACTION)
    }
}

/// A bottom-level acceleration structure: triangles or boxes, for the instances of a
/// [`Tlas`](crate::Tlas). Every queue can use it. Clones share it, and submitted work and top levels
/// keep it alive.
///
/// ```
/// # use kelson_rhi::*;
/// # fn example(device: Device) -> Result<()> {
/// let corners = [[0.0_f32, 0.0, 0.0], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]];
/// let mut cmd = device.encoder(Queue::Compute)?;
/// let triangle = cmd.build_blas(&BlasDesc::new("triangle", &[Geometry::triangles(&corners, 12)]))?;
/// cmd.submit()?;
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Blas(pub(crate) Arc<Resource<BlasObject>>);

pub(crate) struct BlasObject {
    pub structure: RawStructure,
    pub plan: Plan,
    pub shapes: Arc<[Shape]>,
    pub kind: BlasKind,
}

pub(crate) enum BlasKind {
    Plain,
    /// It must stay as it was built, or the size would be wrong.
    Compactable(CompactedSize),
    /// It is too small to be built again.
    Compacted,
}

/// The place in a mapped buffer to which the recording of a build writes its compacted size.
pub(crate) struct CompactedSize {
    pub buffer: Buffer,
    pub offset: u64,
}

impl Blas {
    /// Makes one that is yet to be built. The device must have acceleration structures.
    pub(crate) fn new(context: &Arc<Context>, desc: &BlasDesc<'_>, kind: BlasKind) -> Result<Self> {
        let shapes = shapes(context, desc.name, desc.geometries)?;
        let geometries = Vec::from_iter(shapes.iter().map(Shape::for_sizes));
        let counts = Vec::from_iter(shapes.iter().map(|shape| shape.count));
        let plan = Plan::new(context, LEVEL, desc.flags, &geometries, &counts);
        Self::create(context, desc.name, plan, shapes.into(), kind)
    }

    /// Makes the one that this is compacted into.
    pub(crate) fn smaller(&self, size: u64) -> Result<Self> {
        let BlasObject { plan, shapes, .. } = &self.0.object;
        let plan = Plan { size, ..*plan };
        Self::create(
            &self.0.tracked.context,
            self.name(),
            plan,
            shapes.clone(),
            BlasKind::Compacted,
        )
    }

    fn create(
        context: &Arc<Context>,
        name: &str,
        plan: Plan,
        shapes: Arc<[Shape]>,
        kind: BlasKind,
    ) -> Result<Self> {
        let (structure, tracked) = RawStructure::new(context, name, LEVEL, plan.size)?;
        let object = BlasObject { structure, plan, shapes, kind };
        let blas = Self(Arc::new(Resource { tracked, object }));
        context.registry.add(blas.id(), &blas.0);
        Ok(blas)
    }

    /// Checks that a refit, or else a rebuild, can give it these geometries.
    pub(crate) fn check_update(&self, geometries: &[Geometry<'_>], refits: bool) -> Result<()> {
        let Resource { tracked, object } = &*self.0;
        require!(
            !refits || object.plan.flags.contains(Flags::ALLOW_UPDATE),
            tracked,
            ("it cannot be refitted"),
            "build it with `BlasDesc::refittable`",
        );
        require!(
            !matches!(object.kind, BlasKind::Compactable(_)),
            tracked,
            ("it must stay as it is to be compacted"),
            "refit its compacted copy, or leave out `compactable`",
        );
        require!(
            refits || !self.is_compacted(),
            tracked,
            ("it is compacted, and has no room for a rebuild"),
            "refit it, or build a new one",
        );
        let shapes = shapes(&tracked.context, self.name(), geometries)?;
        let remedy = "change only the data, or build a new structure";
        require!(
            shapes.len() == object.shapes.len(),
            tracked,
            ("it has {} geometries, and was given {}", object.shapes.len(), shapes.len()),
            remedy,
        );
        for (index, (own, given)) in object.shapes.iter().zip(&shapes).enumerate() {
            require!(
                own == given,
                tracked,
                ("its geometry {index} is {own}, and was given {given}"),
                remedy
            );
        }
        Ok(())
    }

    /// A number that no other object has had or will have.
    #[inline]
    pub fn id(&self) -> u64 {
        self.0.tracked.id
    }

    /// The name it was given.
    pub fn name(&self) -> &str {
        &self.0.tracked.name
    }

    /// The number of its triangles or boxes.
    pub fn primitives(&self) -> u64 {
        self.0.object.shapes.iter().map(|shape| u64::from(shape.count)).sum()
    }

    /// The bytes of memory that it takes.
    pub fn memory_size(&self) -> u64 {
        self.0.object.structure.memory_size()
    }

    /// Whether it is a compacted copy.
    pub fn is_compacted(&self) -> bool {
        matches!(self.0.object.kind, BlasKind::Compacted)
    }

    /// The bytes that a compacted copy needs, once its build has finished. Never blocks.
    ///
    /// # Errors
    /// If it is not [compactable](BlasDesc::compactable).
    pub fn compacted_size(&self) -> Result<Option<u64>> {
        let BlasKind::Compactable(CompactedSize { buffer, offset }) = &self.0.object.kind else {
            let remedy = "build it with `BlasDesc::compactable`, and compact it once";
            return Err(refusal!(Misuse, self.0.tracked, ("it cannot be compacted"), remedy));
        };
        if buffer.0.tracked.status.lock().states.iter().all(|(_, state)| state.written.is_none()) {
            return Ok(None);
        }
        match buffer.slice(*offset..offset + 8).read::<u64>() {
            Ok(size) => Ok(Some(size[0])),
            Err(Error::InUse(_)) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// What an instance that a shader writes has as its `accelerationStructureReference`.
    #[inline]
    pub fn address(&self) -> vk::DeviceAddress {
        self.0.object.structure.address
    }

    /// The raw handle. To read it in [raw commands](crate::Encoder::raw), declare it with any access that reads.
    pub fn raw(&self) -> vk::AccelerationStructureKHR {
        self.0.object.structure.raw
    }
}

fn shapes(context: &Context, name: &str, geometries: &[Geometry<'_>]) -> Result<Vec<Shape>> {
    let object = format_args!("acceleration structure {name:?}");
    require!(!geometries.is_empty(), object, ("it has no geometry"), "give it at least one");
    let shape = |(index, geometry): (usize, &Geometry<'_>)| {
        geometry.shape(context, &format_args!("geometry {index} of {object}"))
    };
    let shapes = geometries.iter().enumerate().map(shape).collect::<Result<Vec<_>>>()?;
    require!(
        shapes.iter().all(|shape| shape.has_boxes() == shapes[0].has_boxes()),
        object,
        ("it has both triangles and boxes"),
        "build one structure for each, and give the top level an instance of both",
    );
    let limits = &context.adapter.rays.structures;
    let primitives = shapes.iter().map(|shape| u64::from(shape.count)).sum();
    for (what, count, most) in [
        ("geometries", shapes.len() as u64, limits.max_geometry_count),
        ("primitives", primitives, limits.max_primitive_count),
    ] {
        require_support!(
            count <= most,
            object,
            ("{count} {what} are over this device's limit of {most}"),
            "split it into several structures",
        );
    }
    Ok(shapes)
}

impl<'a> From<&'a Blas> for Part<'a> {
    fn from(blas: &'a Blas) -> Self {
        Self::Structure(Structure {
            tracked: &blas.0.tracked,
            resource: blas.0.clone(),
            children: None,
        })
    }
}

impl PartialEq for Blas {
    fn eq(&self, other: &Self) -> bool {
        self.id() == other.id()
    }
}

impl Eq for Blas {}

impl fmt::Debug for Blas {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = if self.0.object.shapes[0].has_boxes() { "boxes" } else { "triangles" };
        write!(f, "{} of {} {kind}", self.0.tracked, self.primitives())
    }
}
