//! The command line.

use egui::Key;
use kelson_sandbox::Theme;

use crate::driver::drive;

#[test]
fn an_application_adds_commands_with_help_and_completion() {
    drive(|driver| {
        let commands = &mut driver.engine().commands;
        let greet = commands.register("greet", "Says hello", |_, who| {
            anyhow::ensure!(!who.is_empty(), "greet whom?");
            Ok(format!("hello, {who}"))
        });
        greet.completing(|_| vec!["world".into(), "wombat".into()]);
        driver.click("Command");
        driver.type_text("gr");
        driver.expect("Says hello");
        driver.press(Key::Tab);
        driver.type_text("wo");
        driver.press(Key::ArrowDown);
        driver.press(Key::Tab);
        driver.press(Key::Enter);
        driver.find("hello, wombat");

        driver.type_text("greet\nnonsense\n");
        driver.find("greet whom?");
        driver.expect("there is no command \"nonsense\"");
        driver.type_text("clear\n");
        driver.expect_no("nonsense");
    });
}

#[test]
fn history_is_recalled_and_outlasts_the_run() {
    drive(|driver| {
        driver.click("Command");
        driver.type_text("theme paper\ntheme ember\n");
        driver.restart();
        driver.click("Command");
        driver.type_text("a draft");
        (0..3).for_each(|_| driver.press(Key::ArrowUp));
        driver.find("theme paper");
        (0..2).for_each(|_| driver.press(Key::ArrowDown));
        driver.find("a draft");
        (0..2).for_each(|_| driver.press(Key::ArrowUp));
        driver.press(Key::Enter);
        assert_eq!(driver.engine().settings.theme, Theme::Paper);
    });
}

#[test]
fn typing_stays_in_the_console_after_cd() {
    drive(|driver| {
        crate::driver::touch(&driver.folder, &["sub/", "sub/inner.txt"]);
        driver.click("Command");
        driver.type_text("cd sub\n");
        driver.settle();
        driver.find("inner.txt");
        driver.type_text("theme paper\n");
        assert_eq!(driver.engine().settings.theme, Theme::Paper);
    });
}
