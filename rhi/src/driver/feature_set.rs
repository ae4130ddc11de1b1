//! Any extensions and features, as a value.
//!
//! Every feature structure of Vulkan is a header and a row of booleans. So a set needs to know no
//! structure in particular: it keeps each as its type and its row, and takes the names of the
//! fields from the structure's `Debug` text. Vulkan forbids a chain that has both a promoted
//! structure and that of its version, so promoted features are always kept in the latter.

use std::{
    collections::{BTreeMap, BTreeSet},
    ffi::{CStr, CString, c_void},
    fmt, ptr,
    sync::LazyLock,
};

use ash::vk::{self, StructureType, TaggedStructure};

/// The fields of a structure, in order.
type Row = Vec<(Box<str>, bool)>;

/// The structures of Vulkan 1.0 to 1.3, with nothing set.
static CORE: LazyLock<[(StructureType, Row); 4]> = LazyLock::new(|| {
    fn empty<T: TaggedStructure + Default + fmt::Debug>() -> (StructureType, Row) {
        (T::STRUCTURE_TYPE, row(&T::default()))
    }
    [
        (StructureType::PHYSICAL_DEVICE_FEATURES_2, row(&vk::PhysicalDeviceFeatures::default())),
        empty::<vk::PhysicalDeviceVulkan11Features<'_>>(),
        empty::<vk::PhysicalDeviceVulkan12Features<'_>>(),
        empty::<vk::PhysicalDeviceVulkan13Features<'_>>(),
    ]
});

fn row(structure: &dyn fmt::Debug) -> Row {
    let text = format!("{structure:?}");
    let fields = text.split(['{', ',', '}']).filter_map(|field| field.trim().split_once(": "));
    let flag = |(name, value): (&str, &str)| Some((name.into(), value.parse::<u32>().ok()? != 0));
    fields.filter(|(name, _)| *name != "s_type").filter_map(flag).collect()
}

/// Extensions and features: those to [require](crate::DeviceBuilder::require) or
/// [request](crate::DeviceBuilder::request), those that a [host](crate::Host::enabled) has
/// enabled, or those that a device [has](crate::Device::enabled).
///
/// ```
/// use kelson_rhi::{FeatureSet, ash::ext, vk};
///
/// let meshes = FeatureSet::new()
///     .extension(ext::mesh_shader::NAME)
///     .features(vk::PhysicalDeviceMeshShaderFeaturesEXT::default().mesh_shader(true));
/// assert!(meshes.has_feature("mesh_shader") && !meshes.has_feature("task_shader"));
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct FeatureSet {
    pub(crate) instance_extensions: BTreeSet<CString>,
    pub(crate) extensions: BTreeSet<CString>,
    structures: BTreeMap<StructureType, Row>,
}

impl FeatureSet {
    /// An empty set.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds an instance extension.
    pub fn instance_extension(mut self, name: &CStr) -> Self {
        self.instance_extensions.insert(name.into());
        self
    }

    /// Adds a device extension.
    pub fn extension(mut self, name: &CStr) -> Self {
        self.extensions.insert(name.into());
        self
    }

    /// Adds the features of Vulkan 1.0 that are true in `features`.
    pub fn core_features(self, features: vk::PhysicalDeviceFeatures) -> Self {
        self.with_row(StructureType::PHYSICAL_DEVICE_FEATURES_2, row(&features))
    }

    /// Adds the features that are true in any other structure. Its `p_next` is not followed. For a
    /// structure that is newer than `ash`, declare it with these traits and a derived `Debug`.
    pub fn features<T>(self, features: T) -> Self
    where
        T: vk::ExtendsPhysicalDeviceFeatures2 + TaggedStructure + fmt::Debug,
    {
        const { assert!(size_of::<T>() <= size_of::<RawStructure>()) };
        self.with_row(T::STRUCTURE_TYPE, row(&features))
    }

    fn with_row(mut self, ty: StructureType, row: Row) -> Self {
        let version =
            |name: &str| CORE.iter().find(|(_, row)| row.iter().any(|(field, _)| **field == *name));
        let Some(versions) = row.iter().map(|(name, _)| version(name)).collect::<Option<Vec<_>>>()
        else {
            self.merge(ty, &row);
            return self;
        };
        for ((name, _), (ty, empty)) in row.iter().zip(versions).filter(|((_, on), _)| *on) {
            let fields = self.structures.entry(*ty).or_insert_with(|| empty.clone());
            fields.iter_mut().for_each(|(field, on)| *on |= field == name);
        }
        self
    }

    fn merge(&mut self, ty: StructureType, row: &Row) {
        let known = self.structures.entry(ty).or_insert_with(|| row.clone());
        known.iter_mut().zip(row).for_each(|((_, known), (_, on))| *known |= on);
    }

    /// Adds all that another set has.
    pub fn union(mut self, other: &Self) -> Self {
        self.instance_extensions.extend(other.instance_extensions.iter().cloned());
        self.extensions.extend(other.extensions.iter().cloned());
        other.structures.iter().for_each(|(ty, row)| self.merge(*ty, row));
        self
    }

    /// Whether it has all that `other` has.
    pub fn contains(&self, other: &Self) -> bool {
        self.lacking(other).is_empty()
    }

    /// Whether it has this extension, of the instance or of the device.
    pub fn has_extension(&self, name: &CStr) -> bool {
        self.extensions.contains(name) || self.instance_extensions.contains(name)
    }

    /// Whether it has a feature, by the name of its field in `ash`, such as `shader_int64`.
    pub fn has_feature(&self, name: &str) -> bool {
        self.feature_names().any(|found| found == name)
    }

    /// Whether it has an extension or a feature of this name.
    pub(crate) fn has(&self, name: &str) -> bool {
        self.extensions.iter().any(|found| found.to_bytes() == name.as_bytes())
            || self.has_feature(name)
    }

    fn feature_names(&self) -> impl Iterator<Item = &str> {
        self.structures.values().flatten().filter(|(_, on)| *on).map(|(name, _)| &**name)
    }

    /// The names of all that `wanted` has, and this does not.
    pub(crate) fn lacking(&self, wanted: &Self) -> Vec<String> {
        let extensions = (wanted.instance_extensions.difference(&self.instance_extensions))
            .chain(wanted.extensions.difference(&self.extensions));
        let mut names = Vec::from_iter(extensions.map(|name| name.to_string_lossy().into_owned()));
        for (ty, row) in &wanted.structures {
            let has = |field| self.structures.get(ty).is_some_and(|row| row.contains(field));
            let missing = row.iter().filter(|field| field.1 && !has(field));
            names.extend(missing.map(|(name, _)| name.to_string()));
        }
        names
    }

    /// Takes out the features of these names.
    pub(crate) fn without(mut self, names: &[&str]) -> Self {
        let fields = self.structures.values_mut().flatten();
        fields.for_each(|(name, on)| *on &= !names.contains(&&**name));
        self
    }

    /// The same extensions and structures, with the features that `device` offers. The structures
    /// of Vulkan 1.0 to 1.3 are always among them.
    ///
    /// # Safety
    /// The device is of this instance, has Vulkan 1.3, and knows the structures.
    pub(super) unsafe fn query(
        &self,
        instance: &ash::Instance,
        device: vk::PhysicalDevice,
    ) -> Self {
        let mut offered = self.clone();
        CORE.iter().for_each(|(ty, row)| offered.merge(*ty, row));
        let mut chain = offered.chain();
        // A driver leaves a structure that it does not know as it is.
        chain.0.iter_mut().for_each(|raw| raw.values.fill(vk::FALSE));
        let head = chain.link().cast::<vk::PhysicalDeviceFeatures2<'_>>();
        // SAFETY: the chain starts with such a structure, and the caller vouches for the rest.
        unsafe { (instance.fp_v1_1().get_physical_device_features2)(device, head) };
        for raw in &chain.0 {
            let row = offered.structures.get_mut(&raw.s_type).into_iter().flatten();
            row.zip(raw.values).for_each(|((_, on), value)| *on = value != vk::FALSE);
        }
        offered
    }

    /// Its structures, as Vulkan takes them. That of Vulkan 1.0 is the first.
    pub(crate) fn chain(&self) -> Chain {
        let raw = |(ty, row): (&StructureType, &Row)| RawStructure {
            s_type: *ty,
            p_next: ptr::null_mut(),
            values: std::array::from_fn(|index| row.get(index).is_some_and(|(_, on)| *on).into()),
        };
        let mut all = Vec::from_iter(self.structures.iter().map(raw));
        all.sort_by_key(|raw| raw.s_type != StructureType::PHYSICAL_DEVICE_FEATURES_2);
        Chain(all)
    }
}

/// Has room for any feature structure.
#[repr(C)]
struct RawStructure {
    s_type: StructureType,
    p_next: *mut c_void,
    values: [vk::Bool32; 128],
}

pub(crate) struct Chain(Vec<RawStructure>);

impl Chain {
    /// Links the structures and returns the first, which is valid until the chain is next used.
    pub(crate) fn link(&mut self) -> *mut c_void {
        self.0.iter_mut().rev().fold(ptr::null_mut(), |next, raw| {
            raw.p_next = next;
            ptr::from_mut(raw).cast()
        })
    }
}

impl fmt::Debug for FeatureSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(Self::new().lacking(self)).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The names come from `Debug` text, and the sizes are an independent source.
    #[test]
    fn every_field_of_a_structure_is_found_in_its_place() {
        const HEADER: usize = size_of::<vk::BaseOutStructure<'_>>();
        let sizes = [
            size_of::<vk::PhysicalDeviceFeatures2<'_>>(),
            size_of::<vk::PhysicalDeviceVulkan11Features<'_>>(),
            size_of::<vk::PhysicalDeviceVulkan12Features<'_>>(),
            size_of::<vk::PhysicalDeviceVulkan13Features<'_>>(),
        ];
        for ((_, row), size) in CORE.iter().zip(sizes) {
            assert_eq!((HEADER + 4 * row.len()).next_multiple_of(align_of::<usize>()), size);
        }
        type Mesh = vk::PhysicalDeviceMeshShaderFeaturesEXT<'static>;
        let chain = FeatureSet::new().features(Mesh::default().mesh_shader_queries(true)).chain();
        let place = (std::mem::offset_of!(Mesh, mesh_shader_queries) - HEADER) / 4;
        assert_eq!(chain.0[0].s_type, Mesh::STRUCTURE_TYPE);
        assert_eq!(chain.0[0].values, std::array::from_fn(|index| u32::from(index == place)));
    }

    #[test]
    fn promoted_features_go_into_their_version_and_namesakes_stay_apart() {
        let promoted = vk::PhysicalDeviceShaderFloat16Int8Features::default().shader_int8(true);
        let promoted = FeatureSet::new().features(promoted);
        let version = vk::PhysicalDeviceVulkan12Features::default().shader_int8(true);
        let version = FeatureSet::new().features(version);
        assert!(version.contains(&promoted) && promoted.contains(&version));
        assert_eq!(promoted.union(&version).chain().0.len(), 1);

        let ext = vk::PhysicalDeviceMeshShaderFeaturesEXT::default().mesh_shader(true);
        let nv = vk::PhysicalDeviceMeshShaderFeaturesNV::default().mesh_shader(true);
        let nv = FeatureSet::new().features(nv).extension(c"VK_NV_mesh_shader");
        assert_eq!(
            FeatureSet::new().features(ext).lacking(&nv),
            ["VK_NV_mesh_shader", "mesh_shader"]
        );
    }
}
