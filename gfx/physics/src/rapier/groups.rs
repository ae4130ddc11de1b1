//! Collision groups by name.

use kelson_gfx_models::BoneCollider;
use rapier3d::geometry::{Group, InteractionGroups};

const DEFAULT: &str = "default";

/// Gives each name of a collision group one of rapier's 32 bits. A world should have one of these.
///
/// A collider whose groups you leave alone is in all of them, so every mask with a name lets it in.
#[derive(Clone, Debug, Default)]
pub struct CollisionGroups {
    names: Vec<String>,
}

impl CollisionGroups {
    /// The bit of a name, in any letter case. All names after the 31st share the last bit.
    pub(crate) fn group(&mut self, name: &str) -> Group {
        let name = name.to_lowercase();
        let index = self.names.iter().position(|it| *it == name).unwrap_or_else(|| {
            if self.names.len() >= 32 {
                log::warn!(
                    "collision group {name:?} is taken for {:?}: 32 is the most",
                    self.names[31]
                );
            }
            self.names.push(name);
            self.names.len() - 1
        });
        Group::from(1 << index.min(31))
    }

    pub(super) fn of(&mut self, collider: &BoneCollider) -> InteractionGroups {
        let membership = self.group(collider.group.as_deref().unwrap_or(DEFAULT));
        let filter = collider.mask.as_ref().map_or(Group::ALL, |mask| {
            mask.iter().fold(Group::NONE, |all, name| all | self.group(name))
        });
        InteractionGroups::all().with_memberships(membership).with_filter(filter)
    }
}
