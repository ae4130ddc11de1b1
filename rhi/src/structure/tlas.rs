//! Top-level structures.

use std::{fmt, sync::Arc};

use ash::vk::{self, BuildAccelerationStructureFlagsKHR as Flags};

use super::{Plan, RawStructure};
use crate::{
    Device, Part, Result, Structure,
    error::require_support,
    tracked::{Children, Resource},
};

/// Describes a [`Tlas`]. By default it is built for fast traces, and cannot be refitted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[must_use]
pub struct TlasDesc {
    capacity: u32,
    flags: Flags,
}

impl TlasDesc {
    /// A structure for up to this many instances.
    pub fn new(capacity: u32) -> Self {
        Self { capacity, flags: Flags::PREFER_FAST_TRACE }
    }

    /// Prefers a fast build to fast traces.
    pub fn fast_build(self) -> Self {
        Self { flags: super::prefer_fast_build(self.flags), ..self }
    }

    /// Lets it be [refitted](crate::Encoder::refit_tlas).
    pub fn refittable(self) -> Self {
        Self { flags: self.flags | Flags::ALLOW_UPDATE, ..self }
    }
}

/// A top-level acceleration structure, which shaders trace rays against. It stays the same object
/// from build to build, so a [`BindingSet`](crate::BindingSet) can hold it. Clones share it.
///
/// It keeps the bottom levels of its last build alive, and whatever uses it counts as reading them.
///
/// ```
/// # use kelson_rhi::*;
/// # fn example(device: Device, mut cmd: Encoder, rock: Blas) -> Result<()> {
/// let scene = device.create_tlas("scene", &TlasDesc::new(1000))?;
/// let mut instances = Instances::new();
/// instances.push(Instance::new(&rock).custom_index(7))?;
/// cmd.build_tlas(&scene, &instances)?;
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Tlas(pub(crate) Arc<Resource<TlasObject>>);

pub(crate) struct TlasObject {
    pub structure: RawStructure,
    pub plan: Plan,
    pub children: Arc<Children>,
    capacity: u32,
}

impl Device {
    /// Makes a top level, which must be built before it is used. `name` appears in errors and
    /// debuggers.
    ///
    /// # Errors
    /// If the device has no ray tracing, or does not take so many instances.
    pub fn create_tlas(&self, name: &str, desc: &TlasDesc) -> Result<Tlas> {
        let context = self.context();
        super::require_structures(context, name)?;
        let TlasDesc { capacity, flags } = *desc;
        let most = context.adapter.rays.structures.max_instance_count;
        require_support!(
            u64::from(capacity) <= most,
            format_args!("acceleration structure {name:?}"),
            ("{capacity} instances are over this device's limit of {most}"),
            "merge small bottom levels, or use several top levels",
        );
        let level = vk::AccelerationStructureTypeKHR::TOP_LEVEL;
        let plan = Plan::new(context, level, flags, &[instance_geometry(0)], &[capacity]);
        let (structure, tracked) = RawStructure::new(context, name, level, plan.size)?;
        let object = TlasObject { structure, plan, children: Children::new(name), capacity };
        let tlas = Tlas(Arc::new(Resource { tracked, object }));
        context.registry.add(tlas.id(), &tlas.0);
        Ok(tlas)
    }
}

pub(crate) fn instance_geometry(
    device_address: vk::DeviceAddress,
) -> vk::AccelerationStructureGeometryKHR<'static> {
    let data = vk::DeviceOrHostAddressConstKHR { device_address };
    let instances = vk::AccelerationStructureGeometryInstancesDataKHR::default().data(data);
    vk::AccelerationStructureGeometryKHR::default()
        .geometry_type(vk::GeometryTypeKHR::INSTANCES)
        .geometry(vk::AccelerationStructureGeometryDataKHR { instances })
}

impl Tlas {
    /// A number that no other object has had or will have.
    pub fn id(&self) -> u64 {
        self.0.tracked.id
    }

    /// The name it was given.
    pub fn name(&self) -> &str {
        &self.0.tracked.name
    }

    /// The most instances that a build can have.
    pub fn capacity(&self) -> u32 {
        self.0.object.capacity
    }

    /// How many different bottom levels the build has that was last recorded.
    pub fn children(&self) -> usize {
        self.0.object.children.len()
    }

    /// The bytes of memory that it takes, without its children.
    pub fn memory_size(&self) -> u64 {
        self.0.object.structure.memory_size()
    }

    /// Its address, which a shader can turn into an `accelerationStructureEXT`.
    ///
    /// # Safety
    /// Each command whose shaders do that must name it in `uses`, with any access that reads.
    pub unsafe fn address(&self) -> vk::DeviceAddress {
        self.0.object.structure.address
    }

    /// The raw handle. To read it in [raw commands](crate::Encoder::raw), declare it with any access that reads.
    pub fn raw(&self) -> vk::AccelerationStructureKHR {
        self.0.object.structure.raw
    }
}

impl<'a> From<&'a Tlas> for Part<'a> {
    fn from(tlas: &'a Tlas) -> Self {
        let children = Some(&tlas.0.object.children.group);
        Self::Structure(Structure { tracked: &tlas.0.tracked, resource: tlas.0.clone(), children })
    }
}

impl PartialEq for Tlas {
    fn eq(&self, other: &Self) -> bool {
        self.id() == other.id()
    }
}

impl Eq for Tlas {}

impl fmt::Debug for Tlas {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} for {} instances", self.0.tracked, self.capacity())
    }
}
