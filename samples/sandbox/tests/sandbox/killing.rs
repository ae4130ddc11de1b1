//! A process that dies while the editor saves leaves the old file or the new one, and one that dies
//! with unsaved edits leaves them to the next.
//!
//! A signal sent from outside would seldom land inside the write. With a limit on the size of its
//! files, the kernel kills the process at the very byte that the test chooses.
#![cfg(unix)]

use std::{
    env, fs,
    os::unix::process::ExitStatusExt,
    path::Path,
    process::Command,
    time::{Duration, Instant},
};

use egui::Key;

use crate::driver::{drafts, drive, drive_with};

const NAME: &str = "killing::a_kill_during_a_save_leaves_the_old_file_or_the_new";
/// Set for the process that is to die: the file to edit, and how many bytes it may write.
const FILE: &str = "KELSON_TEST_VICTIM_FILE";
const BYTES: &str = "KELSON_TEST_VICTIM_BYTES";

fn edit_and_die(path: &Path, bytes: libc::rlim_t) {
    drive(|driver| {
        driver.engine().open(path);
        driver.settle();
        driver.type_text("new ");
        let held = driver.hold_workers();
        driver.control(Key::S);
        for (resource, most) in [(libc::RLIMIT_CORE, 0), (libc::RLIMIT_FSIZE, bytes)] {
            let limit = libc::rlimit { rlim_cur: most, rlim_max: most };
            // SAFETY: it only reads the limit, which outlives the call.
            assert_eq!(unsafe { libc::setrlimit(resource, &limit) }, 0);
        }
        drop(held);
        // No frames, as a driver may keep its memory in files.
        let deadline = Instant::now() + Duration::from_secs(40);
        while !fs::read(path).unwrap().starts_with(b"new ") {
            assert!(Instant::now() < deadline, "it was never saved");
            std::thread::sleep(Duration::from_millis(1));
        }
        std::process::abort();
    });
}

#[test]
fn a_kill_during_a_save_leaves_the_old_file_or_the_new() {
    if let (Some(path), Ok(bytes)) = (env::var_os(FILE), env::var(BYTES)) {
        return edit_and_die(path.as_ref(), bytes.parse().unwrap());
    }
    let old = "a line of text\r\n".repeat(1000);
    let new = format!("new {old}");
    for bytes in [0, 9000, new.len() - 1, new.len()] {
        let (folder, scratch) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let path = folder.path().join("notes.txt");
        fs::write(&path, &old).unwrap();
        let mut victim = Command::new(env::current_exe().unwrap());
        victim.args(["--exact", NAME]).env(FILE, &path).env(BYTES, bytes.to_string());
        victim.env("TMPDIR", scratch.path()).env("MESA_SHADER_CACHE_DISABLE", "true");
        let output = victim.output().unwrap();

        let files = fs::read_dir(&folder).unwrap().map(|file| file.unwrap());
        let others = files.filter(|file| file.path() != path);
        let written = Vec::from_iter(others.map(|file| file.metadata().unwrap().len() as usize));
        let (signal, text, cut_short) = match bytes < new.len() {
            true => (libc::SIGXFSZ, &old, vec![bytes]),
            false => (libc::SIGABRT, &new, Vec::new()),
        };
        assert_eq!(output.status.signal(), Some(signal), "{output:?}");
        assert!(fs::read_to_string(&path).unwrap() == *text, "broken after {bytes} bytes");
        assert_eq!(written, cut_short, "it died somewhere else than in the save");
    }
}

#[test]
fn the_next_run_shows_what_a_killed_one_had_not_saved() {
    if let Some(path) = env::var_os(FILE) {
        return drive(|driver| {
            driver.engine().open(path);
            driver.settle();
            driver.type_text("new ");
            driver.until(|driver| drafts(&driver.folder) == ["new text\nmore\n"]);
            fs::rename(
                driver.folder.with_file_name("settings.drafts"),
                env::temp_dir().join("left"),
            )
            .unwrap();
            // SAFETY: it takes no pointer.
            unsafe { libc::raise(libc::SIGKILL) };
        });
    }
    let scratch = tempfile::tempdir().unwrap();
    let path = scratch.path().join("notes.txt");
    fs::write(&path, "\u{feff}text\r\nmore\n").unwrap();
    let mut victim = Command::new(env::current_exe().unwrap());
    victim.args(["--exact", "killing::the_next_run_shows_what_a_killed_one_had_not_saved"]);
    let output = victim.env(FILE, &path).env("TMPDIR", scratch.path()).output().unwrap();
    assert_eq!(output.status.signal(), Some(libc::SIGKILL), "{output:?}");

    let inherit = |folder: &Path| {
        fs::rename(scratch.path().join("left"), folder.with_file_name("settings.drafts")).unwrap();
    };
    drive_with(inherit, |driver| {
        driver.expect("Restore unsaved changes?");
        driver.click("Later");
        driver.restart();
        driver.click("Restore");
        driver.find("notes.txt •");
        assert_eq!(fs::read_to_string(&path).unwrap(), "\u{feff}text\r\nmore\n");
        crate::saving::save(driver);
        driver.until(|driver| drafts(&driver.folder).is_empty());
        driver.restart();
        driver.expect_no("Restore");
    });
    assert_eq!(fs::read_to_string(path).unwrap(), "\u{feff}new text\r\nmore\n");
}
