//! Races on one node and between neighbours. Each model ends by checking that every closure and
//! value was dropped exactly once, and that every node was freed.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Wake, Waker};

use loom::cell::UnsafeCell;
use loom::thread;

use crate::error::Error;
use crate::node::state::{AWAITED, HOOKED, Phase};
use crate::node::{Interest, NodeDesc, NodeRef, Observer, Popped, Step};
use crate::priority::Priority;

/// Loom checks that its write, its reads and its drop are ordered.
struct Value {
    number: UnsafeCell<u32>,
    _world: Arc<World>,
}

// SAFETY: it is written only when it is made and dropped.
unsafe impl Sync for Value {}

impl Drop for Value {
    fn drop(&mut self) {
        self.number.with_mut(|_| ());
    }
}

/// Held by every closure and value, so that its count shows a leak or a second drop.
struct World {
    runs: AtomicUsize,
}

impl World {
    fn desc(&self, inputs: &[&Interest]) -> NodeDesc {
        let inputs = inputs.iter().copied().cloned().collect();
        NodeDesc { pool: Some(()), inputs, ..NodeDesc::default() }
    }

    fn value(self: &Arc<Self>, number: u32) -> Step<Value> {
        Step::Value(Value { number: UnsafeCell::new(number), _world: self.clone() })
    }

    /// Adds one to the sum of its inputs.
    fn work(self: &Arc<Self>) -> impl FnOnce(&[Interest]) -> Step<Value> + use<> {
        let world = self.clone();
        move |inputs| {
            world.runs.fetch_add(1, Relaxed);
            world.value(1 + inputs.iter().map(|input| read(input).unwrap()).sum::<u32>())
        }
    }

    fn task(self: &Arc<Self>, inputs: &[&Interest]) -> Interest {
        self.desc(inputs).spawn(self.work(), NodeRef::enqueue)
    }

    fn promise(&self) -> (Interest, NodeRef) {
        self.desc(&[]).promise::<Value>()
    }

    fn drain(&self) {
        while let Some(task) = crate::pool::pop() {
            let popped = task.run_popped(Priority::Low, false, &mut NodeRef::enqueue);
            assert!(matches!(popped, Popped::Done));
        }
    }

    fn thread(self: &Arc<Self>, run: impl FnOnce(&Arc<Self>) + 'static) -> thread::JoinHandle<()> {
        let world = self.clone();
        thread::spawn(move || run(&world))
    }

    fn runs(&self) -> usize {
        self.runs.load(Relaxed)
    }
}

fn read(node: &Interest) -> Option<u32> {
    // SAFETY: every node here holds a `Value`, and this is interest in it.
    let value = unsafe { node.value()?.cast::<Value>().as_ref() };
    // SAFETY: loom checks this very access.
    Some(value.number.with(|number| unsafe { *number }))
}

fn complete(claim: NodeRef, step: Step<Value>) {
    // SAFETY: every claim here is from `promise::<Value>`.
    unsafe { claim.complete(step) }
}

fn model(preemptions: usize, scenario: fn(&Arc<World>)) {
    crate::model(preemptions, move || {
        let world = Arc::new(World { runs: AtomicUsize::new(0) });
        // Makes the queue before there are other threads.
        world.drain();
        scenario(&world);
        world.drain();
        assert_eq!(Arc::strong_count(&world), 1, "a closure or a value leaked");
    });
}

#[derive(Default)]
struct Count(AtomicUsize);

impl Wake for Count {
    fn wake(self: Arc<Self>) {
        self.0.fetch_add(1, Relaxed);
    }
}

impl Observer for Count {
    fn awaited(&self) {
        self.0.fetch_add(1, Relaxed);
    }
}

#[test]
fn a_waker_is_woken_or_is_refused_with_the_value_visible() {
    model(4, |world| {
        let (handle, claim) = world.promise();
        let producer = world.thread(|world| complete(claim, world.value(7)));
        let wakes = Arc::new(Count::default());
        let registered = handle.add_waker(None, Waker::from(wakes.clone())).is_some();
        assert!(matches!((registered, read(&handle)), (_, Some(7)) | (true, None)));
        producer.join().unwrap();
        assert_eq!(wakes.0.load(Relaxed), usize::from(registered));
    });
}

#[test]
fn a_worker_and_a_waiter_run_a_task_once() {
    model(4, |world| {
        let task = world.task(&[]);
        let worker = world.thread(|world| world.drain());
        task.run_if_queued();
        worker.join().unwrap();
        assert_eq!((world.runs(), read(&task)), (1, Some(1)));
    });
}

#[test]
fn cancelling_races_with_running() {
    model(4, |world| {
        let task = world.task(&[]);
        let worker = world.thread(|world| world.drain());
        drop(task);
        worker.join().unwrap();
    });
}

#[test]
fn detaching_races_with_running() {
    model(4, |world| {
        let task = world.task(&[]);
        let worker = world.thread(|world| world.drain());
        task.detach();
        worker.join().unwrap();
        assert_eq!(world.runs(), 1);
    });
}

#[test]
fn an_upgrade_races_with_the_end_of_detached_work() {
    model(4, |world| {
        let task = world.task(&[]);
        let weak = NodeRef::clone(&task);
        task.detach();
        let worker = world.thread(|world| world.drain());
        let upgraded = weak.upgrade();
        drop(weak);
        worker.join().unwrap();
        assert!(upgraded.is_none_or(|task| read(&task) == Some(1)));
    });
}

#[test]
fn an_upgrade_gets_live_work_or_fails_for_good() {
    model(2, |world| {
        let task = world.task(&[]);
        let weak = NodeRef::clone(&task);
        let worker = world.thread(|world| world.drain());
        let dropper = world.thread(|_| drop(task));
        let upgraded = weak.upgrade();
        assert!(upgraded.is_some() || weak.upgrade().is_none());
        worker.join().unwrap();
        assert!(upgraded.is_none_or(|task| read(&task) == Some(1)));
        dropper.join().unwrap();
    });
}

#[test]
fn an_upgrade_never_reads_a_dropped_value() {
    model(4, |world| {
        let task = world.task(&[]);
        world.drain();
        let weak = NodeRef::clone(&task);
        let dropper = world.thread(|_| drop(task));
        assert!(weak.upgrade().is_none_or(|task| read(&task) == Some(1)));
        dropper.join().unwrap();
    });
}

#[test]
fn a_dependant_made_while_its_inputs_finish_runs_once() {
    model(2, |world| {
        let ((a, first), (b, second)) = (world.promise(), world.promise());
        let first = world.thread(|world| complete(first, world.value(10)));
        let second = world.thread(|world| complete(second, world.value(20)));
        let sum = world.task(&[&a, &b]);
        world.drain();
        first.join().unwrap();
        second.join().unwrap();
        world.drain();
        assert_eq!((world.runs(), read(&sum)), (1, Some(31)));
    });
}

#[test]
fn a_failed_input_fails_its_dependant_without_waiting_for_the_other() {
    model(4, |world| {
        let ((a, first), (b, second)) = (world.promise(), world.promise());
        let failer = world.thread(|world| {
            complete(first, Step::Failed(Error::new("no")));
            world.drain();
        });
        let sum = world.task(&[&a, &b]);
        failer.join().unwrap();
        world.drain();
        assert_eq!((world.runs(), sum.state.load().phase()), (0, Phase::Failed));
        complete(second, world.value(0));
    });
}

#[test]
fn cancelling_a_dependant_races_with_its_input_finishing() {
    model(4, |world| {
        let (input, claim) = world.promise();
        let dependant = world.task(&[&input]);
        drop(input);
        let producer = world.thread(|world| {
            complete(claim, world.value(1));
            world.drain();
        });
        drop(dependant);
        producer.join().unwrap();
    });
}

#[test]
fn forwarding_races_with_the_inner_finishing() {
    model(4, |world| {
        let ((outer, forward), (inner, claim)) = (world.promise(), world.promise());
        let producer = world.thread(|world| complete(claim, world.value(5)));
        complete(forward, Step::Forward(inner));
        assert!(matches!(read(&outer), None | Some(5)));
        producer.join().unwrap();
        assert_eq!(read(&outer), Some(5));
    });
}

#[test]
fn cancelling_a_forward_races_with_the_inner_finishing() {
    model(2, |world| {
        let ((outer, forward), (inner, claim)) = (world.promise(), world.promise());
        let producer = world.thread(|world| complete(claim, world.value(5)));
        complete(forward, Step::Forward(inner));
        drop(outer);
        producer.join().unwrap();
    });
}

#[test]
fn forwarding_races_with_cancelling() {
    model(2, |world| {
        let ((outer, forward), (inner, claim)) = (world.promise(), world.promise());
        let dropper = world.thread(|_| drop(outer));
        complete(forward, Step::Forward(inner));
        dropper.join().unwrap();
        assert!(!claim.is_wanted());
        complete(claim, world.value(5));
    });
}

#[test]
fn two_threads_start_a_lazy_value_once() {
    model(4, |world| {
        let lazy = world.desc(&[]).lazy(world.work());
        let other = lazy.clone();
        let starter = world.thread(move |_| other.start());
        lazy.start();
        world.drain();
        starter.join().unwrap();
        world.drain();
        assert_eq!((world.runs(), read(&lazy)), (1, Some(1)));
    });
}

#[test]
fn a_hook_fires_once_whether_the_wait_or_the_forward_comes_first() {
    model(2, |world| {
        let hook = Arc::new(Count::default());
        let hooked = || NodeDesc { flags: HOOKED, ..world.desc(&[]) };
        let (outer, forward) = hooked().promise::<Value>();
        let (inner, claim) =
            NodeDesc { observer: Some(hook.clone()), ..hooked() }.promise::<Value>();
        let loader = world.thread(|_| complete(forward, Step::Forward(inner)));
        outer.demand(AWAITED);
        loader.join().unwrap();
        assert_eq!(hook.0.load(Relaxed), 1);
        complete(claim, world.value(0));
    });
}

#[test]
fn a_raised_priority_reaches_an_inner_node_that_is_attached_meanwhile() {
    model(2, |world| {
        let ((outer, forward), (inner, claim)) = (world.promise(), world.promise());
        let loader = world.thread(|_| complete(forward, Step::Forward(inner)));
        outer.set_priority(Priority::High);
        loader.join().unwrap();
        assert_eq!(claim.state.load().priority(), Priority::High);
        complete(claim, world.value(0));
    });
}
