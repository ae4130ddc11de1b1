//! A test between two processes.

use std::{
    env,
    io::{self, Read, Write},
    os::{
        fd::{AsFd, AsRawFd, FromRawFd, OwnedFd},
        unix::net::UnixStream,
    },
    panic,
    process::Command,
    thread,
};

use kelson_rhi::bytemuck::{self, Pod};
use sendfd::{RecvWithFd, SendWithFd};

use crate::child::{is_child, run_test_with};

/// Runs `here` in this process and `there` in a new one, at the same time. The calling test should
/// do nothing but call this.
///
/// # Panics
/// If either does.
#[track_caller]
pub fn in_two_processes(here: impl FnOnce(Peer), there: impl FnOnce(Peer)) {
    if is_child() {
        let socket = io::stdin().as_fd().try_clone_to_owned().expect("standard input");
        return there(Peer(socket.into()));
    }
    let (ours, theirs) = UnixStream::pair().expect("a pair of sockets");
    // The new process inherits the variables that this sets.
    kelson_strict_layer::setup().unwrap_or_else(|error| panic!("{error}"));
    let mut command = Command::new(env::current_exe().expect("the test binary"));
    command.stdin(OwnedFd::from(theirs));
    let name = thread::current().name().expect("a test's thread has its name").to_owned();
    thread::scope(|scope| {
        let child =
            thread::Builder::new().name(name).spawn_scoped(scope, || run_test_with(command));
        let child = child.expect("a thread");
        here(Peer(ours));
        child.join().unwrap_or_else(|payload| panic::resume_unwind(payload));
    });
}

/// The way to the other process. Once that has ended, every call fails.
pub struct Peer(UnixStream);

#[expect(clippy::missing_errors_doc, reason = "the type's documentation has the one cause")]
impl Peer {
    /// Sends plain data.
    pub fn send(&self, value: impl Pod) -> io::Result<()> {
        (&self.0).write_all(bytemuck::bytes_of(&value))
    }

    /// Waits for what [`send`](Self::send) sent.
    pub fn receive<T: Pod>(&self) -> io::Result<T> {
        let mut value = T::zeroed();
        (&self.0).read_exact(bytemuck::bytes_of_mut(&mut value))?;
        Ok(value)
    }

    /// Sends a descriptor, or that there is none.
    pub fn send_fd(&self, fd: Option<OwnedFd>) -> io::Result<()> {
        self.0.send_with_fd(&[0], fd.as_ref().map(AsRawFd::as_raw_fd).as_slice()).map(drop)
    }

    /// Waits for what [`send_fd`](Self::send_fd) sent.
    pub fn receive_fd(&self) -> io::Result<Option<OwnedFd>> {
        let mut fds = [-1];
        match self.0.recv_with_fd(&mut [0], &mut fds)? {
            (0, _) => Err(io::ErrorKind::UnexpectedEof.into()),
            // SAFETY: the system has made it for us.
            (_, count) => Ok((count == 1).then(|| unsafe { OwnedFd::from_raw_fd(fds[0]) })),
        }
    }
}
