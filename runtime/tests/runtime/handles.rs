use std::pin::pin;
use std::sync::{Arc, mpsc};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;
use std::{io, thread};

use kelson_runtime::{Error, ErrorKind, Handle, Status, is_wanted};

use crate::support::*;

#[test]
fn map_then_and_joins_carry_values() {
    let scheduler = scheduler(2);
    let inner = scheduler.clone();
    let number = scheduler.spawn(|| 2).then(move |&n| inner.spawn(move || n * 10)).map(|n| n + 1);
    let text = scheduler.spawn(|| String::from("mips"));
    let both = scheduler.join((&number, &text)).map(|(n, text)| format!("{} {}", **n, **text));
    assert_eq!(both.wait().unwrap(), "21 mips");

    let all = scheduler.join_all((0..100).map(|i| scheduler.spawn(move || i)));
    assert!(all.wait().unwrap().iter().map(|i| **i).eq(0..100));
    assert!(scheduler.join_all::<u8>([]).wait().unwrap().is_empty());
}

#[test]
fn then_shares_the_inner_value() {
    let scheduler = scheduler(1);
    let inner = scheduler.spawn(|| [0u8; 64]);
    let returned = inner.clone();
    let outer = scheduler.task().spawn_then(|| returned);
    assert!(std::ptr::eq(outer.wait().unwrap(), inner.wait().unwrap()));
}

#[test]
fn a_handle_born_finished_needs_no_scheduler() {
    assert_eq!(Handle::ready(1).map(|n| n + 1).then(|n| Handle::ready(n * 2)).try_get(), Some(&4));
    assert_eq!(Handle::<u8>::failed("no").map(|n| n + 1).error().unwrap().to_string(), "no");
    let panicked = Handle::ready(0).map(|_| -> u8 { panic!("in map") });
    assert_eq!(panicked.error().unwrap().kind(), ErrorKind::Panicked);
}

#[test]
fn looking_at_a_lazy_value_does_not_start_it_but_needing_it_does() {
    let scheduler = scheduler(1);
    let runs = Counter::default();
    let lazy = scheduler.lazy(runs.adder());
    let later = scheduler.task().after(&lazy).lazy(runs.adder());
    assert!(lazy.try_get().is_none() && !lazy.is_ready() && lazy.try_result().is_none());
    drain(&scheduler);
    assert_eq!((runs.get(), lazy.status(), later.status()), (0, Status::Lazy, Status::Lazy));
    assert_eq!(later.map(|n| *n).wait_timeout(TIMEOUT).unwrap(), &1);
    assert_eq!((lazy.wait().unwrap(), runs.get()), (&0, 2));
}

#[test]
fn an_error_reaches_every_dependant_with_its_own_type() {
    let scheduler = scheduler(2);
    let (promise, source) = scheduler.promise::<u8>();
    let (_open, never) = scheduler.promise::<u8>();
    let inner = source.clone();
    let dependants = [
        source.map(|_| ()),
        source.then(|_| Handle::ready(())),
        scheduler.join((&never, &source)).map(|_| ()),
        scheduler.try_spawn(move || inner.wait().map(drop)),
    ];
    promise.fail(io::Error::new(io::ErrorKind::NotFound, "no rock.png"));
    for dependant in dependants {
        let error = dependant.wait_timeout(TIMEOUT).unwrap_err();
        assert_eq!((error.kind(), error.to_string()), (ErrorKind::Failed, "no rock.png".into()));
        assert_eq!(error.downcast_ref::<io::Error>().unwrap().kind(), io::ErrorKind::NotFound);
    }
}

#[test]
fn panics_in_tasks_and_destructors_leave_the_worker_alive() {
    struct Bomb;
    impl Drop for Bomb {
        fn drop(&mut self) {
            panic!("in a destructor");
        }
    }
    let scheduler = scheduler(1);
    let error = scheduler.spawn(|| -> u8 { panic!("bad {}", 7) }).map(|_| ()).wait().unwrap_err();
    assert_eq!(
        (error.kind(), &*error.to_string()),
        (ErrorKind::Panicked, "the task panicked: bad 7")
    );
    let busy = occupy(&scheduler);
    scheduler.spawn(|| Bomb).detach();
    drop(busy);
    assert_eq!(scheduler.spawn(thread_name).wait_timeout(TIMEOUT).unwrap(), "kelson-0");
}

#[test]
fn a_dropped_promise_fails_its_handle() {
    let (_, handle) = scheduler(1).promise::<u8>();
    assert_eq!(handle.error().unwrap().kind(), ErrorKind::BrokenPromise);
}

#[test]
fn a_handle_that_waits_for_itself_fails() {
    let (promise, handle) = scheduler(1).promise::<u8>();
    promise.forward(handle.clone());
    assert!(handle.error().unwrap().to_string().contains("itself"));
}

#[test]
fn completing_a_promise_only_queues_its_dependants() {
    let scheduler = scheduler(1);
    let busy = occupy(&scheduler);
    let (promise, fence) = scheduler.promise();
    let next = fence.map(|()| thread_name());
    thread::spawn(|| promise.resolve(())).join().unwrap();
    assert_eq!(next.status(), Status::Queued);
    drop(busy);
    assert_eq!(next.wait().unwrap(), "kelson-0");
}

#[test]
fn dropping_the_last_handle_cancels_a_whole_chain_at_once() {
    let scheduler = scheduler(1);
    let runs = Counter::default();
    let busy = occupy(&scheduler);
    let (promise, promised) = scheduler.promise::<()>();
    let first = scheduler.spawn(runs.adder());
    let add = runs.adder();
    let last = scheduler.join((&first, &promised)).map(move |_| add());
    let weak = first.downgrade();
    drop((first, promised));
    assert!(promise.is_wanted() && weak.upgrade().is_some());
    drop(last);
    assert!(!promise.is_wanted() && weak.upgrade().is_none());
    assert_eq!(runs.clones(), 0, "the closures are dropped without waiting for a worker");
    drop(busy);
    drain(&scheduler);
    assert_eq!(runs.get(), 0);
}

#[test]
fn running_work_learns_that_it_is_unwanted_and_detached_work_runs() {
    let scheduler = scheduler(1);
    let runs = Counter::default();
    let (tell, told) = mpsc::channel();
    let running = scheduler.spawn(move || {
        tell.send(is_wanted()).unwrap();
        eventually(|| !is_wanted());
    });
    assert!(told.recv().unwrap());
    scheduler.spawn(runs.adder()).detach();
    scheduler.lazy(runs.adder()).detach();
    drop(running);
    eventually(|| runs.get() == 2);
}

#[test]
fn a_weak_handle_joins_work_in_flight_and_keeps_no_value() {
    let scheduler = scheduler(1);
    let value = Counter::default();
    let (promise, handle) = scheduler.promise();
    let weak = handle.downgrade();
    let upgraded = weak.upgrade().unwrap();
    drop(handle);
    promise.resolve(value.clone());
    assert!(upgraded.is_ready() && weak.is_alive());
    drop(upgraded);
    assert_eq!((value.clones(), weak.is_alive()), (0, false));
}

#[test]
fn a_timeout_leaves_the_work_alone() {
    let (promise, handle) = scheduler(1).promise();
    for timeout in [Duration::ZERO, Duration::from_millis(5)] {
        assert_eq!(handle.wait_timeout(timeout).unwrap_err().kind(), ErrorKind::TimedOut);
    }
    thread::spawn(|| promise.resolve(3));
    assert_eq!(handle.wait_timeout(Duration::MAX).unwrap(), &3);
}

#[test]
fn awaiting_wakes_only_the_latest_waker() {
    struct Signal(mpsc::Sender<u8>, u8);
    impl Wake for Signal {
        fn wake(self: Arc<Self>) {
            self.0.send(self.1).unwrap();
        }
    }
    let scheduler = scheduler(1);
    let busy = occupy(&scheduler);
    let lazy = scheduler.lazy(|| 4);
    let mut future = pin!(async { Ok::<_, Error>(*lazy.await? + 1) });
    let (wake, woken) = mpsc::channel();
    for id in [1, 2] {
        let waker = Waker::from(Arc::new(Signal(wake.clone(), id)));
        assert!(future.as_mut().poll(&mut Context::from_waker(&waker)).is_pending());
    }
    drop((busy, wake));
    assert_eq!(woken.iter().collect::<Vec<_>>(), [2]);
    assert!(matches!(future.poll(&mut Context::from_waker(Waker::noop())), Poll::Ready(Ok(5))));
}

const MILLION: u32 = 1_000_000;

#[test]
fn a_million_dependants_resolve_fail_and_cancel() {
    let scheduler = scheduler(2);
    let chain = || {
        let (promise, first) = scheduler.promise::<u32>();
        (promise, (0..MILLION).fold(first, |link, _| link.map(|n| n + 1)))
    };
    let (promise, last) = chain();
    promise.resolve(0);
    assert_eq!(last.wait().unwrap(), &MILLION);

    let (promise, last) = chain();
    drop(last);
    assert!(!promise.is_wanted());

    let (promise, last) = chain();
    scheduler.shutdown();
    promise.resolve(0);
    assert_eq!(last.error().unwrap().kind(), ErrorKind::ShutDown);
}

#[test]
fn a_million_forwards_resolve_and_drop() {
    let scheduler = scheduler(1);
    let value = Counter::default();
    let (promise, first) = scheduler.promise();
    let last = (0..MILLION).fold(first, |inner, _| {
        let (promise, outer) = scheduler.promise();
        promise.forward(inner);
        outer
    });
    promise.resolve(value.clone());
    assert!(last.is_ready());
    drop(last);
    assert_eq!(value.clones(), 0);
}

#[test]
fn a_million_values_that_hold_each_other_drop() {
    struct Link {
        _next: Option<Handle<Link>>,
        _count: Counter,
    }
    let count = Counter::default();
    let link = |next, _| Some(Handle::ready(Link { _next: next, _count: count.clone() }));
    drop((0..MILLION).fold(None, link));
    assert_eq!(count.clones(), 0);
}

#[test]
fn live_handles_are_listed_without_being_started_or_kept() {
    let scheduler = scheduler(1);
    let live = scheduler.live_handles::<u32>();
    let lazy = scheduler.lazy(|| 1u32);
    let (promise, outer) = scheduler.promise::<u32>();
    promise.forward(scheduler.spawn(|| 2));
    let _other_type = scheduler.spawn(|| 3u8);
    let dropped = scheduler.lazy(|| 4u32);
    drop(dropped);
    assert_eq!(live.list(), [lazy.clone(), outer]);
    assert_eq!(lazy.status(), Status::Lazy);
    assert_eq!(live.list(), [lazy]);
}

/// It is the compiler that checks this one.
const _: () = {
    use kelson_runtime::{trace, *};
    const fn shared<T: Send + Sync>() {}
    shared::<(Handle<u8>, WeakHandle<u8>, Ready<u8>, HandleFuture<u8>, Promise<u8>, Error)>();
    shared::<(Scheduler, Job, Cache<String, u8>, Permits, Permit, LiveHandles<u8>, Source)>();
    shared::<(trace::Recorder, trace::Trace)>();
};

#[test]
fn a_callback_hears_of_either_outcome_and_keeps_nothing_alive() {
    let scheduler = kelson_runtime::Scheduler::new();
    let (sender, heard) = std::sync::mpsc::channel();
    let listen = |handle: &kelson_runtime::Handle<u32>, name| {
        let sender = sender.clone();
        handle.on_finished(move || sender.send(name).unwrap());
    };
    let (kept, ready) = scheduler.promise();
    let (broken, failed) = scheduler.promise();
    let (unwanted, dropped) = scheduler.promise();
    listen(&ready, "ready");
    listen(&failed, "failed");
    listen(&dropped, "dropped");
    drop(dropped);
    assert!(!unwanted.is_wanted() && !kept.is_awaited());
    heard.try_iter().for_each(|name| assert_eq!(name, "dropped"));

    kept.resolve(1);
    drop(broken);
    listen(&ready, "late");
    assert_eq!(Vec::from_iter(heard.try_iter()), ["ready", "failed", "late"]);
}
