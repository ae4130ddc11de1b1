//! What the GPU holds of one model, for as long as an entity shows it.

use std::collections::HashSet;
use std::sync::Arc;

use kelson_gfx_core::{DepthOrder, LoadOptions};
use kelson_gfx_models::pass::{
    Materials, MeshPhase, Missing, Output, RenderModel, Shading, Textures,
};
use kelson_gfx_models::{GpuModel, Model, Pose};
use kelson_rhi::Result;

use crate::{Phase, Step};

/// The phases in which models are drawn.
pub(super) const PHASES: [(Phase, MeshPhase); 3] = [
    (Phase::Shadow, MeshPhase::Shadow),
    (Phase::Opaque, MeshPhase::Opaque),
    (Phase::Transparent, MeshPhase::Blended),
];

/// How far an asset's buffers have come.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Status {
    Pending,
    Ready,
    Failed,
}

pub(super) struct Asset {
    model: Arc<Model>,
    pub(super) shown: Arc<RenderModel>,
    pub(super) rest: Pose,
    /// As of when this update first asked.
    status: Option<Status>,
    /// Whether pipelines have been requested for solid copies, and for faded ones.
    requested: [bool; 2],
    /// The failures that have been logged: a texture's index, or `None` for the buffers.
    logged: HashSet<Option<usize>>,
}

impl Asset {
    pub(super) fn new(
        model: &Arc<Model>,
        shading: &Shading,
        textures: (&Textures, LoadOptions),
    ) -> Result<Self> {
        model.warnings().iter().for_each(|it| log::warn!("{}: {it}", model.path().display()));
        let cache = textures.0.cache();
        let materials = Materials::load(model, shading, textures, Missing::Placeholder)?;
        Ok(Self {
            model: model.clone(),
            shown: RenderModel::new(GpuModel::load(cache.gpu(), model.clone()), materials),
            rest: model.rest_pose(),
            status: None,
            requested: [false; 2],
            logged: HashSet::new(),
        })
    }

    /// Asks for every pipeline that a picture of such a copy could need.
    pub(super) fn request(&mut self, shading: &Shading, faded: bool) {
        if std::mem::replace(&mut self.requested[usize::from(faded)], true) {
            return;
        }
        for (ours, phase) in PHASES {
            let targets = ours.targets().expect("only the overlay's are the caller's");
            let output = Output { phase, targets, depth_order: DepthOrder::Reversed };
            shading.request(&self.shown.materials, output, faded);
        }
    }

    /// For when the shading has been replaced.
    pub(super) fn forget_pipelines(&mut self) {
        self.requested = [false; 2];
    }

    /// Keeps it through this update, and logs each failure once.
    pub(super) fn poll(&mut self, step: &mut Step<'_>) -> Status {
        *self.status.get_or_insert_with(|| {
            let path = self.model.path().display();
            self.shown.materials.textures().iter().for_each(|texture| drop(step.poll(texture)));
            self.shown.materials.measuring().into_iter().for_each(|it| drop(step.poll(it)));
            for (texture, error) in self.shown.materials.failures() {
                if self.logged.insert(Some(texture)) {
                    log::error!("a texture of {path} is not shown: {error}");
                }
            }
            match step.poll(&self.shown.geometry) {
                None => Status::Pending,
                Some(Ok(_)) => Status::Ready,
                Some(Err(error)) => {
                    if self.logged.insert(None) {
                        log::error!("{path} is not shown: {error}");
                    }
                    Status::Failed
                }
            }
        })
    }

    /// Says whether any entity showed it.
    pub(super) fn end_update(&mut self) -> bool {
        self.status.take().is_some()
    }
}
