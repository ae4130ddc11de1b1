//! Recording and replay, from end to end, and the reader against cut, damaged and forged files.

use std::fs;
use std::io::{self, Cursor, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use bytemuck::{bytes_of, pod_read_unaligned};
use glam::{Vec2, Vec3};
use kelson_gfx_core::{Color, Orbit};
use parking_lot::Mutex;

use super::*;
use crate::feed::Drain;
use crate::record::Bucket;
use crate::{DebugFrame, DebugView, Depth, Drawer, Recorder, Replay};

const STEP: Duration = Duration::from_millis(10);

/// All that decides a frame's picture.
#[derive(Clone, Debug, PartialEq)]
struct Seen {
    records: Vec<Vec<u8>>,
    hidden: Hidden,
    time: Duration,
    view: Option<RecordedView>,
}

fn seen(frame: &DebugFrame, time: Duration, view: Option<RecordedView>) -> Seen {
    let contents = frame.0.get().unwrap();
    let records = Bucket::all().map(|bucket| contents.runs(bucket).collect::<Vec<_>>().concat());
    Seen { records: records.collect(), hidden: contents.hidden, time, view }
}

fn replayed(replay: &mut Replay, number: u64) -> io::Result<Seen> {
    replay.seek(number)?;
    let mut frame = DebugFrame::new(replay.drawer());
    frame.advance(Duration::ZERO);
    Ok(seen(&frame, replay.time(), replay.view()))
}

/// A file in memory that holds `room` bytes, and notes each of its states.
#[derive(Clone)]
struct Disk {
    file: Arc<Mutex<Cursor<Vec<u8>>>>,
    room: u64,
    history: Option<mpsc::Sender<Vec<u8>>>,
}

impl Disk {
    fn new(room: u64) -> Self {
        Self { file: Arc::default(), room, history: None }
    }

    fn record(&self, debug: &Drawer) -> Recorder {
        let disk = self.clone();
        let write = move |drain: &Drain| drain.write_to(|| Ok(disk));
        debug.record_with(Path::new("test"), usize::MAX, || Ok(write)).unwrap()
    }

    fn bytes(&self) -> Vec<u8> {
        self.file.lock().get_ref().clone()
    }
}

impl Write for Disk {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut file = self.file.lock();
        let room = self.room.checked_sub(file.position()).filter(|&room| room > 0);
        let size = room.ok_or(ErrorKind::StorageFull)?.min(bytes.len() as u64);
        let written = file.write(&bytes[..size as usize]);
        self.history.iter().for_each(|history| history.send(file.get_ref().clone()).unwrap());
        written
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Seek for Disk {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.file.lock().seek(to)
    }
}

/// A random program with shapes of every lifetime. It returns what its frames showed.
fn program(debug: &Drawer, seed: u64, frames: u32) -> Vec<Seen> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut frame = DebugFrame::new(debug);
    let mut step = debug.fixed_step();
    let mut groups = Vec::new();
    let mut view = None;
    let show = |number| {
        let name = ["ai", "nav", "жук"][random.usize(..3)];
        let at = Vec3::new(random.f32(), random.f32(), random.f32());
        debug.channel(name).line(Vec3::ZERO, at).depth(Depth::Tested);
        match random.u32(..8) {
            0 => groups.push(debug.retain(|debug| drop(debug.capsule(at, -at, 0.1).solid(0.5)))),
            1 if !groups.is_empty() => drop(groups.remove(random.usize(..groups.len()))),
            2 => debug.set_channel(name, random.bool()),
            3 => drop(debug.text(at, number).seconds(0.035)),
            4 => drop(debug.screen().polyline(&[Vec2::ZERO, at.truncate(), Vec2::ONE])),
            _ => {
                step.point(at);
                step.end_tick();
            }
        }
        frame.advance(STEP);
        if random.bool() {
            let drawn = DebugView::new(&Orbit::new(at, 5.0).camera(2.0)).recorded([200, 100]);
            frame.0.get().unwrap().drawn(drawn);
            view = Some(drawn);
        }
        seen(&frame, STEP * number, view)
    };
    (0..frames).map(show).collect()
}

fn recorded(seed: u64, frames: u32) -> (Vec<u8>, Vec<Seen>) {
    let debug = Drawer::new();
    let disk = Disk::new(u64::MAX);
    let recorder = disk.record(&debug);
    let live = program(&debug, seed, frames);
    recorder.finish().unwrap();
    (disk.bytes(), live)
}

fn open(bytes: &[u8]) -> io::Result<Replay> {
    let mut file = tempfile::NamedTempFile::new()?;
    file.write_all(bytes)?;
    Replay::open(file.path())
}

#[test]
fn every_frame_is_replayed_as_it_was_in_any_order() {
    // Into the third block of the index.
    for (seed, frames) in [(0, 800), (1, 1), (2, 256), (3, 257)] {
        let (bytes, live) = recorded(seed, frames);
        let mut replay = open(&bytes).unwrap();
        assert_eq!((replay.frame_count(), replay.duration()), (frames.into(), STEP * (frames - 1)));
        let mut order = Vec::from_iter(0..frames);
        fastrand::Rng::with_seed(seed).shuffle(&mut order);
        for number in order {
            assert!(
                replayed(&mut replay, number.into()).unwrap() == live[number as usize],
                "seed {seed}, frame {number}"
            );
            assert_eq!(replay.frame_at(STEP * number + STEP / 2).unwrap(), number.into());
        }
        assert_eq!(replay.seek(frames.into()).unwrap_err().kind(), ErrorKind::InvalidInput);
    }
}

#[test]
fn channels_that_were_off_can_be_switched_on_and_stay_so() {
    let debug = Drawer::new();
    let disk = Disk::new(u64::MAX);
    let mut recorder = disk.record(&debug);
    assert_eq!(debug.record("never made").unwrap_err().kind(), ErrorKind::ResourceBusy);
    debug.set_channel("ai", false);
    for _ in 0..2 {
        debug.channel("ai").line(Vec3::ZERO, Vec3::X);
        recorder.end_frame(STEP);
    }
    drop(recorder);
    assert!(!debug.channel("ai").is_on());

    let mut replay = open(&disk.bytes()).unwrap();
    let mut frame = DebugFrame::new(replay.drawer());
    assert_eq!(replay.drawer().channels(), [("ai".to_owned(), false)]);
    for (on, number) in [(false, 0), (true, 1), (true, 0)] {
        replay.drawer().set_channel("ai", on);
        replay.seek(number).unwrap();
        frame.advance(STEP);
        assert_eq!(frame.segments().len(), usize::from(on));
    }
}

#[test]
fn what_does_not_change_is_stored_once() {
    let debug = Drawer::new();
    let disk = Disk::new(u64::MAX);
    let mut recorder = disk.record(&debug);
    let lines = [[Vec3::ZERO, Vec3::X]; 3000];
    let _groups = Vec::from_iter(
        lines.chunks(10).map(|lines| debug.retain(|debug| drop(debug.lines(lines)))),
    );
    let mut step = debug.fixed_step();
    step.lines(&lines);
    step.end_tick();
    debug.lines(&lines).seconds(f32::INFINITY);
    (0..200).for_each(|_| recorder.end_frame(STEP));
    recorder.finish().unwrap();
    assert!(disk.bytes().len() < 3 * 3000 * 32 + 200 * 400);
}

#[test]
fn opening_and_seeking_read_little_however_long_it_is() {
    struct Counted<'a>(Cursor<&'a [u8]>, &'a std::cell::Cell<usize>);
    impl Read for Counted<'_> {
        fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
            self.0.read(out).inspect(|size| self.1.set(self.1.get() + size))
        }
    }
    impl Seek for Counted<'_> {
        fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
            self.0.seek(to)
        }
    }
    // An hour at 60 frames a second.
    const FRAMES: u64 = 216_000;
    let mut file = Cursor::new(Vec::new());
    let mut writer = Writer::new(&mut file).unwrap();
    for time in (0..FRAMES as u32).map(|number| STEP * number) {
        let (hidden, names, retained, ticks, copied) = Default::default();
        writer
            .frame(Snapshot { time, view: None, hidden, names, retained, ticks, copied })
            .unwrap();
    }
    let read = std::cell::Cell::new(0);
    let mut reader = Reader::new(Counted(Cursor::new(file.get_ref()), &read)).unwrap();
    assert!(reader.frame_count() == FRAMES && read.take() < 2000);
    for number in [0, FRAMES / 2, FRAMES - 1] {
        reader.frame(number).unwrap();
        assert_eq!(read.take(), 2 * ENTRY as usize + size_of::<Head>());
    }
}

/// Each frame that it has is right, except that the last may still have the view of the one before.
#[track_caller]
fn whole_frames(bytes: &[u8], live: &[Seen]) -> usize {
    let mut replay = match open(bytes) {
        Err(error) if error.kind() == ErrorKind::UnexpectedEof => return 0,
        other => other.unwrap(),
    };
    let count = replay.frame_count() as usize;
    assert!(replayed(&mut replay, count as u64 - 1).unwrap().records == live[count - 1].records);
    for (number, live) in live[..count - 1].iter().enumerate().rev().take(2) {
        assert!(replayed(&mut replay, number as u64).unwrap() == *live);
    }
    count
}

#[test]
fn a_writer_that_is_stopped_after_any_write_leaves_its_whole_frames() {
    let (history, states) = mpsc::channel();
    let debug = Drawer::new();
    let recorder = Disk { history: Some(history), ..Disk::new(u64::MAX) }.record(&debug);
    let live = program(&debug, 5, 260);
    recorder.finish().unwrap();
    let mut counts = Vec::from_iter(states.iter().map(|bytes| whole_frames(&bytes, &live)));
    counts.dedup();
    assert!(counts.into_iter().eq(0..=260));
}

#[test]
fn a_file_that_is_cut_anywhere_plays_up_to_its_last_whole_frame() {
    let (bytes, live) = recorded(6, 260);
    let mut random = fastrand::Rng::with_seed(6);
    let mut size = 0;
    let mut counts = Vec::new();
    while size < bytes.len() {
        counts.push(whole_frames(&bytes[..size], &live));
        // Less than any frame takes, so that none is passed over.
        size += random.usize(1..size_of::<Head>());
    }
    counts.push(whole_frames(&bytes, &live));
    counts.dedup();
    assert!(counts.into_iter().eq(0..=260));
}

#[test]
fn damage_gives_an_error_or_changes_nothing() {
    let mut errors = 0;
    let (whole, live) = recorded(4, 12);
    for seed in 0..400 {
        let mut bytes = whole.clone();
        let mut random = fastrand::Rng::with_seed(seed);
        // Half of them in the header and the index.
        let start = random.usize(..if seed % 2 == 0 { 1200 } else { bytes.len() });
        let end = bytes.len().min(start + random.usize(1..300));
        match seed % 3 {
            0 => bytes[start] ^= 1 << random.u32(..8),
            1 => bytes[start..end].fill(0),
            _ => random.fill(&mut bytes[start..end]),
        }
        let played = open(&bytes).and_then(|mut replay| {
            (0..replay.frame_count())
                .map(|number| replayed(&mut replay, number))
                .collect::<io::Result<Vec<_>>>()
        });
        match played {
            Ok(played) => assert!(played == live, "seed {seed}"),
            Err(error) => {
                assert!(
                    matches!(error.kind(), ErrorKind::InvalidData | ErrorKind::Unsupported),
                    "seed {seed}: {error}"
                );
                errors += 1;
            }
        }
    }
    assert!(errors > 100, "{errors}");
}

/// Changes the first frame's chunk and its first list, and makes all checksums right again.
fn forged(mut bytes: Vec<u8>, forge: impl FnOnce(&mut [u8], &mut [u8])) -> Vec<u8> {
    let range = |chunk: Chunk| chunk.offset as usize..chunk.end() as usize;
    let position = HEADER as usize..(HEADER + ENTRY) as usize;
    let mut entry: Entry = pod_read_unaligned(&bytes[position.clone()]);
    let mut frame = bytes[range(entry.chunk)].to_vec();
    let first = size_of::<Head>()..size_of::<Head>() + size_of::<Chunk>();
    let list: Chunk = pod_read_unaligned(&frame[first.clone()]);
    forge(&mut frame, &mut bytes[range(list)]);
    frame[first.end - 4..first.end]
        .copy_from_slice(&crc32fast::hash(&bytes[range(list)]).to_le_bytes());
    entry.chunk.checksum = crc32fast::hash(&frame);
    bytes[range(entry.chunk)].copy_from_slice(&frame);
    bytes[position].copy_from_slice(bytes_of(&entry.sealed(HEADER)));
    bytes
}

#[test]
fn impossible_sizes_are_refused_though_the_checksums_hold() {
    let (bytes, _) = recorded(1, 1);
    let problem = |in_frame: bool, at: usize| {
        let bytes = forged(bytes.clone(), |frame, list| {
            (if in_frame { frame } else { list })[at..at + 4].fill(0xff)
        });
        open(&bytes).unwrap_err().to_string()
    };
    assert!(open(&forged(bytes.clone(), |_, _| ())).is_ok());
    assert!(problem(true, 8).contains("a part of 4294967295 bytes"));
    assert!(problem(true, 24).contains("a part of 4294967295 bytes"));
    assert!(problem(true, 64).contains("claims 4294967295×"));
    assert!(problem(true, size_of::<Head>() + 8).contains("bytes of shapes"));
    assert!(problem(false, 0).contains("unknown kind"));
    assert!(problem(false, 4).contains("a part claims"));

    for seed in 0..500 {
        let mut random = fastrand::Rng::with_seed(seed);
        let bytes = forged(bytes.clone(), |frame, list| {
            for part in [frame, list] {
                let word = [0, 1, 40, 1 << 31, u32::MAX, random.u32(..)][random.usize(..6)];
                let at = random.usize(..part.len() / 4) * 4;
                part[at..at + 4].copy_from_slice(&word.to_le_bytes());
            }
        });
        match open(&bytes) {
            Ok(mut replay) => {
                assert!(replayed(&mut replay, 0).unwrap().records.concat().len() < bytes.len())
            }
            Err(error) => assert_eq!(error.kind(), ErrorKind::InvalidData, "seed {seed}: {error}"),
        }
    }
}

#[test]
fn a_full_disk_ends_the_recording_and_drawing_goes_on() {
    for room in [0, 500, 9000, 15_000] {
        let debug = Drawer::new();
        let disk = Disk::new(room);
        let recorder = disk.record(&debug);
        let live = program(&debug, 7, 40);
        assert_eq!(recorder.flush().unwrap_err().kind(), ErrorKind::StorageFull);
        debug.set_channel("off", false);
        let mut frame = DebugFrame::new(&debug);
        debug.clear_timed();
        debug.point(Vec3::ONE);
        frame.advance(STEP);
        assert!(frame.segments().len() == 1 && !debug.channel("off").is_on());
        assert_eq!(recorder.finish().unwrap_err().kind(), ErrorKind::StorageFull);
        assert_eq!(whole_frames(&disk.bytes(), &live) > 5, room == 15_000);
    }
}

#[test]
fn frames_are_skipped_while_the_disk_stands_still() {
    let debug = Drawer::new();
    let disk = Disk::new(u64::MAX);
    let (release, released) = mpsc::channel::<()>();
    let file = disk.clone();
    let write = move |drain: &Drain| {
        _ = released.recv();
        drain.write_to(|| Ok(file))
    };
    let mut recorder = debug.record_with(Path::new("test"), 100_000, || Ok(write)).unwrap();
    let frame = |recorder: &mut Recorder| {
        debug.lines(&[[Vec3::ZERO; 2]; 1000]);
        recorder.end_frame(STEP);
    };
    (0..10).for_each(|_| frame(&mut recorder));
    assert_eq!(recorder.skipped(), 6);
    drop(release);
    recorder.flush().unwrap();
    frame(&mut recorder);
    recorder.finish().unwrap();
    let replay = open(&disk.bytes()).unwrap();
    assert_eq!((replay.frame_count(), replay.duration()), (5, STEP * 10));
}

/// One of each kind of record, on each layer.
fn of_every_kind(debug: &Drawer) {
    let debug = debug.channel("ai").with_color(Color::ORANGE);
    let [from, to] = [Vec3::ZERO, Vec3::Y * 2.0];
    debug.lines(&[[from, to]]).dashed(3.0, 2.0).depth(Depth::Tested);
    debug.polyline(&[from, to, Vec3::X]).width(4.0).depth(Depth::Dimmed);
    debug.sphere(to, 0.5).solid(0.5);
    debug.capsule(from, to, 0.5);
    debug.cylinder(from, to, 0.5);
    debug.cone(from, to, 0.5);
    debug.aabb(from, to + 1.0);
    debug.circle(from, to, 1.0);
    debug.arrow(from, to);
    debug.bone(from, to);
    debug.triangle(from, to, Vec3::X).solid(0.5);
    debug.world_2d().point(Vec2::ONE);
    debug.screen().text(Vec2::ONE, "Ag Ж");
}

#[test]
fn a_recording_of_version_1_opens() {
    let stored = fs::read(concat!(env!("CARGO_MANIFEST_DIR"), "/src/file/version-1.kdr")).unwrap();
    let view = DebugView::new(&kelson_gfx_core::Camera::new(
        Mat4::from_translation(Vec3::NEG_Z),
        Mat4::IDENTITY,
        DepthOrder::Reversed,
    ));
    let debug = Drawer::new();
    let _kept = debug.retain(of_every_kind);
    let mut frame = DebugFrame::new(&debug);
    frame.advance(STEP);
    let mut replay = open(&stored).unwrap();
    assert!(
        replayed(&mut replay, 1).unwrap() == seen(&frame, STEP, Some(view.recorded([640, 360])))
    );
    assert_eq!(replay.drawer().channels(), [("ai".to_owned(), true)]);

    let mut newer = stored;
    newer[MAGIC.len()] = 2;
    assert!(open(&newer).unwrap_err().to_string().contains("has version 2"));
    assert!(open(b"\x89PNG").unwrap_err().to_string().contains("not a recording"));
}
