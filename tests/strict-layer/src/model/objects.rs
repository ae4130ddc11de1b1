//! A device's objects, as far as they lead from a command to a resource.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use ash::vk::{self, Handle};

use super::{
    Addresses, DescriptorSet, Memory, Part, Resource, SetLayout, Shader, Shape, Structure, Use,
    View,
};
use crate::Object;

type Key = (vk::ObjectType, u64);

#[derive(Default)]
pub(crate) struct Objects {
    /// What the program must destroy, each with the number of its creation.
    live: HashMap<Key, u64>,
    created: u64,
    pub(crate) names: HashMap<Key, Arc<str>>,

    pub(crate) memories: HashMap<vk::DeviceMemory, Arc<Memory>>,
    /// The allocations that came through a file descriptor.
    pub(crate) imported: HashSet<vk::DeviceMemory>,
    /// The semaphores that another API or process may wait for.
    pub(crate) external_semaphores: HashSet<vk::Semaphore>,
    /// Two resources have been bound to the same bytes.
    pub(crate) has_aliases: bool,
    /// Images whose memory is not followed.
    pub(crate) free_to_alias: HashSet<vk::Image>,
    pub(crate) buffers: HashMap<vk::Buffer, Arc<Resource>>,
    pub(crate) images: HashMap<vk::Image, Arc<Resource>>,
    pub(crate) buffer_views: HashMap<vk::BufferView, Part>,
    pub(crate) image_views: HashMap<vk::ImageView, View>,
    pub(crate) structures: HashMap<vk::AccelerationStructureKHR, Arc<Structure>>,
    pub(crate) addresses: Addresses,
    /// The memory of each buffer, and its offset there.
    pub(crate) bindings: HashMap<vk::Buffer, (vk::DeviceMemory, u64)>,
    /// The driver's mappings: the exposed address of each, and its bytes of the memory.
    pub(crate) mappings: HashMap<vk::DeviceMemory, (usize, std::ops::Range<u64>)>,
    /// How many values each query of a pool gives.
    pub(crate) query_pools: HashMap<vk::QueryPool, u32>,
    pub(crate) pool_families: HashMap<vk::CommandPool, u32>,
    pub(crate) swapchains: HashMap<vk::SwapchainKHR, Swapchain>,
    pub(crate) render_passes: HashMap<vk::RenderPass, Vec<Attachment>>,
    pub(crate) framebuffers: HashMap<vk::Framebuffer, Vec<vk::ImageView>>,
    pub(crate) shaders: HashMap<vk::ShaderModule, Shader>,
    pub(crate) pipelines: HashMap<vk::Pipeline, Arc<Pipeline>>,
    pub(crate) pipeline_layouts: HashMap<vk::PipelineLayout, Vec<Arc<SetLayout>>>,
    pub(crate) set_layouts: HashMap<vk::DescriptorSetLayout, Arc<SetLayout>>,
    pub(crate) sets: HashMap<vk::DescriptorSet, (vk::DescriptorPool, Arc<DescriptorSet>)>,
    pub(crate) templates: HashMap<
        vk::DescriptorUpdateTemplate,
        (vk::PipelineBindPoint, Vec<vk::DescriptorUpdateTemplateEntry>),
    >,
}

pub(crate) struct Swapchain {
    pub(crate) shape: Shape,
    pub(crate) sharing: vk::SharingMode,
    pub(crate) images: Vec<vk::Image>,
    pub(crate) expired: bool,
}

/// How a classic render pass begins with one attachment.
pub(crate) struct Attachment {
    pub(crate) format: vk::Format,
    /// For colour or depth, and for stencil.
    pub(crate) starts: [(vk::AttachmentLoadOp, vk::ImageLayout); 2],
}

#[derive(Default)]
pub(crate) struct Pipeline {
    /// What its shaders do with each (set, binding) that they use.
    pub(crate) bindings: BTreeMap<(u32, u32), Use>,
    /// The stages that use each of those.
    pub(crate) stages: BTreeMap<(u32, u32), vk::PipelineStageFlags2>,
    pub(crate) vertices: Vec<VertexBinding>,
    pub(crate) dynamic_stride: bool,
}

pub(crate) struct VertexBinding {
    pub(crate) binding: u32,
    pub(crate) stride: u64,
    /// `None` where a divisor may apply.
    pub(crate) rate: Option<vk::VertexInputRate>,
    /// The bytes of one element from its first attribute to the end of its last.
    pub(crate) attributes: std::ops::Range<u64>,
}

impl Objects {
    pub(crate) fn add<H: Handle>(&mut self, handle: H) {
        self.created += 1;
        self.live.insert((H::TYPE, handle.as_raw()), self.created);
    }

    /// Returns what the object was, if it was live.
    pub(crate) fn remove<H: Handle>(&mut self, handle: H) -> Option<Object> {
        let key = (H::TYPE, handle.as_raw());
        let name = self.names.remove(&key);
        self.live.remove(&key).map(|_| Object { kind: key.0, handle: key.1, name })
    }

    /// The number of a live object's creation.
    pub(crate) fn creation(&self, kind: vk::ObjectType, handle: u64) -> Option<u64> {
        self.live.get(&(kind, handle)).copied()
    }

    /// In the order of their creation.
    pub(crate) fn live(&self) -> Vec<Object> {
        let ordered: BTreeMap<_, _> = self.live.iter().map(|(key, number)| (number, key)).collect();
        ordered.into_values().map(|&(kind, handle)| self.describe_raw(kind, handle)).collect()
    }

    pub(crate) fn describe<H: Handle>(&self, handle: H) -> Object {
        self.describe_raw(H::TYPE, handle.as_raw())
    }

    pub(crate) fn describe_raw(&self, kind: vk::ObjectType, handle: u64) -> Object {
        Object { kind, handle, name: self.names.get(&(kind, handle)).cloned() }
    }

    pub(crate) fn add_image(&mut self, image: vk::Image, shape: Shape, sharing: vk::SharingMode) {
        self.images.insert(image, Resource::new(image, shape, sharing));
    }

    pub(crate) fn note_address(&mut self, buffer: vk::Buffer, address: vk::DeviceAddress) {
        if let Some(resource) = self.buffers.get(&buffer) {
            self.addresses.add_buffer(resource, address);
        }
    }

    pub(crate) fn forget_buffer(&mut self, buffer: vk::Buffer) {
        self.buffers.remove(&buffer).inspect(Resource::unbind);
        self.bindings.remove(&buffer);
        self.addresses.forget_buffer(buffer);
    }

    pub(crate) fn forget_image(&mut self, image: vk::Image) {
        self.free_to_alias.remove(&image);
        self.images.remove(&image).inspect(Resource::unbind);
    }

    pub(crate) fn bytes(&self, buffer: vk::Buffer, offset: u64, size: u64) -> Option<Part> {
        Some(self.buffers.get(&buffer)?.bytes(offset, size))
    }

    pub(crate) fn subresources(
        &self,
        image: vk::Image,
        range: vk::ImageSubresourceRange,
    ) -> Option<Part> {
        Some(self.images.get(&image)?.subresources(range))
    }
}
