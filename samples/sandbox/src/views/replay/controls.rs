//! The player's buttons and keys.

use egui::{Button, Event, Key, Label, RichText, Slider, Ui};

use super::recording::{Command, Recording};
use crate::widgets::unbroken;

pub(super) fn toolbar(ui: &mut Ui, recording: &mut Recording) {
    let position = recording.file.position.clone();
    let play = Button::new(if position.playing { "Pause" } else { "Play" });
    if ui.add(play.min_size([54.0, 0.0].into())).on_hover_text("Space").clicked() {
        recording.send(Command::Toggle);
    }
    let mut button = |ui: &mut Ui, text: &str, help: &str, command| {
        if ui.button(text).on_hover_text(help).clicked() {
            recording.send(command);
        }
    };
    button(ui, "⏴", "A frame back (Left)", Command::Step(-1));
    button(ui, "⏵", "A frame on (Right)", Command::Step(1));
    unbroken(ui, 180.0, |ui| {
        button(ui, "Slower", "Down", Command::Speed(0.5));
        ui.label(match position.speed {
            speed if speed < 1.0 => format!("1/{}×", speed.recip()),
            speed => format!("{speed}×"),
        });
        button(ui, "Faster", "Up", Command::Speed(2.0));
    });
    unbroken(ui, 100.0, |ui| {
        let camera = &mut recording.file.camera;
        let free = Button::selectable(camera.is_free() || position.view.is_none(), "Free camera");
        let free = ui.add_enabled(position.view.is_some(), free);
        let free = free.on_disabled_hover_text("This frame has no recorded camera.");
        if free.on_hover_text("Dragging frees it, and C goes back to the recorded one.").clicked() {
            camera.switch();
        }
    });
}

/// A switch for each channel.
pub(super) fn channels(ui: &mut Ui, recording: &Recording) {
    let drawer = &recording.file.drawer;
    for (name, mut on) in drawer.channels() {
        if ui.checkbox(&mut on, &name).changed() {
            drawer.set_channel(&name, on);
        }
    }
}

pub(super) fn timeline(ui: &mut Ui, recording: &mut Recording, name: &str) {
    let position = recording.file.position.clone();
    if let Some(problem) = &position.problem {
        ui.colored_label(ui.visuals().error_fg_color, format!("A frame is not shown: {problem}."));
    }
    // By frames, so that those of a paused program can be reached too.
    let last = recording.file.last_frame;
    let mut frame = position.frame;
    ui.spacing_mut().slider_width = ui.available_width();
    if ui.add(Slider::new(&mut frame, 0..=last).show_value(false).smart_aim(false)).changed() {
        recording.send(Command::Seek(frame));
    }
    let [time, duration] = [position.time, recording.file.duration].map(|it| it.as_secs_f64());
    let text = format!("Frame {} of 0 to {last} · {time:.3} of {duration:.3} s", position.frame);
    ui.horizontal(|ui| {
        ui.label(text);
        ui.add(Label::new(RichText::new(name).weak()).truncate());
    });
}

/// The same as those of `kelson replay`.
pub(super) fn keys(ui: &Ui, recording: &mut Recording) {
    for event in ui.input(|input| input.events.clone()) {
        let Event::Key { key, pressed: true, modifiers, .. } = event else { continue };
        let digit = key.name().parse::<usize>().ok().and_then(|digit| digit.checked_sub(1));
        match key {
            _ if modifiers.command => {}
            Key::Space => recording.send(Command::Toggle),
            Key::ArrowLeft | Key::Comma => recording.send(Command::Step(-1)),
            Key::ArrowRight | Key::Period => recording.send(Command::Step(1)),
            Key::OpenBracket => recording.send(Command::Skip(-1.0)),
            Key::CloseBracket => recording.send(Command::Skip(1.0)),
            Key::ArrowUp => recording.send(Command::Speed(2.0)),
            Key::ArrowDown => recording.send(Command::Speed(0.5)),
            Key::Home => recording.send(Command::Seek(0)),
            Key::End => recording.send(Command::Seek(u64::MAX)),
            Key::C => recording.file.camera.switch(),
            _ => {
                let drawer = &recording.file.drawer;
                if let Some((name, on)) = digit.and_then(|it| drawer.channels().into_iter().nth(it))
                {
                    drawer.set_channel(&name, !on);
                }
            }
        }
    }
}
