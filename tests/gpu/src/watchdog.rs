//! Turns a hang into a failure that names its test.

use std::{
    io::{self, Write},
    iter, process,
    sync::mpsc::{self, RecvTimeoutError, Sender},
    thread,
    time::Duration,
};

const PATIENCE: Duration = Duration::from_secs(300);

/// Ends the process unless the result is dropped in time. A message starts the time anew.
pub(crate) fn start(what: String) -> Sender<()> {
    let (sender, receiver) = mpsc::channel();
    let test = thread::current().name().unwrap_or("a test").to_owned();
    thread::spawn(move || {
        let end = iter::repeat_with(|| receiver.recv_timeout(PATIENCE)).find_map(Result::err);
        if end == Some(RecvTimeoutError::Timeout) {
            // Not `eprintln!`, whose output the test runner would keep to itself.
            _ = writeln!(io::stderr(), "{test} has hung {what} for {PATIENCE:?}");
            process::abort();
        }
    });
    sender
}
