//! The colours and measures of everything.

use egui::{Color32, Context, FontId, Stroke, TextStyle, Visuals, vec2};
use serde::{Deserialize, Serialize};

/// Between a floating window's outline and its contents.
pub(crate) const WINDOW_MARGIN: i8 = 3;

/// A set of colours.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Theme {
    /// Dark and cool.
    #[default]
    Slate,
    /// Dark and warm.
    Ember,
    /// Light and cool.
    Frost,
    /// Light and warm.
    Paper,
}

#[derive(Clone, Copy)]
pub(crate) struct Palette {
    /// Menu bar, tab bars and status bar.
    pub(crate) chrome: Color32,
    /// Behind a view.
    pub(crate) panel: Color32,
    /// Behind text and pictures.
    pub(crate) well: Color32,
    pub(crate) control: Color32,
    pub(crate) line: Color32,
    pub(crate) text: Color32,
    pub(crate) weak: Color32,
    pub(crate) accent: Color32,
    pub(crate) red: Color32,
    pub(crate) orange: Color32,
    pub(crate) yellow: Color32,
    pub(crate) green: Color32,
    pub(crate) cyan: Color32,
    pub(crate) blue: Color32,
    pub(crate) violet: Color32,
}

impl Theme {
    pub(crate) const ALL: [Self; 4] = [Self::Slate, Self::Ember, Self::Frost, Self::Paper];

    /// Its name in the menu.
    pub(crate) fn name(self) -> String {
        format!("{self:?}")
    }

    pub(crate) fn palette(self) -> Palette {
        let (surfaces, hues) = match self {
            Self::Slate => (
                [0x12151b, 0x1d222b, 0x161a21, 0x2b323f, 0x353e4d, 0xdbe1ea, 0x8b96a8, 0x62aefc],
                [0xf4777f, 0xf2a56b, 0xe9c874, 0x8fd08a, 0x63cfd0, 0x7fb4fb, 0xc39bf5],
            ),
            Self::Ember => (
                [0x171412, 0x25211e, 0x1c1917, 0x37312c, 0x463e37, 0xeae0d3, 0xa39686, 0xf5a04e],
                [0xf27b6b, 0xf0a35e, 0xe8c66a, 0xb1c776, 0x7fc4ad, 0x8ab4d8, 0xd99cc0],
            ),
            Self::Frost => (
                [0xdde2ea, 0xf3f5f9, 0xffffff, 0xe0e5ee, 0xc5ccd9, 0x161c27, 0x566175, 0x1463d0],
                [0xc42536, 0xb05205, 0x8a6500, 0x22772f, 0x06747e, 0x1c58c4, 0x7b36c4],
            ),
            Self::Paper => (
                [0xe4dccc, 0xf6f1e6, 0xfffcf5, 0xe8e0cf, 0xd0c5af, 0x28221a, 0x6b6050, 0xb04e12],
                [0xbb2a25, 0xa85208, 0x856400, 0x4a7216, 0x14726b, 0x28599e, 0x8c3a86],
            ),
        };
        let color = |rgb: u32| Color32::from_rgb((rgb >> 16) as u8, (rgb >> 8) as u8, rgb as u8);
        let [chrome, panel, well, control, line, text, weak, accent] = surfaces.map(color);
        let [red, orange, yellow, green, cyan, blue, violet] = hues.map(color);
        #[rustfmt::skip]
        let palette = Palette {
            chrome, panel, well, control, line, text, weak, accent,
            red, orange, yellow, green, cyan, blue, violet,
        };
        palette
    }

    pub(crate) fn apply(self, ctx: &Context) {
        let dark = matches!(self, Self::Slate | Self::Ember);
        ctx.set_theme(if dark { egui::Theme::Dark } else { egui::Theme::Light });
        ctx.global_style_mut(|style| {
            style.visuals = visuals(self.palette(), dark);
            style.text_styles = [
                (TextStyle::Small, FontId::proportional(11.5)),
                (TextStyle::Body, FontId::proportional(13.5)),
                (TextStyle::Button, FontId::proportional(13.5)),
                (TextStyle::Heading, FontId::proportional(17.0)),
                (TextStyle::Monospace, FontId::monospace(12.5)),
            ]
            .into();
            let spacing = &mut style.spacing;
            (spacing.item_spacing, spacing.button_padding) = (vec2(6.0, 5.0), vec2(8.0, 3.0));
            spacing.interact_size.y = 22.0;
            spacing.window_margin = WINDOW_MARGIN.into();
            spacing.slider_rail_height = 4.0;
            spacing.scroll = egui::style::ScrollStyle::thin();
            spacing.scroll.fade.strength = 0.0;
            (spacing.scroll.handle_min_length, spacing.scroll.floating_width) = (28.0, 4.0);
            (spacing.scroll.dormant_handle_opacity, spacing.scroll.active_handle_opacity) =
                (0.2, 0.35);
            (spacing.scroll.foreground_color, spacing.scroll.interact_handle_opacity) = (true, 0.5);
            // Grids and logs show other things in the same places as they scroll.
            #[cfg(debug_assertions)]
            (style.debug.warn_if_rect_changes_id = false);
        });
    }
}

fn visuals(colors: Palette, dark: bool) -> Visuals {
    let mut visuals = if dark { Visuals::dark() } else { Visuals::light() };
    let Palette { panel, well, control, line, text, accent, .. } = colors;
    (visuals.panel_fill, visuals.window_fill) = (panel, panel);
    (visuals.extreme_bg_color, visuals.code_bg_color) = (well, control);
    visuals.faint_bg_color = panel.lerp_to_gamma(control, 0.35);
    visuals.window_stroke = Stroke::new(1.0, line);
    visuals.weak_text_color = Some(colors.weak);
    (visuals.warn_fg_color, visuals.error_fg_color) = (colors.yellow, colors.red);
    (visuals.hyperlink_color, visuals.text_cursor.stroke.color) = (accent, accent);
    visuals.selection.bg_fill = panel.lerp_to_gamma(accent, if dark { 0.33 } else { 0.24 });
    visuals.selection.stroke = Stroke::new(1.0, accent.lerp_to_gamma(text, 0.4));
    if !dark {
        // The font is a light one, and dark text on a bright ground looks thinner still.
        visuals.text_options.color_transfer_function =
            egui::epaint::FontColorTransferFunction::Gamma(0.7);
    }
    visuals.slider_trailing_fill = true;
    visuals.handle_shape = egui::style::HandleShape::Rect { aspect_ratio: 0.5 };

    let widgets = &mut visuals.widgets;
    let hovered = control.lerp_to_gamma(text, 0.1);
    let pressed = control.lerp_to_gamma(accent, 0.3);
    for (widget, fill, outline) in [
        (&mut widgets.noninteractive, panel, Stroke::new(1.0, line)),
        (&mut widgets.inactive, control, Stroke::NONE),
        (&mut widgets.hovered, hovered, Stroke::new(1.0, line)),
        (&mut widgets.active, pressed, Stroke::new(1.0, accent)),
        (&mut widgets.open, hovered, Stroke::new(1.0, line)),
    ] {
        (widget.bg_fill, widget.weak_bg_fill, widget.bg_stroke) = (fill, fill, outline);
        (widget.fg_stroke.color, widget.corner_radius, widget.expansion) = (text, 4.into(), 0.0);
    }
    visuals
}
