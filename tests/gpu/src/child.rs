//! Running a test again in a process of its own.

use std::{env, process::Command, thread};

use crate::{Outcome, skip};

const CHILD: &str = "KELSON_TEST_CHILD";

/// Runs `test` in a new process, as one must that measures or exhausts something of the process.
/// The calling test should do nothing but call this.
///
/// # Errors
/// In that process, those of `test`.
///
/// # Panics
/// If that process fails.
#[track_caller]
pub fn in_own_process(test: impl FnOnce() -> Outcome) -> Outcome {
    if is_child() {
        return test();
    }
    run_test_with(Command::new(env::current_exe()?));
    Ok(())
}

pub(crate) fn is_child() -> bool {
    env::var_os(CHILD).is_some()
}

/// Has `command`, which starts the test binary, run the calling test.
#[track_caller]
pub(crate) fn run_test_with(mut command: Command) {
    let name = thread::current().name().expect("a test's thread has its name").to_owned();
    command.args([&name, "--exact", "--include-ignored", "--nocapture"]).env(CHILD, "1");
    let output =
        command.output().unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
    let text = [output.stdout, output.stderr].concat();
    let text = String::from_utf8_lossy(&text);
    assert!(output.status.success() && text.contains(" 1 passed"), "{}\n{text}", output.status);
    text.lines().filter_map(|line| Some(&line[line.find(skip::MARK)?..])).for_each(skip::show);
    print!("{text}");
}
