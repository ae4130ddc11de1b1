use std::thread::sleep;
use std::time::{Duration, Instant};

use kelson_runtime::trace::Track;
use kelson_runtime::{Cache, Status, block_in_place};

use crate::support::*;

#[test]
fn a_diamond_gives_its_edges_and_its_critical_path() {
    let scheduler = scheduler(2);
    let _before = scheduler.spawn(|| ());
    let recorder = scheduler.record();
    let top = scheduler.task().name("top").spawn(|| ());
    let light = scheduler.task().name("light").after(&top).spawn(|| ());
    let heavy = scheduler.task().name("heavy").after(&top);
    let finished = light.clone();
    let heavy = heavy.spawn(move || {
        eventually(|| finished.is_ready());
        sleep(Duration::from_millis(100));
    });
    scheduler.task().name("bottom").after(&light).after(&heavy).spawn(|| ()).wait().unwrap();
    let trace = recorder.finish();

    let (tasks, summary) = (trace.tasks(), trace.summary());
    assert_eq!((summary.tasks, summary.edges, summary.workers), (4, 4, 2));
    assert_eq!((tasks[3].name, &tasks[3].dependencies[..]), ("bottom", &[1, 2][..]));
    assert!(tasks[2].end <= tasks[3].queued && tasks[3].queued <= tasks[3].start);
    assert_eq!(trace.critical_path(), [0, 2, 3]);
    assert_eq!(summary.work - summary.critical_path, tasks[1].work());
    assert_eq!(summary.parallelism, summary.work.div_duration_f64(summary.elapsed));
    assert_eq!(summary.occupancy, summary.parallelism / 2.0);
    assert_eq!(trace.worker_names(), ["kelson-0", "kelson-1"]);

    let all = Duration::ZERO..trace.duration() + Duration::from_nanos(1);
    assert_eq!(trace.tasks_per_interval(all, 7).iter().sum::<usize>(), 4);
    assert_eq!(trace.worker_use(tasks[2].start..tasks[2].end)[tasks[2].worker], 1.0);
}

#[test]
fn edges_pass_through_the_cache_and_waiting_is_no_work() {
    let scheduler = scheduler(1);
    let recorder = scheduler.record();
    let cache = Cache::<u8, ()>::new(&scheduler);
    let entry = cache.get_or_load(&0, || scheduler.task().name("decode").spawn(|| ()));
    let inner = scheduler.clone();
    let nested = move |_: &()| inner.spawn(|| sleep(Duration::from_millis(20))).wait().is_ok();
    entry.map(nested).wait().unwrap();
    let trace = recorder.finish();
    let [_, outer, inner] = trace.tasks() else { panic!("{trace:?}") };
    assert_eq!(outer.dependencies, [0]);
    assert!(outer.work() + inner.work() <= outer.end - outer.start);
}

#[test]
fn a_live_view_sees_running_tasks_and_forgets_old_ones() {
    let scheduler = scheduler(1);
    let recorder = scheduler.record();
    assert_eq!(recorder.snapshot().summary().occupancy, 0.0);
    drain(&scheduler);
    let busy = occupy(&scheduler);
    let queued = scheduler.task().name("queued").spawn(|| ());
    sleep(Duration::from_millis(2));
    recorder.forget_older_than(Duration::from_millis(1));
    assert!(matches!(recorder.snapshot().tasks(), [only] if only.running));
    assert_eq!(queued.status(), Status::Queued);
    drop(busy);
    queued.wait().unwrap();
    assert_eq!(recorder.snapshot().tasks()[1].name, "queued");
}

#[test]
fn the_chrome_trace_is_json_whatever_the_names() {
    let scheduler = scheduler(1);
    let name = "a \"b\" \\ \n é";
    let recorder = scheduler.record();
    scheduler.task().name(name).spawn(|| ()).map(|()| ()).wait().unwrap();
    let mut bytes = Vec::new();
    recorder.finish().write_chrome(&mut bytes).unwrap();
    let json: serde_json::Value = serde_json::from_slice(&bytes).unwrap();
    let events = json["traceEvents"].as_array().unwrap();
    let phases: String = events.iter().map(|event| event["ph"].as_str().unwrap()).collect();
    assert_eq!((phases.as_str(), events[2]["name"].as_str()), ("MMXXsf", Some(name)));
    assert_eq!(events[3]["args"]["dependencies"], serde_json::json!([0]));
}

#[test]
fn blocking_in_place_is_one_wait_whatever_waits_inside_it() {
    let scheduler = scheduler(1);
    let recorder = scheduler.record();
    let (promise, gate) = scheduler.promise::<()>();
    let task = scheduler.spawn(move || block_in_place(|| gate.wait().is_ok()));
    eventually(|| promise.is_awaited());
    sleep(Duration::from_millis(20));
    promise.resolve(());
    task.wait().unwrap();
    let trace = recorder.finish();
    let [before, after] = trace.tasks()[0].busy() else { panic!("{trace:?}") };
    assert!(after.start - before.end >= Duration::from_millis(20));
}

#[test]
fn a_stopped_recorder_takes_no_new_tasks_and_follows_those_it_has() {
    let scheduler = scheduler(1);
    let (stopped, other) = (scheduler.record(), scheduler.record());
    let late = scheduler.task().name("late").lazy(|| ());
    stopped.stop();
    stopped.stop();
    late.map(|()| ()).wait().unwrap();
    assert_eq!((stopped.handle_count(), other.handle_count()), (1, 2));
    assert!(matches!(stopped.finish().tasks(), [only] if only.name == "late"));
    drain(&scheduler);
    assert!(other.handle_count() > 2);
}

#[test]
fn zones_nest_on_their_own_tracks_and_details_are_made_only_for_a_recorder() {
    struct Unwanted;

    impl std::fmt::Display for Unwanted {
        fn fmt(&self, _: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            panic!("nothing is recording")
        }
    }

    let scheduler = scheduler(1);
    drop(scheduler.zone(Unwanted));
    let recorder = scheduler.record();
    let frame = scheduler.zone("frame");
    let inner = scheduler.clone();
    let load = scheduler.task().name("load").detail("a \"b\".png");
    load.spawn(move || drop(inner.zone("decode"))).wait().unwrap();
    drop(scheduler.zone(format_args!("view {}", 1)));
    drop(frame);
    // The second sticks out of the first, as two estimates of a GPU's clock can make it.
    let now = Instant::now();
    let at = |millis| now + Duration::from_millis(millis);
    for (name, time) in [("b", at(9)..at(20)), ("a", at(0)..at(10)), ("in b", at(12)..at(20))] {
        recorder.add_zone(Track::Named("GPU".into()), name, time);
    }

    let trace = recorder.finish();
    let zone = |name: &str| trace.zones().iter().find(|zone| &*zone.name == name).unwrap();
    let depths = ["frame", "view 1", "a", "b", "in b"].map(|name| zone(name).depth);
    assert_eq!(depths, [0, 1, 0, 0, 1]);
    assert_eq!(zone("b").start, zone("a").end);
    assert_eq!(zone("decode").track, trace.tasks()[0].worker);
    assert_eq!(trace.track_names()[zone("a").track], "GPU");
    let mut bytes = Vec::new();
    trace.write_chrome(&mut bytes).unwrap();
    let json: serde_json::Value = serde_json::from_slice(&bytes).unwrap();
    let slices = json["traceEvents"].as_array().unwrap().iter().filter(|it| it["ph"] == "X");
    let names = Vec::from_iter(slices.map(|it| it["name"].as_str().unwrap()));
    assert_eq!((names.len(), names[0]), (7, "load: a \"b\".png"));
}

/// The local addresses of this process's sockets of some protocols, as the kernel writes them.
#[cfg(all(feature = "tracy", target_os = "linux"))]
fn sockets(protocols: [&str; 2]) -> Vec<String> {
    let files = std::fs::read_dir("/proc/self/fd").unwrap().flatten();
    let own = Vec::from_iter(files.filter_map(|file| std::fs::read_link(file.path()).ok()));
    let table =
        |name| std::fs::read_to_string(format!("/proc/self/net/{name}")).unwrap_or_default();
    let tables = protocols.map(table).concat();
    let rows = tables.lines().map(|row| Vec::from_iter(row.split_whitespace()));
    let rows = rows.filter(|row| own.contains(&format!("socket:[{}]", row[9]).into()));
    rows.map(|row| row[1].split(':').next().unwrap().to_owned()).collect()
}

#[cfg(all(feature = "tracy", target_os = "linux"))]
#[test]
fn tracy_opens_no_socket_until_it_is_started_and_then_listens_only_on_this_machine() {
    let scheduler = scheduler(1);
    let work = || scheduler.spawn(|| ()).wait().map(drop).unwrap();
    work();
    assert_eq!(sockets(["tcp", "tcp6"]), [""; 0]);
    kelson_runtime::tracy_client::Client::start();
    eventually(|| !sockets(["tcp", "tcp6"]).is_empty());
    work();
    let loopback = ["0100007F", "00000000000000000000000001000000"];
    assert!(sockets(["tcp", "tcp6"]).iter().all(|address| loopback.contains(&&**address)));
    assert_eq!(sockets(["udp", "udp6"]), [""; 0]);
}
