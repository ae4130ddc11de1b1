//! Handles that move, rotate and scale an object with the pointer.
//!
//! They know nothing of windows or scenes: a camera, a pointer and a placement go in, and shapes and a
//! new placement come out. A drag is always measured from where it began, so that errors do not add
//! up, and snapping loses nothing of a slow movement.
//!
//! The transform-gizmo crate would bring egui's painting crates into every build, and it draws
//! triangles of its own.

mod drag;
mod layout;
#[cfg(test)]
mod tests;
mod viewport;

use glam::{Affine3A, Quat, Vec2, Vec3};
use kelson_gfx_core::Camera;

use self::drag::Drag;
use self::layout::{Layout, Part};
use self::viewport::Viewport;
use crate::Drawer;

/// Where an object is in the world.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Placement {
    /// Its position.
    pub translation: Vec3,
    /// Its orientation.
    pub rotation: Quat,
    /// Its size along its own axes.
    pub scale: Vec3,
}

impl Placement {
    /// At the origin, upright and of its own size.
    pub const IDENTITY: Self =
        Self { translation: Vec3::ZERO, rotation: Quat::IDENTITY, scale: Vec3::ONE };
}

impl From<Placement> for Affine3A {
    fn from(Placement { translation, rotation, scale }: Placement) -> Self {
        Self::from_scale_rotation_translation(scale, rotation, translation)
    }
}

/// The mouse, or whatever stands for it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Pointer {
    /// Pixels from the top left corner of the view. `None` while it is elsewhere.
    pub position: Option<Vec2>,
    /// Whether its main button is held.
    pub down: bool,
}

/// What [`Handles`] change.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum HandleMode {
    /// Arrows move along an axis, squares in a plane, and the dot across the view.
    #[default]
    Move,
    /// Three rings turn about an axis, and the outer one about the line of sight.
    Rotate,
    /// Boxes scale along an axis of the object, and the dot along all three.
    Scale,
}

/// Handles for one object. Keep them from frame to frame, and [`update`](Self::update) them in each.
///
/// ```
/// # use kelson_gfx::debug::{Drawer, HandleMode, Handles, Placement, Pointer};
/// # use kelson_gfx::{Orbit, glam::{Vec2, Vec3}};
/// # let (debug, camera) = (Drawer::new(), Orbit::new(Vec3::ZERO, 5.0).camera(2.0));
/// let mut handles = Handles::new(HandleMode::Move);
/// handles.snap_distance = 0.25;
/// let mut placement = Placement::IDENTITY;
///
/// // In each frame:
/// let pointer = Pointer { position: Some(Vec2::new(450.0, 210.0)), down: false };
/// handles.update(&debug, &camera, Vec2::new(800.0, 400.0), pointer, &mut placement);
/// ```
#[derive(Clone, Debug)]
pub struct Handles {
    /// What they change. A drag that has begun keeps its mode.
    pub mode: HandleMode,
    /// Whether they move and rotate along the object's axes, in place of the world's.
    pub local: bool,
    /// The length of an axis, in pixels at any distance.
    pub size: f32,
    /// A drag moves by whole multiples of this, unless it is 0.
    pub snap_distance: f32,
    /// A drag turns by whole multiples of this many radians, unless it is 0.
    pub snap_angle: f32,
    /// A drag scales by 1 plus a whole multiple of this, unless it is 0.
    pub snap_scale: f32,
    hovered: Option<Part>,
    drag: Option<Drag>,
    was_down: bool,
}

impl Handles {
    /// Handles of 100 pixels along the world's axes, which do not snap.
    #[inline]
    pub fn new(mode: HandleMode) -> Self {
        Self {
            mode,
            local: false,
            size: 100.0,
            snap_distance: 0.0,
            snap_angle: 0.0,
            snap_scale: 0.0,
            hovered: None,
            drag: None,
            was_down: false,
        }
    }

    /// Follows the pointer and draws the handles, for a view of `size` pixels. It returns whether
    /// it has changed `placement`.
    ///
    /// Give it a drawer that is not [`transformed`](Drawer::transformed). While its channel is
    /// off, and unless drawing is [`ENABLED`](crate::ENABLED), the handles are not there.
    #[inline]
    pub fn update(
        &mut self,
        debug: &Drawer,
        camera: &Camera,
        size: Vec2,
        pointer: Pointer,
        placement: &mut Placement,
    ) -> bool {
        let pressed = !std::mem::replace(&mut self.was_down, pointer.down) && pointer.down;
        if !debug.is_shown() {
            self.hovered = None;
            self.drag = None;
            return false;
        }
        let before = *placement;
        self.follow(&Viewport::new(camera, size), debug, pointer, pressed, placement);
        *placement != before
    }

    fn follow(
        &mut self,
        viewport: &Viewport,
        debug: &Drawer,
        pointer: Pointer,
        pressed: bool,
        placement: &mut Placement,
    ) {
        let position = pointer.position.filter(|position| position.is_finite());
        // The release may come with the last of the movement.
        if let (Some(drag), Some(position)) = (&mut self.drag, position) {
            let step = match drag.layout.mode {
                HandleMode::Move => self.snap_distance,
                HandleMode::Rotate => self.snap_angle,
                HandleMode::Scale => self.snap_scale,
            };
            *placement = drag.follow(viewport, position, step).unwrap_or(*placement);
        }
        self.drag.take_if(|_| !pointer.down);

        let mode = self.drag.as_ref().map_or(self.mode, |drag| drag.layout.mode);
        let layout = Layout::new(viewport, placement, mode, self.local, self.size);
        // A button that was pressed elsewhere picks nothing up on its way.
        let free = self.drag.is_none() && (pressed || !pointer.down);
        let target = layout.zip(position).filter(|_| free);
        self.hovered = target.and_then(|(layout, position)| layout.pick(viewport, position));
        if let (true, Some(part), Some((layout, position))) = (pressed, self.hovered, target) {
            self.drag = Drag::new(viewport, layout, part, position, *placement);
        }

        if let Some(layout) = layout {
            layout.draw(debug, self.drag.as_ref().map(|drag| drag.part).or(self.hovered));
            self.drag.iter().for_each(|drag| drag.draw(debug, layout.center));
        }
    }

    /// Whether the pointer is over a handle or is dragging one. Keep it from your camera meanwhile.
    pub fn wants_pointer(&self) -> bool {
        self.hovered.is_some() || self.drag.is_some()
    }

    /// Where the object was when the drag began, while there is one: what to undo to.
    pub fn drag_start(&self) -> Option<Placement> {
        self.drag.as_ref().map(|drag| drag.start)
    }

    /// Ends a drag, and puts the object back.
    pub fn cancel(&mut self, placement: &mut Placement) {
        if let Some(drag) = self.drag.take() {
            *placement = drag.start;
        }
    }
}

impl Default for Handles {
    #[inline]
    fn default() -> Self {
        Self::new(HandleMode::default())
    }
}
