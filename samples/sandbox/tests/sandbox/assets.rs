//! The grid of a folder.

use std::{cell::RefCell, fs, path::PathBuf, rc::Rc};

use egui::{Event, Key, Modifiers, pos2, vec2};
use kelson_sandbox::{DraggedFile, Engine, View};

use crate::driver::{Driver, GREEN, RED, drive, drive_with, png, stroke, touch};

pub(crate) fn picture_of(driver: &mut Driver, name: &str) -> [u8; 4] {
    driver.pixel(driver.find(name).center_top() - vec2(0.0, 48.0))
}

fn fruit(folder: &std::path::Path) {
    touch(folder, &["nuts/", "Apple.txt", "apricot.txt", "banana.txt", "nuts/pecan.txt"]);
}

#[test]
fn a_cell_shows_an_icon_until_its_thumbnail_is_ready() {
    let set_up = |folder: &std::path::Path| {
        fs::write(folder.join("broken.png"), "it keeps its icon").unwrap();
        fs::write(folder.join("red.png"), png(RED)).unwrap();
    };
    drive_with(set_up, |driver| {
        let place = driver.find("broken.png").center_top() - vec2(0.0, 48.0);
        let icon = driver.pixel(place);
        assert_ne!(icon, driver.pixel(pos2(150.0, 500.0)));
        driver.click("Filter by name");
        driver.type_text("nothing");
        driver.engine().textures.clear();

        let held = driver.hold_workers();
        driver.control(Key::A);
        driver.type_text("red");
        assert_eq!(driver.pixel(place), icon);
        driver.find("PNG");
        drop(held);
        driver.settle();
        assert_eq!(picture_of(driver, "red.png"), RED);
        driver.expect_no("PNG");
    });
}

#[test]
fn only_visible_cells_are_loaded_and_scrolling_away_cancels() {
    let set_up = |folder: &std::path::Path| {
        let picture = png(RED);
        (0..10_000).for_each(|n| fs::write(folder.join(format!("{n}.png")), &picture).unwrap());
    };
    drive_with(set_up, |driver| {
        let cells = |driver: &Driver| driver.texts().iter().filter(|t| t.ends_with(".png")).count();
        let decodes = |driver: &mut Driver| driver.engine().textures.stats().decodes as usize;
        driver.expect("10000 items");
        assert!(
            driver.find("2.png").top() < driver.find("10.png").top(),
            "numbers sort as numbers"
        );
        let screenful = cells(driver) + 6;
        let at_first = decodes(driver);
        assert!((10..=screenful).contains(&at_first), "{at_first} decodes for {screenful} cells");

        let held = driver.hold_workers();
        for _ in 0..5 {
            driver.scroll(pos2(150.0, 400.0), -3000.0);
        }
        assert!(driver.engine().textures.stats().requests.misses as usize > 5 * at_first);
        drop(held);
        driver.settle();
        assert!(decodes(driver) - at_first <= screenful, "what was scrolled past was decoded");

        driver.click_at(pos2(60.0, 400.0), 1);
        driver.press(Key::End);
        driver.settle();
        assert_eq!(picture_of(driver, "9999.png"), RED);
    });
}

#[test]
fn the_grid_follows_the_disk() {
    drive(|driver| {
        driver.expect("This folder is empty");
        let path = driver.folder.join("a.png");
        fs::write(&path, &png(RED)[..40]).unwrap();
        driver.until(|driver| driver.sees("!"));
        for color in [RED, GREEN] {
            fs::write(&path, png(color)).unwrap();
            driver.until(|driver| picture_of(driver, "a.png") == color);
        }
        fs::remove_file(&path).unwrap();
        driver.until(|driver| !driver.sees("a.png"));
        fs::remove_dir(&driver.folder).unwrap();
        driver.until(|driver| driver.sees("This folder cannot be read"));
    });
}

#[test]
fn typing_searches_by_prefix_until_a_pause() {
    drive_with(fruit, |driver| {
        driver.click("banana.txt");
        driver.type_text("ap");
        driver.wait(1.4);
        driver.type_text("r");
        driver.wait(1.4);
        driver.expect("Search: apr");
        driver.wait(0.2);
        driver.expect("4 items · apricot.txt");

        driver.type_text("b");
        driver.expect("Search: b");
        driver.press(Key::Enter);
        driver.settle();
        driver.expect("Line 1, column 1");
        driver.expect("4 items · banana.txt");
    });
}

#[test]
fn backspace_edits_a_search_and_otherwise_goes_up() {
    drive_with(fruit, |driver| {
        driver.double_click("nuts");
        driver.settle();
        driver.type_text("pex");
        driver.press(Key::Backspace);
        driver.find("Search: pe");

        let [_, down, up, _] = stroke(Modifiers::NONE, Key::Backspace);
        driver.send(vec![down; 6].into_iter().chain([up]));
        driver.settle();
        driver.expect("1 item · pecan.txt");

        driver.press(Key::Backspace);
        driver.settle();
        driver.expect("4 items · nuts");
    });
}

#[test]
fn typing_in_another_widget_starts_no_search() {
    drive_with(fruit, |driver| {
        driver.click("banana.txt");
        driver.click("Filter by name");
        driver.send([Event::PointerMoved(pos2(150.0, 400.0))]);
        driver.type_text("APx");
        driver.settle();
        driver.expect("Nothing matches");
        driver.press(Key::Backspace);
        driver.settle();
        driver.expect("2 found in 2 folders");
        driver.expect_no("banana.txt");
        (0..3).for_each(|_| driver.press(Key::Backspace));
        driver.expect("4 items · banana.txt");

        driver.click("Command");
        driver.type_text("a");
        (0..2).for_each(|_| driver.press(Key::Backspace));
        driver.expect_no("Search");
        driver.expect("4 items · banana.txt");
    });
}

#[test]
fn arrows_and_breadcrumbs_navigate() {
    drive_with(fruit, |driver| {
        driver.click("Apple.txt");
        driver.press(Key::ArrowRight);
        driver.expect("· apricot.txt");
        driver.press(Key::Home);
        driver.press(Key::Enter);
        driver.settle();
        driver.expect("pecan.txt");
        driver.click("files");
        driver.settle();
        driver.expect("banana.txt");
    });
}

#[test]
fn the_slider_sizes_the_cells() {
    drive_with(fruit, |driver| {
        let before = driver.find("nuts").top();
        driver.click_at(driver.find("Size").right_center() + vec2(80.0, 0.0), 1);
        assert!(driver.find("nuts").top() > before + 100.0);
    });
}

#[test]
fn a_dragged_file_carries_its_path() {
    struct Bin(Rc<RefCell<Vec<PathBuf>>>);

    impl View for Bin {
        fn name(&self) -> &'static str {
            "bin"
        }

        fn ui(&mut self, ui: &mut egui::Ui, _: &mut Engine) {
            let dropped = ui.label("Drop it here").dnd_release_payload::<DraggedFile>();
            self.0.borrow_mut().extend(dropped.map(|file| file.0.clone()));
        }
    }

    drive_with(fruit, |driver| {
        let dropped = Rc::default();
        driver.screen().sandbox.add_view(Bin(Rc::clone(&dropped)));
        driver.menu("View", "Bin");
        driver.drag(driver.find("banana.txt").center(), driver.find("Drop it here").center());
        assert_eq!(*dropped.borrow(), [driver.folder.join("banana.txt")]);
    });
}

#[cfg(unix)]
#[test]
fn the_filter_finds_each_file_in_subfolders_once() {
    let set_up = |folder: &std::path::Path| {
        touch(folder, &["a/b/c/", ".git/", "../outside/", "../pin beside.txt"]);
        let files = ["pin.txt", "a/b/c/Deep PIN.txt", "a/no.txt", ".git/pin", "../outside/pin2"];
        touch(folder, &files);
        let links = [("..", "a/b/loop"), ("../..", "a/up"), ("a/b", "short"), ("self", "self")];
        for (target, link) in links.into_iter().chain([("../outside", "linked")]) {
            std::os::unix::fs::symlink(target, folder.join(link)).unwrap();
        }
    };
    drive_with(set_up, |driver| {
        driver.click("Filter by name");
        driver.type_text("pin");
        driver.settle();
        driver.expect("3 found in 5 folders");
        driver.find("pin2");
        driver.click("Subfolders");
        driver.expect_no("Deep");
        driver.click("Subfolders");
        driver.settle();
        driver.double_click("Deep PIN.txt");
        driver.settle();
        driver.find("a/b/c/Deep PIN.txt");
        driver.expect("Line 1, column 1");
    });
}

#[test]
fn a_search_ends_at_its_limit() {
    let set_up = |folder: &std::path::Path| {
        touch(folder, &["many/", "many/0"]);
        let link = |n| fs::hard_link(folder.join("many/0"), folder.join(format!("many/x{n}")));
        (0..10_001).try_for_each(link).unwrap();
    };
    drive_with(set_up, |driver| {
        driver.click("Filter by name");
        driver.type_text("x");
        driver.until(|driver| driver.sees("Only the first 10000"));
    });
}
