//! The interface of a rendering component.

use std::any::Any;
use std::fmt;
use std::time::Duration;

use hecs::World;
use kelson_rhi::{Encoder, Pass, Result, Targets};
use kelson_runtime::Handle;

use super::{Phase, View};

/// Draws every entity that has some component. The built-in ones use nothing but this interface.
///
/// A renderer keeps what it needs on the GPU by [`Entity`](super::Entity), and drops it in
/// [`update`](Self::update) when the component has gone. No method may block. Errors are for the
/// device's failures and misuse: for a bad asset, log once and draw a placeholder.
///
/// ```
/// use kelson_gfx::pipelines::LivePipeline;
/// use kelson_gfx::rhi::{Pass, Result};
/// use kelson_gfx::scene::{Phase, Renderer, View, WorldTransform};
///
/// struct Marker;
/// struct Markers(LivePipeline); // built for `Phase::Opaque.targets()`
///
/// impl Renderer for Markers {
///     fn draw(&mut self, phase: Phase, pass: &mut Pass<'_>, view: &View<'_>) -> Result<()> {
///         let (Phase::Opaque, Some(pipeline)) = (phase, self.0.try_get()) else { return Ok(()) };
///         pass.pipeline(&pipeline)?;
///         pass.push(0, &[view.uniforms()])?;
///         for place in view.world.query::<&WorldTransform>().with::<&Marker>().iter() {
///             pass.constants(&place.0)?;
///             pass.draw(0..3, 0..1)?;
///         }
///         Ok(())
///     }
/// }
/// ```
pub trait Renderer: Any + Send {
    /// Advances time, once in each [`Scene::update`](super::Scene::update), after the entities have
    /// been placed. It may submit to any queue.
    ///
    /// # Errors
    /// An error ends the update.
    fn update(&mut self, _world: &mut World, _step: &mut Step<'_>) -> Result<()> {
        Ok(())
    }

    /// Culls, copies and dispatches, once for each picture and before its first pass.
    ///
    /// # Errors
    /// An error ends the picture.
    fn prepare(&mut self, _encoder: &mut Encoder, _view: &View<'_>) -> Result<()> {
        Ok(())
    }

    /// Draws what belongs to `phase`. The viewport and the scissor must be left covering the pass.
    ///
    /// # Errors
    /// An error ends the picture.
    fn draw(&mut self, phase: Phase, pass: &mut Pass<'_>, view: &View<'_>) -> Result<()>;
}

/// One update of a scene.
#[derive(Debug)]
pub struct Step<'a> {
    /// The time since the update before.
    pub elapsed: Duration,
    /// The targets of [`Phase::Overlay`] in the picture that
    /// [`finish_loading`](super::Scene::finish_loading) prepares for, and else `None`. Ask for your
    /// pipelines for them, and it waits for those too.
    pub overlay_targets: Option<Targets>,
    loads: &'a mut Vec<Wait>,
}

impl<'a> Step<'a> {
    pub(super) fn new(
        elapsed: Duration,
        overlay_targets: Option<Targets>,
        loads: &'a mut Vec<Wait>,
    ) -> Self {
        Self { elapsed, overlay_targets, loads }
    }

    /// The handle's result if it has one. If not, the scene counts as
    /// [loading](super::Scene::is_loading) until the next update.
    pub fn poll<'h, T: Send + Sync + 'static>(
        &mut self,
        handle: &'h Handle<T>,
    ) -> Option<Result<&'h T, kelson_runtime::Error>> {
        let result = handle.try_result();
        if result.is_none() {
            handle.start();
            self.loads.push(Wait::on(handle));
        }
        result
    }
}

/// An unfinished handle of any type.
pub(super) struct Wait(Box<dyn FnOnce() + Send>);

impl Wait {
    fn on<T: Send + Sync + 'static>(handle: &Handle<T>) -> Self {
        let handle = handle.clone();
        // A failure is for the renderer to report, when it next polls.
        Self(Box::new(move || drop(handle.wait())))
    }

    pub(super) fn unless_finished<T: Send + Sync + 'static>(handle: &Handle<T>) -> Option<Self> {
        (!handle.is_finished()).then(|| Self::on(handle))
    }

    pub(super) fn finish(self) {
        self.0();
    }
}

impl fmt::Debug for Wait {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Wait")
    }
}
