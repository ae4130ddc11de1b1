//! What an instance, its devices and the test that controls them share.

use std::any::Any;
use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::Write;
use std::sync::{Arc, Weak};

use ash::vk;
use parking_lot::Mutex;

use crate::call_gate::Checkpoint;
use crate::fault::Faults;
use crate::{Config, Fault, Finding, MappedRange, Object, Queues, Submit, Transfers};

thread_local! {
    /// The session that instances created on this thread join.
    pub(crate) static CURRENT: RefCell<Weak<Session>> = const { RefCell::new(Weak::new()) };
}

pub(crate) struct Session {
    pub(crate) config: Config,
    pub(crate) output: Output,
    pub(crate) log: Mutex<Log>,
    pub(crate) faults: Mutex<Faults>,
    /// One entry for each closed gate.
    pub(crate) gates: Mutex<Vec<Queues>>,
    pub(crate) surface_extent: Mutex<Option<vk::Extent2D>>,
    /// Shown as every heap's budget.
    pub(crate) memory_budget: Mutex<Option<u64>>,
    /// Shown after each surface's own.
    pub(crate) surface_formats: Mutex<Vec<vk::SurfaceFormatKHR>>,
    pub(crate) presents: Arc<Checkpoint>,
    pub(crate) submit_returns: Arc<Checkpoint>,
    pub(crate) device_creations: Arc<Checkpoint<()>>,
    /// Each is a `Device`, which holds the session.
    pub(crate) devices: Mutex<Vec<Weak<dyn Any + Send + Sync>>>,
}

/// Where findings go besides the log and standard error, for a program that cannot ask.
#[derive(Default)]
pub(crate) struct Output {
    pub(crate) file: Option<File>,
    pub(crate) abort: bool,
    pub(crate) summary: bool,
}

#[derive(Default)]
pub(crate) struct Log {
    pub(crate) findings: Vec<Finding>,
    /// The same as `findings`: a mistake made in every frame is reported once.
    pub(crate) reported: HashSet<Finding>,
    pub(crate) transfers: Transfers,
    pub(crate) calls: HashMap<&'static str, u64>,
    pub(crate) submits: Vec<Submit>,
    pub(crate) frees: Vec<Object>,
    pub(crate) flushes: Vec<MappedRange>,
    pub(crate) invalidates: Vec<MappedRange>,
}

impl Session {
    pub(crate) fn new(config: Config, output: Output) -> Arc<Self> {
        Arc::new(Self {
            config,
            output,
            log: Mutex::default(),
            faults: Mutex::default(),
            gates: Mutex::default(),
            surface_extent: Mutex::default(),
            memory_budget: Mutex::default(),
            surface_formats: Mutex::default(),
            presents: Arc::default(),
            submit_returns: Arc::default(),
            device_creations: Arc::default(),
            devices: Mutex::default(),
        })
    }

    pub(crate) fn report(&self, finding: Finding) {
        let mut log = self.log.lock();
        if !log.reported.insert(finding.clone()) {
            return;
        }
        eprintln!("strict layer: {finding}");
        if let Some(mut file) = self.output.file.as_ref()
            && let Err(error) = file.write_all(format!("{finding}\n").as_bytes())
        {
            eprintln!("strict layer: cannot write to KELSON_STRICT_REPORT: {error}");
        }
        if self.output.abort {
            std::process::abort();
        }
        log.findings.push(finding);
    }

    pub(crate) fn count(&self, function: &'static str) {
        *self.log.lock().calls.entry(function).or_default() += 1;
    }

    /// Adds to the lists that grow without bound, if they are wanted.
    pub(crate) fn remember(&self, add: impl FnOnce(&mut Log)) {
        if self.config.history {
            add(&mut self.log.lock());
        }
    }

    pub(crate) fn strikes(&self, fault: Fault) -> bool {
        self.faults.lock().strikes(fault)
    }
}
