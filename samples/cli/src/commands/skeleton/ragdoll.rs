//! The simulation of the model after its hand-off.

use kelson_gfx::glam::Mat4;
use kelson_gfx::model::{Bounds, Pose};
use kelson_gfx::physics::{CharacterDesc, CharacterId, Simulation};

use super::subject::Subject;

/// A ragdoll that has not come to rest by then never will.
const MOST_SECONDS: f32 = 120.0;

pub(super) struct Ragdoll {
    pub(super) simulation: Simulation,
    character: CharacterId,
    hand_off: f32,
    steps: u32,
}

impl Ragdoll {
    /// The subject must be in its pose of `hand_off`.
    pub(super) fn new(subject: &Subject, hand_off: f32) -> Self {
        // glTF's unit is the metre, but a fox 150 long would seem to fall in slow motion.
        let size = subject.bounds().size().max_element();
        let is_plausible = (0.3..=4.0).contains(&size) || !size.is_normal();
        let mut simulation =
            Simulation::with_length_unit(if is_plausible { 1.0 } else { size / 2.0 });
        simulation.add_ground(floor(subject));
        simulation.forces.set_enabled(true);

        // One animated step gives the bodies their velocities. It stays inside the clip, whose
        // end may be nothing like its start.
        let clip = subject.clip.map(|clip| &subject.model.clips()[clip]);
        let end = clip.map_or(0.0, |clip| clip.looped(hand_off));
        let step = simulation.world.integration_parameters.dt;
        let run_up = step.min(end);
        let desc = CharacterDesc::new(subject.model.clone()).colliders(subject.colliders.clone());
        let start = (end - run_up).next_down().max(0.0);
        let character = simulation.spawn(desc.clip(subject.clip, start));
        if run_up > step * 0.01 {
            simulation.world.integration_parameters.dt = run_up;
            simulation.step();
            simulation.world.integration_parameters.dt = step;
        }
        simulation.set_ragdoll(character, true);
        Self { simulation, character, hand_off, steps: 0 }
    }

    pub(super) fn run_until(&mut self, time: f32) -> &Pose {
        let step = self.simulation.world.integration_parameters.dt;
        let steps = ((time - self.hand_off).min(MOST_SECONDS) / step).round() as u32;
        while self.steps < steps {
            self.simulation.step();
            self.steps += 1;
        }
        self.simulation.character(self.character).expect("it is never despawned").pose()
    }
}

/// The lowest point of the mesh and the colliders.
fn floor(subject: &Subject) -> f32 {
    let boxes = subject.colliders.iter().map(|collider| {
        let placed = collider.in_world(&subject.pose);
        let half = placed.shape.half_extents();
        let to_world = Mat4::from_rotation_translation(placed.rotation, placed.position);
        Bounds { min: -half, max: half }.transformed(to_world)
    });
    let lowest = boxes.fold(subject.model.bounds(&subject.pose), Bounds::union).min.y;
    if lowest.is_finite() { lowest } else { 0.0 }
}
