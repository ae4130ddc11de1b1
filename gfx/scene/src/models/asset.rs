//! What the GPU holds of one model, for as long as an entity shows it.

use std::sync::Arc;

use kelson_gfx_core::Gpu;
use kelson_gfx_models::{GpuModel, Model, Part, Pose};
use kelson_runtime::Handle;

use super::material::{Palette, Pictures};
use crate::Step;

/// The address of a model, which its asset keeps from being reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct AssetId(usize);

impl AssetId {
    pub(super) fn of(model: &Arc<Model>) -> Self {
        Self(Arc::as_ptr(model).addr())
    }
}

pub(super) struct Asset {
    pub(super) model: Arc<Model>,
    pub(super) parts: Vec<Part>,
    pub(super) rest: Pose,
    pub(super) geometry: Handle<GpuModel>,
    pub(super) pictures: Pictures,
    /// What the geometry had come to when this update first asked.
    seen: Option<Option<Result<(), ()>>>,
    reported: bool,
}

impl Asset {
    pub(super) fn new(gpu: &Gpu, palette: &Palette, model: &Arc<Model>) -> Self {
        model.warnings().iter().for_each(|it| log::warn!("{}: {it}", model.path().display()));
        Self {
            model: model.clone(),
            parts: model.parts().collect(),
            rest: model.rest_pose(),
            geometry: GpuModel::load(gpu, model.clone()),
            pictures: palette.request(model),
            seen: None,
            reported: false,
        }
    }

    /// Keeps it through this update, and says whether it can be drawn, once that is known.
    pub(super) fn touch(
        &mut self,
        palette: &Palette,
        step: &mut Step<'_>,
    ) -> Option<Result<(), ()>> {
        *self.seen.get_or_insert_with(|| {
            self.pictures.poll(&self.model, palette, step);
            Some(step.poll(&self.geometry)?.map(drop).map_err(|error| {
                if !std::mem::replace(&mut self.reported, true) {
                    log::error!("{} is not shown: {error}", self.model.path().display());
                }
            }))
        })
    }

    /// Says whether any entity showed it.
    pub(super) fn end_update(&mut self) -> bool {
        self.seen.take().is_some()
    }
}
