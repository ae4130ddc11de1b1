//! The ways in which a program can end.
//!
//! Each test runs this binary again, with only itself selected. In that child its body runs on the
//! main thread, so returning from it is returning from `main`.

mod clones;
mod gpu;
mod rhi;

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{self, Command};
use std::time::{Duration, Instant};
use std::{env, thread};

use kelson_rhi::{Device, DeviceBuilder};
use kelson_tests::Outcome;

/// In a child, the folder for its files.
const CHILD: &str = "KELSON_EXIT_CHILD";
const PIPELINE_CACHE: &str = "pipelines.bin";
/// What a child gives `process::exit`. No failure ends in this.
const STATUS: i32 = 7;
/// What the exit handler says when its time is up.
const GAVE_UP: &str = "the driver is still busy";
const TIME_LIMIT: Duration = Duration::from_secs(120);

/// How a child must end. It must also have saved its pipeline cache.
#[derive(Clone, Copy, PartialEq)]
enum Ending {
    Returns,
    Exits,
    /// Exits after a time limit has passed, and so is run only once.
    ExitsLate {
        gives_up: bool,
    },
}

fn exit() -> ! {
    process::exit(STATUS)
}

fn validating() -> bool {
    env::var_os("KELSON_EXIT_VALIDATION").is_none_or(|value| value != "0")
}

fn folder() -> PathBuf {
    env::var_os(CHILD).expect("this is a child").into()
}

fn builder() -> DeviceBuilder {
    let builder = Device::builder().pipeline_cache(folder().join(PIPELINE_CACHE));
    builder.validation(validating()).on_message(|message| {
        if message.id != "Loader Message" {
            eprintln!("Validation: {}: {}", message.id, message.text);
        }
    })
}

/// Lets the runs end at different moments of their work.
fn pause_at_random() {
    thread::sleep(Duration::from_micros(fastrand::u64(..20_000)));
}

#[track_caller]
fn in_children(ending: Ending, program: impl FnOnce() -> Outcome) {
    if env::var_os(CHILD).is_some() {
        return program().unwrap();
    }
    kelson_tests::strict::setup().unwrap();
    // The program is a closure in the test, and so is named after it.
    let name = std::any::type_name_of_val(&program).trim_end_matches("::{{closure}}");
    let (_crate, test) = name.split_once("::").unwrap();
    let runs = match ending {
        Ending::Returns | Ending::Exits => {
            env::var("KELSON_EXIT_RUNS").map_or(2, |runs| runs.parse().unwrap())
        }
        Ending::ExitsLate { .. } => 1,
    };
    let run = |_| run_child(test, ending, tempfile::tempdir().unwrap().path()).err();
    let failures: Vec<_> = (0..runs).filter_map(run).collect();
    println!("{test}: {} of {runs} runs failed", failures.len());
    assert!(runs > 0 && failures.is_empty(), "{}", failures[0]);
}

fn run_child(test: &str, ending: Ending, folder: &Path) -> Outcome {
    let log = File::create(folder.join("log"))?;
    let mut child = Command::new(env::current_exe()?)
        .args([test, "--exact", "--nocapture", "--test-threads=1"])
        .env(CHILD, folder)
        .stdout(log.try_clone()?)
        .stderr(log)
        .spawn()?;
    let start = Instant::now();
    while child.try_wait()?.is_none() && start.elapsed() < TIME_LIMIT {
        thread::sleep(Duration::from_millis(5));
    }
    child.kill()?;
    let status = child.wait()?;

    let said = String::from_utf8_lossy(&fs::read(folder.join("log"))?).into_owned();
    let saved = fs::read(folder.join(PIPELINE_CACHE)).is_ok_and(|it| it.starts_with(b"KELSONPC"));
    let clean = status.code() == Some(if ending == Ending::Returns { 0 } else { STATUS })
        && said.contains(GAVE_UP) == (ending == Ending::ExitsLate { gives_up: true })
        && !said.contains("Validation")
        && !said.contains("panicked");
    match clean && saved {
        true => Ok(()),
        false => Err(format!("{status}; pipeline cache saved: {saved}\n{said}").into()),
    }
}
