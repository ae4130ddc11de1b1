//! Editing text.

use egui::{Event, Key, Modifiers};

use crate::driver::{Driver, drive, stroke};

#[track_caller]
fn expect_page(driver: &Driver, text: &str) {
    driver.find(text);
}

#[test]
fn glsl_is_highlighted_and_other_text_is_not() {
    drive(|driver| {
        let text = "if (é) vec3 x = max(1.5, y); // vec3\n#define A\n";
        let colors = |driver: &Driver| {
            let (galley, _) = driver.text_with("max(").unwrap();
            let places = ["if", "vec3", "x =", "max", "1.5", "// ", "#def"].map(|w| text.find(w));
            let color = |at| galley.job.format_at_byte(egui::text::ByteIndex(at)).color.to_array();
            std::collections::HashSet::<_>::from_iter(places.into_iter().flatten().map(color)).len()
        };
        driver.open("a.glsl", text);
        assert_eq!(colors(driver), 7);
        driver.open("a.txt", text);
        assert_eq!(colors(driver), 1);
    });
}

#[test]
fn each_tab_has_its_own_text_and_undo() {
    drive(|driver| {
        driver.open("a.txt", "first");
        driver.type_text("1 ");
        driver.open("b.txt", "second");
        driver.type_text("2 ");
        driver.click("a.txt •");
        expect_page(driver, "1 first");
        driver.control(Key::Z);
        expect_page(driver, "first");
        driver.control(Key::Y);
        expect_page(driver, "1 first");
        driver.control(Key::Tab);
        expect_page(driver, "2 second");

        driver.double_click("a.txt");
        driver.settle();
        expect_page(driver, "1 first");
        assert_eq!(driver.texts().iter().filter(|text| *text == "×").count(), 2);
    });
}

#[test]
fn undo_takes_back_runs_of_typing_and_no_moves_of_the_cursor() {
    drive(|driver| {
        driver.open("a.txt", "é");
        driver.type_text("è");
        driver.type_text("a");
        driver.wait(1.5);
        driver.type_text("bx");
        driver.press(Key::Backspace);
        for key in [Key::End, Key::Home] {
            driver.press(key);
            driver.wait(1.5);
        }
        for (key, text) in
            [(Key::Z, "èaé"), (Key::Z, "é"), (Key::Z, "é"), (Key::Y, "èaé"), (Key::Y, "èabé")]
        {
            driver.control(key);
            expect_page(driver, text);
        }
    });
}

#[test]
fn an_arrow_right_after_leaving_the_find_bar_moves_the_cursor() {
    drive(|driver| {
        driver.open("a.txt", "one two");
        driver.control(Key::F);
        driver.type_text("two");
        let keys = [Key::Escape, Key::ArrowLeft].map(|key| stroke(Modifiers::NONE, key));
        driver.send(keys.concat());
        driver.type_text("x");
        expect_page(driver, "one xtwo");
    });
}

#[test]
fn fast_typing_keeps_its_order_and_the_indentation() {
    drive(|driver| {
        driver.open("a.glsl", "");
        let text = |text: &str| vec![Event::Text(text.into())];
        let [enter, tab] = [Key::Enter, Key::Tab].map(|key| stroke(Modifiers::NONE, key).to_vec());
        driver.send(
            [text("{"), enter.clone(), text("smooths"), tab, text(";"), enter, text("x")].concat(),
        );
        driver.settle();
        expect_page(driver, "{\n    smoothstep;\n    x");
    });
}

#[test]
fn find_steps_through_the_matches() {
    drive(|driver| {
        driver.open("a.txt", format!("été Needle\n{}needle needle", "hay\n".repeat(300)));
        driver.control(Key::F);
        driver.type_text("needle");
        driver.expect("1 of 3");
        driver.press(Key::Enter);
        driver.expect("2 of 3");
        driver.find("302");
        driver.send(stroke(Modifiers::SHIFT, Key::Enter));
        driver.press(Key::Escape);
        driver.type_text("pin");
        driver.expect("été pin\nhay");

        driver.control(Key::F);
        driver.type_text("NEEDLE");
        driver.expect("1 of 2");
        driver.click("Aa");
        driver.expect("No matches");
    });
}

#[test]
fn completion_offers_keywords_built_ins_and_the_names_of_the_moment() {
    drive(|driver| {
        driver.open("a.glsl", "\nfloat distortion; // disregarded");
        driver.type_text("dis");
        for offer in ["discard", "distance", "distortion"] {
            driver.find(offer);
        }
        assert!(!driver.texts().contains(&"disregarded".into()));
        driver.press(Key::ArrowDown);
        driver.press(Key::Enter);
        driver.type_text(" wobble wo");
        driver.press(Key::Tab);
        driver.type_text(" gl_FragC");
        driver.click("gl_FragCoord");
        driver.type_text(" vec3\n");
        driver.expect("discard wobble wobble gl_FragCoord vec3\n\n");

        driver.control(Key::A);
        driver.type_text("dis");
        driver.find("discard");
        driver.expect_no("distortion");
        driver.press(Key::Escape);
        driver.type_text("\nx");
        expect_page(driver, "dis\nx");
    });
}

#[test]
fn binary_and_oversized_files_are_refused() {
    drive(|driver| {
        driver.open("a.bin", b"\x7fELF\0\0\x01");
        driver.expect("Cannot open a.bin: it is a binary file.");
        driver.open("big.txt", "0123456789abcde\n".repeat(200_000));
        driver.expect("it is 3.1 MiB, and the editor takes up to 1.0 MiB");
        driver.open("minified.json", "[0],".repeat(5000));
        driver.expect("it has a line of more than 16.0 KiB");
        driver.expect("No file is open");
    });
}

#[test]
fn tab_and_shift_tab_move_the_selected_lines() {
    drive(|driver| {
        let text = "é\n\n    b\nc\n";
        driver.open("a.txt", text);
        (0..3).for_each(|_| driver.send(stroke(Modifiers::SHIFT, Key::ArrowDown)));
        driver.press(Key::Tab);
        expect_page(driver, "    é\n\n        b\nc\n");
        for outdented in [text, "é\n\nb\nc\n", "é\n\nb\nc\n"] {
            driver.send(stroke(Modifiers::SHIFT, Key::Tab));
            expect_page(driver, outdented);
        }
        driver.control(Key::Z);
        expect_page(driver, text);

        driver.open("b.txt", "\tone two");
        driver.press(Key::End);
        driver.send(stroke(Modifiers::SHIFT, Key::ArrowLeft));
        driver.send(stroke(Modifiers::ALT, Key::Tab));
        driver.press(Key::Tab);
        driver.expect("Line 1, column 9");
        driver.type_text("x");
        expect_page(driver, "\t\tone twx");
        driver.send(stroke(Modifiers::SHIFT, Key::Tab));
        driver.type_text("y");
        expect_page(driver, "\tone twxy");
    });
}

#[test]
fn no_letter_with_ctrl_deletes_text() {
    drive(|driver| {
        driver.open("a.txt", "one two");
        let others = [Modifiers::NONE, Modifiers::COMMAND, Modifiers::COMMAND | Modifiers::ALT];
        for key in [Key::K, Key::U, Key::W, Key::H] {
            for other in others {
                driver.press(Key::Escape);
                driver.press(Key::End);
                driver.press(Key::ArrowLeft);
                // With the command key, this one closes the tab.
                if key != Key::W || !other.command {
                    driver.send(stroke(Modifiers::CTRL | other, key));
                }
                expect_page(driver, "one two");
            }
        }
    });
}

#[test]
fn replace_takes_one_match_or_all_and_can_be_undone() {
    drive(|driver| {
        driver.open("a.txt", "É é-é é");
        driver.control(Key::H);
        driver.type_text("é");
        driver.press(Key::Tab);
        driver.type_text("éé\n");
        expect_page(driver, "éé é-é é");
        driver.expect("3 of 5");
        driver.click("Replace");
        expect_page(driver, "éé éé-é é");
        driver.control(Key::Z);
        expect_page(driver, "éé é-é é");

        driver.control(Key::A);
        driver.press(Key::Delete);
        driver.click("Replace all");
        expect_page(driver, " - ");
        driver.expect("Replaced 5 matches.");
        driver.press(Key::Escape);
        driver.control(Key::Z);
        expect_page(driver, "éé é-é é");
    });
}

#[test]
fn open_files_and_their_cursors_outlast_the_run() {
    drive(|driver| {
        let gone = driver.open("gone.txt", "");
        driver.open("a.txt", "one\ntwo");
        driver.press(Key::ArrowDown);
        driver.open("b.txt", "other");
        driver.type_text("discarded ");
        driver.control(Key::Tab);
        driver.control(Key::Tab);
        driver.control(Key::Q);
        driver.click("Discard");
        assert!(driver.screen().sandbox.has_quit());
        std::fs::remove_file(gone).unwrap();
        driver.restart();
        driver.expect_no("gone.txt");
        driver.expect_no("Restore");
        expect_page(driver, "one\ntwo");
        driver.expect("Line 2, column 1");
        driver.control(Key::Tab);
        expect_page(driver, "other");
    });
}
