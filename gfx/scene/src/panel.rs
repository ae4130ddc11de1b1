//! A graph as a component of a scene.

use std::collections::HashSet;

use glam::{UVec2, Vec2, Vec3};
use kelson_gfx_core::setters;
use kelson_gfx_core::{Camera, Gpu};
use kelson_gfx_graph::{Diagram, GraphRenderer, GraphStyle, GraphView};
use kelson_rhi::{Pass, Result};
use kelson_runtime::Handle;

use crate::{Phase, Renderer, Step, View, World, WorldTransform};

/// Shows a graph that is centred on its entity, faces the camera, and lies over all models.
///
/// Nothing shows until the layout has finished. If it fails, that is logged once.
///
/// ```no_run
/// # use kelson_gfx::graph::{Graph, GraphPanel, Layout};
/// # use kelson_gfx::scene::{Scene, Transform};
/// # fn f(gpu: &kelson_gfx::Gpu, scene: &mut Scene, trace: &kelson_gfx::runtime::trace::Trace) {
/// let diagram = Graph::from_trace(trace).lay_out(gpu.scheduler(), Layout::Layered);
/// let panel = GraphPanel::new(diagram).with_path(trace.critical_path());
/// scene.world.spawn((Transform::IDENTITY, panel));
/// # }
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct GraphPanel {
    /// From [`Graph::lay_out`](kelson_gfx_graph::Graph::lay_out).
    pub diagram: Handle<Diagram>,
    /// The length of its longer side, in the entity's space.
    pub size: f32,
    /// The nodes to highlight, as for [`GraphView::set_path`].
    pub path: Vec<usize>,
    /// The node that stands out.
    pub selected: Option<usize>,
    /// The colours.
    pub style: GraphStyle,
}

setters!(GraphPanel {
    with_size(size: f32),
    with_path(path: Vec<usize>),
    with_selected(selected: Option<usize>),
    with_style(style: GraphStyle),
});

impl GraphPanel {
    /// Two units across, with nothing highlighted.
    pub fn new(diagram: Handle<Diagram>) -> Self {
        Self { diagram, size: 2.0, path: Vec::new(), selected: None, style: GraphStyle::default() }
    }

    /// How it shows in a picture of `size` pixels, for picking. `None` while it is being laid out,
    /// and behind the camera.
    pub fn view(&self, place: &WorldTransform, camera: &Camera, size: Vec2) -> Option<GraphView> {
        let mut view = GraphView::new(self.diagram.try_get()?.clone());
        let center = place.0.w_axis.truncate();
        let bounds = view.diagram().bounds();
        let right = camera.view.inverse().transform_vector3(Vec3::X).normalize();
        let side = right * self.size * place.0.x_axis.length();
        let pixel = camera.project(center, size)?;
        let zoom = pixel.distance(camera.project(center + side, size)?) / bounds.size.max_element();
        view.look_at(bounds.center(), pixel, Some(zoom).filter(|zoom| zoom.is_normal())?);
        view.set_path(self.path.iter().copied());
        (view.selected, view.style) = (self.selected, self.style);
        Some(view)
    }
}

pub(crate) struct PanelRenderer {
    gpu: Gpu,
    /// Made for the first panel.
    graphs: Option<GraphRenderer>,
    /// The layouts whose failure has been logged.
    failed: HashSet<Handle<Diagram>>,
}

impl PanelRenderer {
    pub(crate) fn new(gpu: &Gpu) -> Self {
        Self { gpu: gpu.clone(), graphs: None, failed: HashSet::new() }
    }
}

impl Renderer for PanelRenderer {
    fn update(&mut self, world: &mut World, step: &mut Step<'_>) -> Result<()> {
        let logged = std::mem::take(&mut self.failed);
        for panel in world.query_mut::<&GraphPanel>() {
            let graphs = match &self.graphs {
                Some(graphs) => graphs,
                None => self.graphs.insert(GraphRenderer::new(&self.gpu)?),
            };
            // The renderer holds on to the pipelines, and the scene waits for them.
            drop(step.overlay_targets.map(|targets| graphs.warm_up(targets)));
            if let Some(Err(error)) = step.poll(&panel.diagram)
                && self.failed.insert(panel.diagram.clone())
                && !logged.contains(&panel.diagram)
            {
                log::error!("a graph cannot be shown: {error}");
            }
        }
        Ok(())
    }

    fn draw(&mut self, phase: Phase, pass: &mut Pass<'_>, view: &View<'_>) -> Result<()> {
        let (Phase::Overlay, Some(graphs)) = (phase, &self.graphs) else { return Ok(()) };
        let size = UVec2::from(view.size()).as_vec2();
        let mut panels = view.world.query::<(&GraphPanel, &WorldTransform)>();
        let mut shown = panels.iter().filter_map(|(it, place)| it.view(place, &view.camera, size));
        shown.try_for_each(|graph| graphs.draw(pass, &graph).map(drop))
    }
}
