//! The `kelson` program, run as a user would run it.

mod cholesky;
mod compress;
mod deferred;
mod info;
mod models;
mod pictures;
mod replay;
#[cfg(target_os = "linux")]
mod safety;
mod scene;
mod skeleton;
mod stream;
mod thumbs;

use std::process::{Command, Output};

use serde_json::Value;

/// The program, on lavapipe unless `KELSON_DEVICE` chooses another device.
fn kelson() -> Command {
    kelson_tests::strict::setup().unwrap();
    Command::new(env!("CARGO_BIN_EXE_kelson"))
}

/// Runs it, and checks its exit status.
#[track_caller]
fn run(command: &mut Command, status: i32) -> Output {
    let output = command.output().unwrap();
    assert_eq!(output.status.code(), Some(status), "{}", errors(&output));
    output
}

fn errors(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into_owned()
}

/// Standard output, every line of which must be JSON.
fn rows(output: &Output) -> Vec<Value> {
    let lines = str::from_utf8(&output.stdout).unwrap().lines();
    lines.map(|line| serde_json::from_str(line).unwrap()).collect()
}
