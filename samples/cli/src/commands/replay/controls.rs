//! The player's keys, its timeline and its list of channels.

use std::io;

use kelson_gfx::Color;
use kelson_gfx::debug::{Drawer, Player, Replay};
use kelson_gfx::glam::{UVec2, Vec2, vec2};
use kelson_gfx::text::{Anchor, TextStyle};
use kelson_gfx::viewer::ViewerFrame;

use crate::output;

pub(super) const HELP: &str = "Keys: space play, ← → step, [ ] a second, ↑ ↓ speed, C camera, \
    1-9 channels. Drag the bar to scrub, and anywhere else to look around";

/// These are in pixels.
const MARGIN: f32 = 16.0;
const PANEL: f32 = 72.0;
const BAR: f32 = 18.0;
const ROW: f32 = 20.0;
const TEXT: f32 = 13.0;
const ACCENT: Color = Color::hex(0x74a9ff);
const FAINT: Color = Color::hex(0x8a93a3);

#[derive(Default)]
pub(super) struct Controls {
    scrubbing: bool,
    /// Whether the button that is held was pressed on a control.
    holding: bool,
    was_down: bool,
    /// The latest frame that could not be shown, and why.
    problem: Option<String>,
}

impl Controls {
    pub(super) fn has_failed(&self) -> bool {
        self.problem.is_some()
    }

    pub(super) fn update(&mut self, player: &mut Player, frame: &mut ViewerFrame<'_>) {
        let keys = frame.typed.chars().try_for_each(|key| press(key, player));
        let pointer = self.point(player, frame);
        if let Err(error) = keys.and(pointer).and_then(|()| player.advance(frame.elapsed)) {
            let problem = error.to_string();
            if self.problem.as_ref() != Some(&problem) {
                output::note(format_args!("error: {problem}"));
            }
            self.problem = Some(problem);
        }
    }

    fn point(&mut self, player: &mut Player, frame: &mut ViewerFrame<'_>) -> io::Result<()> {
        let replay = player.replay();
        let size = UVec2::from(frame.color.size()).as_vec2();
        let down = frame.pointer.down;
        let pressed = !std::mem::replace(&mut self.was_down, down) && down;
        if let Some(position) = frame.pointer.position.filter(|_| pressed) {
            let channels = replay.drawer().channels();
            let is_over = |(index, (name, _)): (usize, &(String, bool))| {
                let corner = channel_corner(index, size);
                let far =
                    corner + vec2(TextStyle::new(TEXT).measure(&channel_label(index, name)).x, ROW);
                position.cmpge(corner).all() && position.cmplt(far).all()
            };
            let channel = channels.iter().enumerate().position(is_over);
            channel.into_iter().for_each(|index| switch_channel(replay, index));
            self.scrubbing = position.y > size.y - PANEL;
            self.holding = self.scrubbing || channel.is_some();
        }
        frame.holds_pointer = self.holding;
        let scrubbed_to = frame.pointer.position.filter(|_| self.scrubbing);
        self.scrubbing &= down;
        self.holding &= down;
        let Some(position) = scrubbed_to else { return Ok(()) };
        // By frames, so that those of a paused program can be reached too.
        let share =
            f64::from((position.x - MARGIN) / (size.x - 2.0 * MARGIN).max(1.0)).clamp(0.0, 1.0);
        player.seek((share * (replay.frame_count() - 1) as f64).round() as u64)
    }

    pub(super) fn draw(
        &self,
        debug: &Drawer,
        player: &Player,
        frame: &ViewerFrame<'_>,
        is_free: bool,
    ) {
        let replay = player.replay();
        let size = UVec2::from(frame.color.size()).as_vec2();
        let screen = debug.screen();
        let text = |at: Vec2, text: String| screen.text(at, text).size(TEXT);
        for (index, (name, on)) in replay.drawer().channels().iter().enumerate() {
            let color = if *on { Color::WHITE } else { Color::hex(0x5a6272) };
            text(channel_corner(index, size), channel_label(index, name)).color(color);
        }

        let top = size.y - PANEL;
        screen.aabb(vec2(0.0, top), size).color(Color::BLACK).solid(0.75).width(0.0);
        let last = replay.frame_count() - 1;
        let [start, end] = [MARGIN, size.x - MARGIN].map(|x| vec2(x, size.y - BAR));
        let here = start.lerp(end, (replay.frame() as f64 / last.max(1) as f64) as f32);
        screen.line(start, end).color(Color::hex(0x404858)).width(4.0);
        screen.line(start, here).color(ACCENT).width(4.0);
        screen.point(here).color(ACCENT).width(14.0);

        let state = if player.is_playing() { "Playing" } else { "Paused " };
        let camera = if is_free || replay.view().is_none() { "free" } else { "recorded" };
        let [time, duration] = [replay.time(), replay.duration()].map(|it| it.as_secs_f64());
        let status = format!(
            "{state}   frame {} of 0-{last}   {time:.3} of {duration:.3} s   speed {}   {camera} camera",
            replay.frame(),
            player.speed()
        );
        text(vec2(MARGIN, top + 6.0), status);
        text(vec2(MARGIN, top + 6.0 + ROW), HELP.into()).color(FAINT);
        if let Some(problem) = &self.problem {
            text(vec2(MARGIN, top - 4.0), problem.clone())
                .anchor(Anchor::BOTTOM_LEFT)
                .color(Color::ORANGE);
        }
    }
}

fn press(key: char, player: &mut Player) -> io::Result<()> {
    match key {
        ' ' => player.toggle()?,
        '←' | ',' => player.step(-1)?,
        '→' | '.' => player.step(1)?,
        '[' => player.skip(-1.0)?,
        ']' => player.skip(1.0)?,
        '↑' => player.set_speed(player.speed() * 2.0),
        '↓' => player.set_speed(player.speed() / 2.0),
        '1'..='9' => switch_channel(player.replay(), key as usize - '1' as usize),
        _ => {}
    }
    Ok(())
}

fn switch_channel(replay: &Replay, index: usize) {
    if let Some((name, on)) = replay.drawer().channels().get(index) {
        replay.drawer().set_channel(name, !on);
    }
}

/// In columns from the right, clear of what programs tend to print at the top left.
fn channel_corner(index: usize, size: Vec2) -> Vec2 {
    const COLUMN: f32 = 200.0;
    let rows = (((size.y - PANEL - 2.5 * MARGIN) / ROW) as usize).max(1);
    vec2(size.x - COLUMN * (index / rows + 1) as f32, 2.5 * MARGIN + ROW * (index % rows) as f32)
}

fn channel_label(index: usize, name: &str) -> String {
    format!("{:>3} {:.20}", index + 1, output::printable(name))
}
