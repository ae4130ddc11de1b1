//! Physical devices, and the choice among them.

use std::{ffi::CStr, fmt::Write};

use ash::{ext, khr, vk};

use super::{
    FeatureSet, Instance, Wanted, loader::INSTALL_DRIVER, offer::Offer, portability::Portability,
    rays::RayLimits, roles, table_limits::TableLimits,
};
use crate::{Error, Features, Queue, QueueInfo, Result, error::During};

/// A physical device, and what Kelson would make of it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Adapter {
    /// Its place in the loader's list, by which it can be selected.
    pub index: usize,
    /// Its name.
    pub name: String,
    /// The driver's name and version.
    pub driver: String,
    /// Its type, Vulkan version, identifiers and limits.
    pub properties: vk::PhysicalDeviceProperties,
    /// Its limits and preferences for task and mesh shaders, or zeros if it has none.
    pub mesh_properties: vk::PhysicalDeviceMeshShaderPropertiesEXT<'static>,
    /// All its queue families.
    pub families: Vec<vk::QueueFamilyProperties>,
    /// The optional features that it offers.
    pub features: Features,
    /// What it lacks. Kelson can use it if this is empty.
    pub lacks: Vec<String>,
    /// The raw handle. It dangles in the list from [`adapters`](crate::DeviceBuilder::adapters).
    pub raw: vk::PhysicalDevice,
    /// What it is opened with.
    pub(crate) enabled: FeatureSet,
    /// The operations that subgroups have, and in which stages.
    pub(crate) subgroups: (vk::SubgroupFeatureFlags, vk::ShaderStageFlags),
    pub(crate) roles: Option<[QueueInfo; 4]>,
    /// A queue that no role has, to present on.
    pub(crate) present_queue: Option<QueueInfo>,
    pub(crate) table_limits: TableLimits,
    /// The size of the largest buffer.
    pub(crate) buffer_limit: u64,
    pub(crate) multiview: MultiviewLimits,
    pub(crate) rays: RayLimits,
    pub(crate) portability: Portability,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct MultiviewLimits {
    pub max_views: u32,
    pub max_instance: u32,
}

impl Adapter {
    /// The queue that a role gets, if the device is usable.
    pub fn queue(&self, role: Queue) -> Option<&QueueInfo> {
        self.roles.as_ref().map(|roles| &roles[role as usize])
    }

    pub(crate) fn all(
        instance: &Instance,
        surface: Option<vk::SurfaceKHR>,
        wanted: &Wanted,
    ) -> Result<Vec<Self>> {
        // SAFETY: a query.
        let devices = match unsafe { instance.raw.enumerate_physical_devices() } {
            // What the loader says when each of its drivers found no hardware.
            Err(vk::Result::ERROR_INITIALIZATION_FAILED) => Vec::new(),
            result => result.during("list the Vulkan devices")?,
        };
        Ok((0..)
            .zip(devices)
            .map(|(index, raw)| Self::new(instance, index, raw, surface, wanted))
            .collect())
    }

    pub(crate) fn new(
        instance: &Instance,
        index: usize,
        raw: vk::PhysicalDevice,
        surface: Option<vk::SurfaceKHR>,
        wanted: &Wanted,
    ) -> Self {
        // SAFETY: a query, about a device of this instance.
        let properties = unsafe { instance.raw.get_physical_device_properties(raw) };
        // SAFETY: as above.
        let families = unsafe { instance.raw.get_physical_device_queue_family_properties(raw) };
        let presents = |family| {
            surface.is_none_or(|surface| {
                let functions = khr::surface::Instance::new(&instance.entry, &instance.raw);
                // SAFETY: a query, about a live surface of this instance.
                let can =
                    unsafe { functions.get_physical_device_surface_support(raw, family, surface) };
                can == Ok(true)
            })
        };
        let roles = match surface {
            Some(_) => roles::choose(&roles::without_present_queue(&families), presents),
            None => roles::choose(&families, presents),
        };
        let present_queue =
            roles.and_then(|roles| roles::choose_present_queue(&families, &roles, presents));
        let mut adapter = Self {
            index,
            name: string(properties.device_name_as_c_str().ok()),
            driver: String::new(),
            features: Features::default(),
            lacks: Vec::new(),
            enabled: FeatureSet::new(),
            subgroups: <_>::default(),
            roles,
            present_queue,
            table_limits: <_>::default(),
            buffer_limit: 0,
            multiview: MultiviewLimits::default(),
            rays: RayLimits::default(),
            portability: Portability::FULL,
            properties,
            mesh_properties: <_>::default(),
            families,
            raw,
        };
        if properties.api_version < vk::API_VERSION_1_3 {
            let minor = vk::api_version_minor(properties.api_version);
            adapter.lacks.push(format!("Vulkan 1.3 (its driver has 1.{minor})"));
        } else {
            adapter.examine(instance, wanted);
        }
        adapter.present_queue = adapter.present_queue.filter(|_| adapter.features.swapchain);
        if adapter.roles.is_none() {
            let window = if surface.is_some() { " that can present to the window" } else { "" };
            adapter.lacks.push(format!("a graphics and compute queue{window}"));
        }
        adapter
    }

    fn examine(&mut self, instance: &Instance, wanted: &Wanted) {
        let mut subgroups = vk::PhysicalDeviceSubgroupProperties::default();
        let mut views = vk::PhysicalDeviceMultiviewProperties::default();
        let mut more = vk::PhysicalDeviceVulkan12Properties::default();
        let mut latest = vk::PhysicalDeviceVulkan13Properties::default();
        let all = vk::PhysicalDeviceProperties2::default();
        let all = all.push_next(&mut subgroups).push_next(&mut views);
        let mut all = all.push_next(&mut more).push_next(&mut latest);
        // SAFETY: a query, with structures that the device's version knows.
        unsafe { instance.raw.get_physical_device_properties2(self.raw, &mut all) };
        let (name, info) = (more.driver_name_as_c_str().ok(), more.driver_info_as_c_str().ok());
        self.driver = format!("{} {}", string(name), string(info));
        self.multiview = MultiviewLimits {
            max_views: views.max_multiview_view_count,
            max_instance: views.max_multiview_instance_index,
        };
        self.buffer_limit = latest.max_buffer_size.min(1 << 48);
        self.table_limits = TableLimits::new(&more);

        self.subgroups = (subgroups.supported_operations, subgroups.supported_stages);

        let offer = Offer::of(instance, self.raw, wanted);
        self.features = Features::of(&offer.enabled);
        if offer.enabled.has_extension(khr::portability_subset::NAME) {
            self.portability = Portability::of(&instance.raw, self.raw);
        }
        if offer.enabled.has_extension(ext::mesh_shader::NAME) {
            let all = vk::PhysicalDeviceProperties2::default();
            let mut all = all.push_next(&mut self.mesh_properties);
            // SAFETY: a query, with a structure of an extension that the device has.
            unsafe { instance.raw.get_physical_device_properties2(self.raw, &mut all) };
        }
        self.rays = RayLimits::of(&instance.raw, self.raw, &offer.enabled);
        self.lacks.extend(offer.lacks);
        self.enabled = offer.enabled;
    }

    /// The best usable one that `wanted`, an index or part of a name, allows.
    pub(crate) fn choose(adapters: &[Self], wanted: Option<&str>) -> Result<Self> {
        let allowed = |adapter: &&Self| match wanted {
            // A number too large for an index is part of a name, such as "4090".
            Some(text) => match text.parse::<usize>() {
                Ok(index) if index < 16 => adapter.index == index,
                _ => {
                    let names = format!("{} {}", adapter.name, adapter.driver).to_lowercase();
                    names.contains(&text.to_lowercase().replace("lavapipe", "llvmpipe"))
                }
            },
            None => true,
        };
        let rank = |adapter: &&Self| match adapter.properties.device_type {
            vk::PhysicalDeviceType::DISCRETE_GPU => 0,
            vk::PhysicalDeviceType::INTEGRATED_GPU => 1,
            vk::PhysicalDeviceType::CPU => 3,
            _ => 2,
        };
        let usable = adapters.iter().filter(allowed).filter(|adapter| adapter.lacks.is_empty());
        usable.min_by_key(rank).cloned().ok_or_else(|| refusal(adapters, wanted))
    }
}

fn string(text: Option<&CStr>) -> String {
    text.unwrap_or_default().to_string_lossy().into_owned()
}

fn refusal(adapters: &[Adapter], wanted: Option<&str>) -> Error {
    let mut text = match wanted {
        _ if adapters.is_empty() => format!("no Vulkan device was found; {INSTALL_DRIVER}"),
        Some(wanted) => format!("no usable Vulkan device matches {wanted:?}; these were found:"),
        None => "no Vulkan device is usable; a newer driver may help. These were found:".into(),
    };
    for Adapter { index, name, lacks, .. } in adapters {
        _ = match lacks.is_empty() {
            true => write!(text, "\n  {index}: {name}, which is usable"),
            false => write!(text, "\n  {index}: {name}, which lacks {}", lacks.join(", ")),
        };
    }
    Error::NoDevice(text.into())
}

#[cfg(test)]
mod tests {
    use vk::PhysicalDeviceType as Type;

    use super::*;

    #[test]
    fn the_best_usable_device_is_chosen_and_a_refusal_says_what_each_lacks() {
        let adapter = |index, name: &str, device_type, lacks: &[&str]| Adapter {
            index,
            name: name.into(),
            driver: String::new(),
            properties: vk::PhysicalDeviceProperties { device_type, ..Default::default() },
            mesh_properties: <_>::default(),
            families: Vec::new(),
            features: Features::default(),
            lacks: lacks.iter().map(ToString::to_string).collect(),
            raw: vk::PhysicalDevice::null(),
            enabled: FeatureSet::new(),
            subgroups: <_>::default(),
            roles: None,
            present_queue: None,
            table_limits: <_>::default(),
            buffer_limit: 0,
            multiview: MultiviewLimits::default(),
            rays: RayLimits::default(),
            portability: Portability::FULL,
        };
        let all = [
            adapter(0, "llvmpipe", Type::CPU, &[]),
            adapter(1, "Old 680", Type::DISCRETE_GPU, &["Vulkan 1.3"]),
            adapter(2, "Small 770", Type::INTEGRATED_GPU, &[]),
        ];
        let choose = |wanted| Adapter::choose(&all, wanted).map(|adapter| adapter.index);
        let wishes = [None, Some("0"), Some("Lavapipe"), Some("sMALL"), Some("770")];
        assert_eq!(wishes.map(|wanted| choose(wanted).unwrap()), [2, 0, 0, 2, 2]);
        let text = choose(Some("old")).unwrap_err().to_string();
        assert!(text.contains("1: Old 680, which lacks Vulkan 1.3"), "{text}");
        assert!(text.contains("2: Small 770, which is usable"), "{text}");
    }
}
