//! The model over time: animated, and from some moment on a ragdoll.

use std::sync::Arc;

use kelson_gfx::debug::Drawer;
use kelson_gfx::model::{BoneCollider, Bounds, Model, Pose};
use kelson_gfx::overlay::{ForceReport, Motion, PhysicsOverlay};

use super::Args;
#[cfg(feature = "rapier")]
use super::ragdoll::Ragdoll;

pub(super) struct Subject {
    pub(super) model: Arc<Model>,
    pub(super) clip: Option<usize>,
    pub(super) colliders: Vec<BoneCollider>,
    pub(super) ragdoll_at: Option<f32>,
    pub(super) time: f32,
    pub(super) pose: Pose,
    #[cfg(feature = "rapier")]
    ragdoll: Option<Ragdoll>,
}

impl Subject {
    pub(super) fn new(model: Arc<Model>, clip: Option<usize>, args: &Args) -> Self {
        let fit = args.fit || (args.ragdoll_at.is_some() && model.colliders().is_empty());
        Self {
            colliders: if fit { model.fit_colliders() } else { model.colliders().to_vec() },
            pose: model.rest_pose(),
            model,
            clip,
            ragdoll_at: args.ragdoll_at,
            time: 0.0,
            #[cfg(feature = "rapier")]
            ragdoll: None,
        }
    }

    pub(super) fn warnings(&self) -> Vec<String> {
        let mut warnings = self.model.warnings().to_vec();
        if self.ragdoll_at.is_some() && self.colliders.is_empty() {
            warnings.push("there is no ragdoll: no bone has a collider or moves any skin".into());
        }
        warnings
    }

    /// While it is a ragdoll, time only goes forward.
    pub(super) fn seek(&mut self, time: f32) {
        self.time = time;
        let hand_off = self.ragdoll_at.filter(|&at| at <= time && !self.colliders.is_empty());
        if let Some(clip) = self.clip.map(|clip| &self.model.clips()[clip]) {
            self.pose.animate(clip, clip.looped(hand_off.unwrap_or(time)));
        } else {
            self.pose = self.model.rest_pose();
        }
        #[cfg(feature = "rapier")]
        {
            let ragdoll = self.ragdoll.take();
            self.ragdoll = hand_off.map(|at| ragdoll.unwrap_or_else(|| Ragdoll::new(self, at)));
            if let Some(ragdoll) = &mut self.ragdoll {
                self.pose.clone_from(ragdoll.run_until(time));
            }
        }
    }

    /// Around the mesh and the joints.
    pub(super) fn bounds(&self) -> Bounds {
        let joints = self.model.skeleton(&self.pose);
        joints.iter().fold(self.model.bounds(&self.pose), |all, it| all.with_point(it.position()))
    }

    pub(super) fn force_report(&self) -> Option<ForceReport> {
        #[cfg(feature = "rapier")]
        if let Some(ragdoll) = &self.ragdoll {
            return Some(ragdoll.simulation.forces.report());
        }
        None
    }

    pub(super) fn draw_physics(&self, debug: &Drawer, overlay: PhysicsOverlay) {
        #[cfg(feature = "rapier")]
        if let Some(ragdoll) = &self.ragdoll {
            return overlay.world(debug, &ragdoll.simulation.world);
        }
        for collider in &self.colliders {
            overlay.collider(debug, &collider.in_world(&self.pose), Motion::Kinematic);
        }
    }
}
