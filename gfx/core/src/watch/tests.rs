//! Unless a test says otherwise there is no sweep, so only a notification can pass it.

use std::fs;
use std::path::PathBuf;
use std::sync::mpsc::Receiver;

use notify::event::{Event, EventKind, Flag};
use notify::{ErrorKind, NullWatcher, RecursiveMode, WatcherKind};
use tempfile::{TempDir, tempdir};

use super::*;

const NEVER: Duration = Duration::from_secs(100_000);
/// Several times as long as a change takes to be reported.
const QUIET: Duration = Duration::from_millis(400);

/// A watch that notes what its file holds at each call.
struct Probe {
    _watch: Watch,
    calls: Receiver<Option<String>>,
}

impl Probe {
    fn new(path: &Path) -> Self {
        Self::on(&Thread::start(system_backend, NEVER), path)
    }

    fn on(thread: &Arc<Thread>, path: &Path) -> Self {
        let (sender, calls) = mpsc::channel();
        let file = path.to_owned();
        let note = move || _ = sender.send(fs::read_to_string(&file).ok());
        let probe = Self { _watch: Watch::on(thread.clone(), path, Arc::new(note)), calls };
        probe.is_quiet();
        probe
    }

    /// Waits for a call that finds `text`, and then for the looks that follow a change to end.
    #[track_caller]
    fn sees(&self, text: Option<&str>) {
        let next = || self.calls.recv_timeout(Duration::from_secs(30)).expect("no call came");
        while next().as_deref() != text {}
        while self.calls.recv_timeout(QUIET).is_ok() {}
    }

    #[track_caller]
    fn is_quiet(&self) {
        assert_eq!(self.calls.recv_timeout(QUIET).ok(), None);
    }
}

fn put(dir: &TempDir, name: &str, text: &str) -> PathBuf {
    let path = dir.path().join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, text).unwrap();
    path
}

#[test]
fn every_way_of_saving_is_noticed_and_reads_and_neighbours_are_not() {
    let dir = tempdir().unwrap();
    let path = put(&dir, "a", "1");
    let probe = Probe::new(&path);
    put(&dir, "ab", "other");
    fs::read(&path).unwrap();
    probe.is_quiet();

    put(&dir, "a", "2");
    probe.sees(Some("2"));
    fs::rename(put(&dir, "a.tmp", "3"), &path).unwrap();
    probe.sees(Some("3"));
    fs::rename(&path, dir.path().join("a~")).unwrap();
    put(&dir, "a", "4");
    probe.sees(Some("4"));
    fs::remove_file(&path).unwrap();
    probe.sees(None);
}

#[test]
fn folders_may_be_missing_deleted_made_again_and_swapped() {
    let dir = tempdir().unwrap();
    let probe = Probe::new(&dir.path().join("x/y/../y/a"));
    put(&dir, "x/y/a", "1");
    probe.sees(Some("1"));
    fs::remove_dir_all(dir.path().join("x")).unwrap();
    put(&dir, "x/y/a", "2");
    probe.sees(Some("2"));
    put(&dir, "x/y/a", "3");
    probe.sees(Some("3"));

    put(&dir, "new/y/a", "4");
    fs::rename(dir.path().join("x"), dir.path().join("old")).unwrap();
    fs::rename(dir.path().join("new"), dir.path().join("x")).unwrap();
    probe.sees(Some("4"));
    put(&dir, "old/y/a", "stale");
    probe.is_quiet();
    put(&dir, "x/y/a", "5");
    probe.sees(Some("5"));
}

#[test]
#[cfg(unix)]
fn links_are_followed_and_may_be_pointed_elsewhere_or_at_themselves() {
    let dir = tempdir().unwrap();
    let link = |name: &str, target: &Path| {
        std::os::unix::fs::symlink(target, dir.path().join("next")).unwrap();
        fs::rename(dir.path().join("next"), dir.path().join(name)).unwrap();
    };
    put(&dir, "store/a", "1");
    fs::create_dir(dir.path().join("v1")).unwrap();
    link("v1/a", "../store/a".as_ref());
    link("current", "v1".as_ref());
    let probe = Probe::new(&dir.path().join("current/a"));
    put(&dir, "store/a", "2");
    probe.sees(Some("2"));
    link("current", "current".as_ref());
    probe.sees(None);
    put(&dir, "v2/a", "3");
    link("current", &dir.path().join("v2"));
    probe.sees(Some("3"));
    put(&dir, "v2/a", "4");
    probe.sees(Some("4"));
}

#[test]
fn a_folder_reports_its_entries() {
    let dir = tempdir().unwrap();
    let probe = Probe::new(dir.path());
    for text in ["made", "written"] {
        put(&dir, "a", text);
        probe.sees(None);
    }
}

#[test]
fn a_panic_or_a_dropped_watch_leaves_the_others_working() {
    let dir = tempdir().unwrap();
    let path = put(&dir, "a", "1");
    let thread = Thread::start(system_backend, NEVER);
    let faulty = Watch::on(thread.clone(), &path, Arc::new(|| panic!("on purpose")));
    let probe = Probe::on(&thread, &path);
    put(&dir, "a", "2");
    probe.sees(Some("2"));
    drop(faulty);
    put(&dir, "a", "3");
    probe.sees(Some("3"));
}

#[test]
fn an_overflow_makes_it_look_at_everything() {
    let dir = tempdir().unwrap();
    let thread = Thread::start(|_| Ok(Box::new(NullWatcher)), NEVER);
    let probe = Probe::on(&thread, &put(&dir, "a", "1"));
    put(&dir, "a", "2");
    probe.is_quiet();
    thread.send(Message::Event(Ok(Event::new(EventKind::Other).set_flag(Flag::Rescan))));
    probe.sees(Some("2"));
}

/// A system whose table of watched folders is full.
struct Full;

impl notify::Watcher for Full {
    fn new<F: notify::EventHandler>(_: F, _: notify::Config) -> notify::Result<Self> {
        Ok(Self)
    }

    fn watch(&mut self, _: &Path, _: RecursiveMode) -> notify::Result<()> {
        Err(notify::Error::new(ErrorKind::MaxFilesWatch))
    }

    fn unwatch(&mut self, path: &Path) -> notify::Result<()> {
        panic!("{} is not watched", path.display())
    }

    fn kind() -> WatcherKind {
        WatcherKind::NullWatcher
    }
}

#[test]
fn the_sweep_covers_a_full_table_a_missing_backend_and_a_silent_file_system() {
    let threads = [
        Thread::start(|_| Ok(Box::new(Full)), NEVER),
        Thread::start(|_| Err(notify::Error::generic("too many instances")), NEVER),
        Thread::start(|_| Ok(Box::new(NullWatcher)), QUIET),
    ];
    for thread in threads {
        let dir = tempdir().unwrap();
        let probe = Probe::on(&thread, &put(&dir, "a", "1"));
        put(&dir, "a", "2");
        probe.sees(Some("2"));
    }
}
