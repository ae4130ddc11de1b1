//! The arrangement of the views.
//!
//! Only the user changes it. A window that is too small squeezes what is shown, and not what is kept.

use std::collections::HashMap;

use egui::{Id, Margin, Rect, Stroke, Ui, WidgetText};
use egui_dock::{DockArea, DockState, Node, NodeIndex, Split, SurfaceIndex, TabViewer, Tree};

use crate::{
    Engine, View,
    layout::{BOTTOM, LEFT, LOWER_RIGHT, Layout, MIDDLE, Pane, UPPER_RIGHT},
    theme::WINDOW_MARGIN,
    view::title,
};

/// The least share of a split that either part has.
const LEAST: f32 = 0.05;
/// egui takes so many frames to fit floating views into a window of another size.
const SETTLING_FRAMES: u8 = 3;

impl Pane {
    /// Keeps the views that are in `unplaced`, and takes them out of it.
    fn pruned(&self, unplaced: &mut Vec<&str>) -> Option<Self> {
        match self {
            Self::Tabs { views, front } => {
                let mut claim =
                    |view: &&String| unplaced.extract_if(.., |name| name == view).count() > 0;
                let kept: Vec<_> = views.iter().filter(|view| claim(view)).cloned().collect();
                let front = kept.iter().position(|view| Some(view) == views.get(*front));
                (!kept.is_empty()).then(|| Self::Tabs { views: kept, front: front.unwrap_or(0) })
            }
            &Self::Split { stacked, fraction, ref parts } => {
                match parts.each_ref().map(|part| part.pruned(unplaced)) {
                    [Some(first), Some(second)] => {
                        let fraction = fraction.clamp(LEAST, 1.0 - LEAST);
                        let parts = [first, second].into();
                        Some(Self::Split { stacked, fraction, parts })
                    }
                    [first, second] => first.or(second),
                }
            }
        }
    }

    /// Turns a leaf into this pane.
    fn build(self, tree: &mut Tree<String>, at: NodeIndex) {
        match self {
            Self::Tabs { views, front } => {
                tree[at] = Node::leaf_with(views);
                _ = tree.set_active_tab(at, front);
            }
            Self::Split { stacked, fraction, parts } => {
                let side = if stacked { Split::Below } else { Split::Right };
                let leaves = tree.split(at, side, fraction, Node::leaf(String::new()));
                parts.into_iter().zip(leaves).for_each(|(part, leaf)| part.build(tree, leaf));
            }
        }
    }

    fn of(tree: &Tree<String>, at: NodeIndex) -> Self {
        match tree.iter().nth(at.0) {
            Some(Node::Leaf(leaf)) => Self::Tabs { views: leaf.tabs.clone(), front: leaf.active.0 },
            Some(node @ (Node::Vertical(split) | Node::Horizontal(split))) => Self::Split {
                stacked: node.is_vertical(),
                fraction: split.fraction,
                parts: [at.left(), at.right()].map(|part| Self::of(tree, part)).into(),
            },
            _ => Self::Tabs { views: Vec::new(), front: 0 },
        }
    }
}

pub(crate) struct Dock {
    state: DockState<String>,
    /// A dock of the one view that has the whole window to itself.
    pub(crate) maximised: Option<DockState<String>>,
    /// The view that was last pressed or asked for.
    active: Option<String>,
    floating: HashMap<SurfaceIndex, Floating>,
    /// The room that the dock had in the last frame.
    room: Rect,
    /// The frames for which the room's last change may still move floating views.
    settling: u8,
}

struct Floating {
    /// Where the user put it.
    wanted: Rect,
    /// Where it was in the last frame.
    shown: Rect,
}

impl Dock {
    /// Leaves out of the layout any view that is not among `names`.
    pub(crate) fn new(layout: &Layout, names: &[&str]) -> Self {
        let mut unplaced = names.to_vec();
        let mut state = DockState::new(vec![String::new()]);
        match layout.main.pruned(&mut unplaced) {
            Some(main) => main.build(state.main_surface_mut(), NodeIndex::root()),
            None => state.retain_tabs(|_| false),
        }
        let mut floating = HashMap::new();
        for (pane, [left, top, width, height]) in &layout.floating {
            let Some(pane) = pane.pruned(&mut unplaced) else { continue };
            let surface = state.add_window(vec![String::new()]);
            pane.build(&mut state[surface], NodeIndex::root());
            let corner = [left, top].map(|place| place.clamp(0.0, 8192.0));
            let size = [width, height].map(|side| side.clamp(120.0, 8192.0));
            let wanted = Rect::from_min_size(corner.into(), size.into());
            floating.insert(surface, Floating { wanted, shown: wanted });
        }
        Self { state, maximised: None, active: None, floating, room: Rect::NOTHING, settling: 0 }
    }

    pub(crate) fn layout(&self) -> Layout {
        let floating = self.state.iter_surfaces_indexed().skip(1).filter_map(|(index, surface)| {
            let rect = self.floating.get(&index).map(|place| place.wanted);
            let rect = rect.map(|rect| [rect.left(), rect.top(), rect.width(), rect.height()]);
            let pane = Pane::of(surface.node_tree()?, NodeIndex::root());
            Some((pane, rect.unwrap_or([80.0, 80.0, 480.0, 360.0])))
        });
        let main = Pane::of(&self.state[SurfaceIndex::main()], NodeIndex::root());
        Layout { main, floating: floating.collect() }
    }

    /// Brings a view to the front. One that was closed comes back beside its usual neighbours.
    pub(crate) fn show(&mut self, name: &str) {
        self.active = Some(name.into());
        self.maximised.take_if(|alone| alone.find_tab_from(|tab| tab == name).is_none());
        if self.state.find_tab_from(|tab| tab == name).is_none() {
            let groups = [LEFT, UPPER_RIGHT, LOWER_RIGHT, BOTTOM];
            let group = groups.into_iter().find(|group| group.contains(&name)).unwrap_or(MIDDLE);
            if let Some(neighbour) = self.state.find_tab_from(|tab| group.contains(&tab.as_str())) {
                self.state.set_focused_node_and_surface(neighbour.node_path());
            }
            self.state.push_to_focused_leaf(name.into());
        }
        if let Some(path) = self.state.find_tab_from(|tab| tab == name) {
            _ = self.state.set_active_tab(path);
            self.state.set_focused_node_and_surface(path.node_path());
        }
    }

    pub(crate) fn ui(&mut self, ui: &mut Ui, views: &mut [Box<dyn View>], engine: &mut Engine) {
        let docked = self.maximised.is_none();
        let style = style(ui, engine);
        if docked {
            self.place_floating(ui.available_rect_before_wrap());
        }
        let active = &mut self.active;
        let mut tabs =
            Tabs { views, engine, docked, active, double_clicked: None, middle_clicked: None };
        DockArea::new(self.maximised.as_mut().unwrap_or(&mut self.state))
            .id(Id::unique(("dock", docked)))
            .style(style)
            .draggable_tabs(docked)
            .tab_context_menus(docked)
            .show_close_buttons(false)
            .show_leaf_close_all_buttons(false)
            .show_leaf_collapse_buttons(false)
            .show_inside(ui, &mut tabs);
        if let Some(path) = tabs.middle_clicked.and_then(|name| self.state.find_tab(&name)) {
            self.state.remove_tab(path);
        }
        if let Some(name) = tabs.double_clicked {
            self.maximised = docked.then(|| DockState::new(vec![name]));
        }
        for (_, node) in self.state.iter_all_nodes_mut() {
            if let Node::Vertical(split) | Node::Horizontal(split) = node {
                split.fraction = split.fraction.clamp(LEAST, 1.0 - LEAST);
            }
        }
        if docked {
            self.follow_floating();
        }
    }

    /// When the room changes, asks again for the places that the user chose.
    fn place_floating(&mut self, room: Rect) {
        let is_new = std::mem::replace(&mut self.room, room) != room;
        self.settling = if is_new { SETTLING_FRAMES } else { self.settling.saturating_sub(1) };
        for (&surface, place) in self.floating.iter().filter(|_| self.settling > 0) {
            if let Some(window) = self.state.get_window_state_mut(surface) {
                window
                    .set_position(place.wanted.min)
                    .set_size(place.wanted.size().min(room.size()));
            }
        }
    }

    /// A floating view that moves while the room stays was moved by the user.
    fn follow_floating(&mut self) {
        let place = |(index, surface): (_, &egui_dock::Surface<String>)| {
            let inside = surface.node_tree()?.root_node()?.rect().filter(Rect::is_finite)?;
            let shown = inside.expand(f32::from(WINDOW_MARGIN) + 1.0);
            let before = self.floating.get(&index);
            let unmoved = before.filter(|before| self.settling > 0 || before.shown == shown);
            Some((index, Floating { wanted: unmoved.map_or(shown, |before| before.wanted), shown }))
        };
        self.floating = self.state.iter_surfaces_indexed().skip(1).filter_map(place).collect();
    }

    /// Whether Save, Undo and the like are meant for text. They are while the editor can be seen,
    /// unless the user last worked on the scene.
    pub(crate) fn editor_has_keys(&self) -> bool {
        let mut leaves = self.maximised.as_ref().unwrap_or(&self.state).iter_leaves();
        leaves.any(|(_, leaf)| leaf.tabs.get(leaf.active.0).is_some_and(|tab| tab == "editor"))
            && !matches!(self.active.as_deref(), Some("scene" | "tree" | "spawner"))
    }
}

struct Tabs<'a> {
    views: &'a mut [Box<dyn View>],
    engine: &'a mut Engine,
    docked: bool,
    active: &'a mut Option<String>,
    double_clicked: Option<String>,
    middle_clicked: Option<String>,
}

impl TabViewer for Tabs<'_> {
    type Tab = String;

    fn id(&mut self, name: &mut String) -> Id {
        Id::unique(("view", name))
    }

    fn title(&mut self, name: &mut String) -> WidgetText {
        title(name).into()
    }

    fn ui(&mut self, ui: &mut Ui, name: &mut String) {
        if ui.input(|input| input.pointer.any_pressed()) && ui.rect_contains_pointer(ui.max_rect())
        {
            *self.active = Some(name.clone());
        }
        if let Some(view) = self.views.iter_mut().find(|view| view.name() == name) {
            let scope = self.engine.frame_times.begin(view.name());
            view.ui(ui, self.engine);
            self.engine.frame_times.end(scope);
        }
    }

    fn on_tab_button(&mut self, name: &mut String, response: &egui::Response) {
        if response.clicked() {
            *self.active = Some(name.clone());
        }
        if response.double_clicked() {
            self.double_clicked = Some(name.clone());
        } else if response.middle_clicked() && self.docked {
            self.middle_clicked = Some(name.clone());
        }
    }

    fn is_closeable(&self, _: &String) -> bool {
        self.docked
    }

    fn scroll_bars(&self, _: &String) -> [bool; 2] {
        [false; 2]
    }
}

fn style(ui: &Ui, engine: &Engine) -> egui_dock::Style {
    let colors = engine.settings.theme.palette();
    let mut style = egui_dock::Style::from_egui(ui.style());
    style.main_surface_border_stroke = Stroke::NONE;
    style.overlay.overlay_type = egui_dock::OverlayType::HighlightedAreas;
    style.overlay.selection_color = colors.accent.gamma_multiply(0.3);

    let separator = &mut style.separator;
    separator.width = 3.0;
    // egui_dock would change the fractions to keep this many points on either side.
    separator.extra = 0.0;
    separator.color_idle = colors.chrome;
    (separator.color_hovered, separator.color_dragged) = (colors.accent, colors.accent);

    let bar = &mut style.tab_bar;
    (bar.bg_fill, bar.hline_color) = (colors.chrome, colors.chrome);
    (bar.height, bar.corner_radius) = (28.0, 0.into());

    let tab = &mut style.tab;
    tab.minimum_width = Some(76.0);
    (tab.tab_body.bg_fill, tab.tab_body.stroke) = (colors.panel, Stroke::NONE);
    (tab.tab_body.inner_margin, tab.tab_body.corner_radius) = (Margin::same(8), 0.into());
    for (look, fill, text) in [
        (&mut tab.inactive, colors.chrome, colors.weak),
        (&mut tab.inactive_with_kb_focus, colors.chrome, colors.accent),
        (&mut tab.hovered, colors.control, colors.text),
        (&mut tab.active, colors.panel, colors.text),
        (&mut tab.active_with_kb_focus, colors.panel, colors.accent),
        (&mut tab.focused, colors.panel, colors.accent),
        (&mut tab.focused_with_kb_focus, colors.panel, colors.accent),
    ] {
        (look.bg_fill, look.outline_color, look.text_color) = (fill, fill, text);
        look.corner_radius = egui::CornerRadius { nw: 5, ne: 5, sw: 0, se: 0 };
    }
    style
}
