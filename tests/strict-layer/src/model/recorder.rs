//! Command buffers, as lists of what each command will do to ownership when it is submitted.

use std::collections::HashMap;
use std::sync::Arc;

use ash::vk;

use super::{
    Addressed, Descriptor, DescriptorSet, Handover, Objects, Part, Pipeline, StructureUse, Use,
};
use crate::{Command, Config};

#[derive(Clone)]
pub(crate) enum Step {
    Use(Part, Use),
    Descriptors(Reference),
    Handover(Arc<Handover>),
    Addressed(Addressed),
    /// It is [resolved](super::Resolver) into addressed steps when the batch is checked.
    Structures(Arc<StructureUse>),
}

/// A command's use of one binding. The set is read at submit, since it may be updated after it is
/// bound.
#[derive(Clone)]
pub(crate) struct Reference {
    pub(super) bound: BoundSet,
    pub(super) binding: u32,
    /// The one that is used, if the binding is a table. Otherwise all are.
    pub(super) element: Option<u32>,
    pub(super) usage: Use,
    pub(super) stages: vk::PipelineStageFlags2,
}

impl Reference {
    pub(super) fn descriptors(&self) -> Vec<Descriptor> {
        let elements = self.element.map_or(0..=u32::MAX, |one| one..=one);
        self.bound.set.placed(self.binding, elements, &self.bound.dynamic_offsets)
    }
}

#[derive(Clone)]
pub(crate) struct Recorded {
    pub(crate) command: Command,
    pub(crate) steps: Vec<Step>,
}

pub(crate) struct CommandBuffer {
    pub(crate) pool: vk::CommandPool,
    /// The family of its pool.
    pub(crate) family: u32,
    /// Shared with the batches that have not been checked yet.
    pub(crate) commands: Arc<Vec<Recorded>>,
    pub(crate) bound: Bound,
}

#[derive(Default)]
pub(crate) struct Bound {
    pub(crate) pipelines: HashMap<vk::PipelineBindPoint, Arc<Pipeline>>,
    pub(crate) sets: HashMap<(vk::PipelineBindPoint, u32), BoundSet>,
    pub(crate) vertices: HashMap<u32, BoundVertices>,
    /// The bytes, and the size of one index.
    pub(crate) indices: Option<(Part, u64)>,
    /// By binding, the elements of tables that push constants name.
    pub(crate) elements: HashMap<u32, u32>,
}

#[derive(Clone)]
pub(crate) struct BoundSet {
    pub(crate) set: Arc<DescriptorSet>,
    pub(crate) dynamic_offsets: Vec<u32>,
}

#[derive(Default)]
pub(crate) struct BoundVertices {
    pub(crate) part: Option<Part>,
    pub(crate) dynamic_stride: u64,
}

/// Notes what one command does.
pub(crate) struct Recorder<'a> {
    pub(crate) objects: &'a Objects,
    pub(crate) bound: &'a mut Bound,
    pub(crate) recorded: &'a mut Recorded,
}

impl CommandBuffer {
    pub(crate) fn new(pool: vk::CommandPool, family: u32) -> Self {
        Self { pool, family, commands: Arc::default(), bound: Bound::default() }
    }

    pub(crate) fn record<'a>(
        &'a mut self,
        name: &'static str,
        objects: &'a Objects,
    ) -> Recorder<'a> {
        let command = Command { name, barriers: Vec::new() };
        let recorded =
            Arc::make_mut(&mut self.commands).push_mut(Recorded { command, steps: Vec::new() });
        Recorder { objects, bound: &mut self.bound, recorded }
    }
}

impl Recorder<'_> {
    /// `part` is `None` for a resource that is not followed.
    pub(crate) fn touch(&mut self, part: Option<Part>, usage: Use) {
        self.recorded.steps.extend(part.map(|part| Step::Use(part, usage)));
    }

    pub(crate) fn touch_bytes(&mut self, buffer: vk::Buffer, offset: u64, size: u64, usage: Use) {
        self.touch(self.objects.bytes(buffer, offset, size), usage);
    }

    /// Notes the descriptors that the bound pipeline uses.
    pub(crate) fn run_shaders(&mut self, point: vk::PipelineBindPoint) {
        let Some(pipeline) = self.bound.pipelines.get(&point) else { return };
        let steps = &mut self.recorded.steps;
        // A binding that only writes must not take ownership for one that reads the same bytes.
        for overwrites in [false, true] {
            for (&(set, binding), &usage) in &pipeline.bindings {
                if let Some(bound) = self.bound.sets.get(&(point, set))
                    && let Some(declared) = bound.set.layout.0.get(&binding)
                    && (usage == Use::Overwrite) == overwrites
                {
                    let element = match self.bound.elements.get(&binding) {
                        _ if declared.followed => None,
                        None | Some(&Config::NO_ELEMENT) => continue,
                        Some(&element) => Some(element),
                    };
                    let bound = bound.clone();
                    let stages = pipeline.stages[&(set, binding)];
                    steps.push(Step::Descriptors(Reference {
                        bound,
                        binding,
                        element,
                        usage,
                        stages,
                    }));
                }
            }
        }
    }
}
