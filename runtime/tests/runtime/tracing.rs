use std::thread::sleep;
use std::time::Duration;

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
