//! Descriptor sets, update templates and push descriptors.

use std::ffi::c_void;
use std::sync::Arc;

use ash::vk::{
    self, AccessFlags2 as Mask, DescriptorType as Type, Handle, PipelineBindPoint as Point,
};

use super::pipelines::RAY_SHADERS;
use crate::intercept::device::Device;
use crate::intercept::ffi::{Allocator, array, chained, commands, hooks};
use crate::model::{
    Binding, BoundSet, Descriptor, DescriptorSet, Objects, Recorder, SetLayout, View,
};

/// What describes a descriptor.
enum Holds {
    Image,
    Buffer,
    Texels,
    Structure,
}

fn holds(kind: Type) -> Option<Holds> {
    match kind {
        Type::SAMPLER
        | Type::COMBINED_IMAGE_SAMPLER
        | Type::SAMPLED_IMAGE
        | Type::STORAGE_IMAGE
        | Type::INPUT_ATTACHMENT => Some(Holds::Image),
        Type::UNIFORM_BUFFER
        | Type::STORAGE_BUFFER
        | Type::UNIFORM_BUFFER_DYNAMIC
        | Type::STORAGE_BUFFER_DYNAMIC => Some(Holds::Buffer),
        Type::UNIFORM_TEXEL_BUFFER | Type::STORAGE_TEXEL_BUFFER => Some(Holds::Texels),
        Type::ACCELERATION_STRUCTURE_KHR => Some(Holds::Structure),
        _ => None,
    }
}

fn accesses(kind: Type) -> Mask {
    match kind {
        Type::UNIFORM_BUFFER | Type::UNIFORM_BUFFER_DYNAMIC => Mask::UNIFORM_READ,
        Type::COMBINED_IMAGE_SAMPLER | Type::SAMPLED_IMAGE | Type::UNIFORM_TEXEL_BUFFER => {
            Mask::SHADER_SAMPLED_READ
        }
        Type::INPUT_ATTACHMENT => Mask::INPUT_ATTACHMENT_READ,
        _ => Mask::SHADER_STORAGE_READ | Mask::SHADER_STORAGE_WRITE,
    }
}

/// Writes the descriptors that an entry finds in the program's memory at `data`.
fn write_entry(
    objects: &Objects,
    set: &DescriptorSet,
    entry: &vk::DescriptorUpdateTemplateEntry,
    data: *const c_void,
) {
    fn read<T>(at: *const c_void) -> T {
        // SAFETY: by valid usage, a structure for the descriptor's type is there.
        unsafe { at.cast::<T>().read_unaligned() }
    }
    let Some(holds) = holds(entry.descriptor_type) else { return };
    let kind = entry.descriptor_type;
    let descriptor = |index: usize| {
        let at = data.wrapping_byte_add(entry.offset + index * entry.stride);
        let mut descriptor = Descriptor { mask: accesses(kind), ..Descriptor::default() };
        let mut handles = Vec::new();
        match holds {
            Holds::Image => {
                let info: vk::DescriptorImageInfo = read(at);
                if [Type::SAMPLER, Type::COMBINED_IMAGE_SAMPLER].contains(&kind) {
                    handles.push((vk::ObjectType::SAMPLER, info.sampler.as_raw()));
                }
                if kind != Type::SAMPLER {
                    handles.push((vk::ObjectType::IMAGE_VIEW, info.image_view.as_raw()));
                    descriptor.part = objects.image_views.get(&info.image_view).map(View::part);
                    descriptor.layout = Some(info.image_layout);
                }
            }
            Holds::Buffer => {
                let info: vk::DescriptorBufferInfo = read(at);
                descriptor.part = objects.bytes(info.buffer, info.offset, info.range);
            }
            Holds::Texels => {
                let view: vk::BufferView = read(at);
                handles.push((vk::ObjectType::BUFFER_VIEW, view.as_raw()));
                descriptor.part = objects.buffer_views.get(&view).cloned();
            }
            Holds::Structure => descriptor.structure = objects.structures.get(&read(at)).cloned(),
        }
        handles.extend(descriptor.part.iter().map(|it| (it.resource.kind, it.resource.handle)));
        descriptor.objects.extend(handles.into_iter().filter_map(|(kind, handle)| {
            Some((objects.describe_raw(kind, handle), objects.creation(kind, handle)?))
        }));
        Some(descriptor)
    };
    let descriptors = (0..entry.descriptor_count as usize).map(descriptor).collect();
    set.write(entry.dst_binding, entry.dst_array_element, descriptors);
}

fn write(objects: &Objects, set: &DescriptorSet, write: &vk::WriteDescriptorSet) {
    let (data, stride) = match holds(write.descriptor_type) {
        Some(Holds::Image) => (write.p_image_info.cast(), size_of::<vk::DescriptorImageInfo>()),
        Some(Holds::Buffer) => (write.p_buffer_info.cast(), size_of::<vk::DescriptorBufferInfo>()),
        Some(Holds::Texels) => (write.p_texel_buffer_view.cast(), size_of::<vk::BufferView>()),
        Some(Holds::Structure) => {
            let Some(list) = chained!(write, vk::WriteDescriptorSetAccelerationStructureKHR) else {
                return;
            };
            (list.p_acceleration_structures.cast(), size_of::<vk::AccelerationStructureKHR>())
        }
        None => return,
    };
    let entry = vk::DescriptorUpdateTemplateEntry {
        dst_binding: write.dst_binding,
        dst_array_element: write.dst_array_element,
        descriptor_count: write.descriptor_count,
        descriptor_type: write.descriptor_type,
        offset: 0,
        stride,
    };
    write_entry(objects, set, &entry, data);
}

fn set_layout(info: &vk::DescriptorSetLayoutCreateInfo) -> SetLayout {
    use vk::DescriptorBindingFlags as Flags;
    let flags = chained!(info, vk::DescriptorSetLayoutBindingFlagsCreateInfo)
        .map_or(&[][..], |flags| array!(flags.p_binding_flags, flags.binding_count));
    let binding = |(index, one): (usize, &vk::DescriptorSetLayoutBinding)| {
        let flags = flags.get(index).copied().unwrap_or_default();
        let table = flags.contains(Flags::UPDATE_AFTER_BIND) && one.descriptor_count > 1;
        let dynamic = [Type::UNIFORM_BUFFER_DYNAMIC, Type::STORAGE_BUFFER_DYNAMIC]
            .contains(&one.descriptor_type);
        let followed = !table && !flags.contains(Flags::PARTIALLY_BOUND);
        (one.binding, Binding { count: one.descriptor_count, dynamic, followed })
    };
    SetLayout(array!(info.p_bindings, info.binding_count).iter().enumerate().map(binding).collect())
}

fn points_of(stages: vk::ShaderStageFlags) -> impl Iterator<Item = Point> {
    [
        (vk::ShaderStageFlags::ALL_GRAPHICS, Point::GRAPHICS),
        (vk::ShaderStageFlags::COMPUTE, Point::COMPUTE),
        (RAY_SHADERS, Point::RAY_TRACING_KHR),
    ]
    .into_iter()
    .filter_map(move |(own, point)| stages.intersects(own).then_some(point))
}

impl Recorder<'_> {
    fn bind_sets(
        &mut self,
        point: Point,
        first: u32,
        sets: &[vk::DescriptorSet],
        mut offsets: &[u32],
    ) {
        for (number, set) in (first..).zip(sets) {
            let Some((_, set)) = self.objects.sets.get(set) else {
                self.bound.sets.remove(&(point, number));
                continue;
            };
            let own = offsets.split_off(..set.layout.dynamic_before(u32::MAX)).unwrap_or_default();
            self.bound.sets.insert(
                (point, number),
                BoundSet { set: set.clone(), dynamic_offsets: own.to_vec() },
            );
        }
    }

    /// Binds a changed copy of the pushed set, since earlier commands keep the one that they saw.
    fn push(
        &mut self,
        point: Point,
        layout: vk::PipelineLayout,
        number: u32,
        change: impl Fn(&DescriptorSet),
    ) {
        let layouts = self.objects.pipeline_layouts.get(&layout);
        let Some(layout) = layouts.and_then(|sets| sets.get(number as usize)) else { return };
        let set = match self.bound.sets.get(&(point, number)) {
            Some(bound) if bound.set.layout == *layout => bound.set.duplicate(),
            _ => DescriptorSet::new(0, layout.clone()),
        };
        change(&set);
        self.bound
            .sets
            .insert((point, number), BoundSet { set: Arc::new(set), dynamic_offsets: Vec::new() });
    }

    fn push_writes(
        &mut self,
        point: Point,
        layout: vk::PipelineLayout,
        number: u32,
        writes: &[vk::WriteDescriptorSet],
    ) {
        let objects = self.objects;
        self.push(point, layout, number, |set| {
            writes.iter().for_each(|one| write(objects, set, one))
        });
    }

    fn push_template(
        &mut self,
        template: vk::DescriptorUpdateTemplate,
        layout: vk::PipelineLayout,
        number: u32,
        data: *const c_void,
    ) {
        let objects = self.objects;
        let Some((point, entries)) = objects.templates.get(&template) else { return };
        self.push(*point, layout, number, |set| {
            entries.iter().for_each(|entry| write_entry(objects, set, entry, data))
        });
    }
}

hooks! {
    HOOKS, |device: Device, next|

    fn vkCreateDescriptorSetLayout(
        handle: vk::Device, info: &vk::DescriptorSetLayoutCreateInfo, allocator: Allocator,
        out: &mut vk::DescriptorSetLayout,
    ) -> vk::Result {
        device.create(out, |out| next(handle, info, allocator, out), |objects, layout| {
            objects.set_layouts.insert(layout, Arc::new(set_layout(info)));
        })
    }

    fn vkDestroyDescriptorSetLayout(
        handle: vk::Device, layout: vk::DescriptorSetLayout, allocator: Allocator,
    ) {
        device.destroy(layout, |objects| objects.set_layouts.remove(&layout));
        next(handle, layout, allocator);
    }

    fn vkCreateDescriptorPool(
        handle: vk::Device, info: *const c_void, allocator: Allocator, out: &mut vk::DescriptorPool,
    ) -> vk::Result {
        device.create(out, |out| next(handle, info, allocator, out), |_, _| ())
    }

    fn vkDestroyDescriptorPool(handle: vk::Device, pool: vk::DescriptorPool, allocator: Allocator) {
        device.destroy(pool, |objects| objects.sets.retain(|_, (from, _)| *from != pool));
        next(handle, pool, allocator);
    }

    fn vkResetDescriptorPool(
        handle: vk::Device, pool: vk::DescriptorPool, flags: u32,
    ) -> vk::Result {
        device.objects.write().sets.retain(|_, (from, _)| *from != pool);
        next(handle, pool, flags)
    }

    fn vkAllocateDescriptorSets(
        handle: vk::Device, info: &vk::DescriptorSetAllocateInfo, out: *mut vk::DescriptorSet,
    ) -> vk::Result {
        let result = next(handle, info, out);
        if result == vk::Result::SUCCESS {
            let count = info.descriptor_set_count;
            let mut objects = device.objects.write();
            for (&set, layout) in array!(out, count).iter().zip(array!(info.p_set_layouts, count)) {
                let layout = objects.set_layouts.get(layout).cloned().unwrap_or_default();
                let state = Arc::new(DescriptorSet::new(set.as_raw(), layout));
                objects.sets.insert(set, (info.descriptor_pool, state));
            }
        }
        result
    }

    fn vkFreeDescriptorSets(
        handle: vk::Device, pool: vk::DescriptorPool, count: u32, sets: *const vk::DescriptorSet,
    ) -> vk::Result {
        for set in array!(sets, count) {
            device.objects.write().sets.remove(set);
        }
        next(handle, pool, count, sets)
    }

    fn vkUpdateDescriptorSets(
        handle: vk::Device, write_count: u32, writes: *const vk::WriteDescriptorSet,
        copy_count: u32, copies: *const vk::CopyDescriptorSet,
    ) {
        let objects = device.objects.read();
        for one in array!(writes, write_count) {
            if let Some((_, set)) = objects.sets.get(&one.dst_set) {
                write(&objects, set, one);
            }
        }
        for one in array!(copies, copy_count) {
            let sets = [one.src_set, one.dst_set].map(|set| objects.sets.get(&set));
            if let [Some((_, from)), Some((_, to))] = sets {
                let parts = from.read(one.src_binding, one.src_array_element, one.descriptor_count);
                to.write(one.dst_binding, one.dst_array_element, parts);
            }
        }
        drop(objects);
        device.check_pending_elements();
        next(handle, write_count, writes, copy_count, copies);
    }

    fn vkCreateDescriptorUpdateTemplate(
        handle: vk::Device, info: &vk::DescriptorUpdateTemplateCreateInfo, allocator: Allocator,
        out: &mut vk::DescriptorUpdateTemplate,
    ) -> vk::Result {
        device.create(out, |out| next(handle, info, allocator, out), |objects, template| {
            let count = info.descriptor_update_entry_count;
            let entries = array!(info.p_descriptor_update_entries, count);
            objects.templates.insert(template, (info.pipeline_bind_point, entries.to_vec()));
        })
    }

    fn vkDestroyDescriptorUpdateTemplate(
        handle: vk::Device, template: vk::DescriptorUpdateTemplate, allocator: Allocator,
    ) {
        device.destroy(template, |objects| objects.templates.remove(&template));
        next(handle, template, allocator);
    }

    fn vkUpdateDescriptorSetWithTemplate(
        handle: vk::Device, set: vk::DescriptorSet, template: vk::DescriptorUpdateTemplate,
        data: *const c_void,
    ) {
        let objects = device.objects.read();
        if let Some((_, to)) = objects.sets.get(&set)
            && let Some((_, entries)) = objects.templates.get(&template)
        {
            entries.iter().for_each(|entry| write_entry(&objects, to, entry, data));
        }
        drop(objects);
        device.check_pending_elements();
        next(handle, set, template, data);
    }
}

commands! {
    COMMANDS, |recorder|

    fn vkCmdBindDescriptorSets(
        point: Point, layout: vk::PipelineLayout, first: u32,
        count: u32, sets: *const vk::DescriptorSet, offset_count: u32, offsets: *const u32,
    ) {
        recorder.bind_sets(point, first, array!(sets, count), array!(offsets, offset_count))
    }

    fn vkCmdBindDescriptorSets2(info: &vk::BindDescriptorSetsInfoKHR) {
        let sets = array!(info.p_descriptor_sets, info.descriptor_set_count);
        let offsets = array!(info.p_dynamic_offsets, info.dynamic_offset_count);
        for point in points_of(info.stage_flags) {
            recorder.bind_sets(point, info.first_set, sets, offsets);
        }
    }

    fn vkCmdPushDescriptorSet(
        point: Point, layout: vk::PipelineLayout, set: u32,
        count: u32, writes: *const vk::WriteDescriptorSet,
    ) {
        recorder.push_writes(point, layout, set, array!(writes, count))
    }

    fn vkCmdPushDescriptorSet2(info: &vk::PushDescriptorSetInfoKHR) {
        let writes = array!(info.p_descriptor_writes, info.descriptor_write_count);
        for point in points_of(info.stage_flags) {
            recorder.push_writes(point, info.layout, info.set, writes);
        }
    }

    fn vkCmdPushDescriptorSetWithTemplate(
        template: vk::DescriptorUpdateTemplate, layout: vk::PipelineLayout, set: u32,
        data: *const c_void,
    ) {
        recorder.push_template(template, layout, set, data)
    }

    fn vkCmdPushDescriptorSetWithTemplate2(info: &vk::PushDescriptorSetWithTemplateInfoKHR) {
        recorder.push_template(info.descriptor_update_template, info.layout, info.set, info.p_data)
    }
}
