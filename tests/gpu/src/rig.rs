//! One run of a test under the layers.

use std::{
    ffi::CStr,
    mem,
    sync::{Arc, mpsc::Sender},
    thread,
    time::{Duration, Instant},
};

use kelson_rhi::{Device, DeviceBuilder, Message, vk};
use kelson_strict_layer::{Config, FAULT_LAYERS, LAYERS, Layer, Object};
use parking_lot::Mutex;

use crate::{Outcome, validation, watchdog};

/// The last object of a device may be dropped by another thread, a little after the test's end.
const TEARDOWN: Duration = Duration::from_secs(20);

/// The layers of one test, and what they have said.
pub struct Rig {
    layer: Layer,
    layers: [&'static CStr; 2],
    /// Shared with each builder and instance, which is how their end is noticed.
    messages: Arc<Mutex<Vec<Message>>>,
    watchdog: Sender<()>,
    _test_lock: validation::TestLock,
}

impl Rig {
    /// Configures the strict layer for the devices that this thread opens. Under an old validation
    /// layer, it first waits for the rigs of other threads to end.
    ///
    /// # Panics
    /// If there is no lavapipe or no strict layer.
    #[track_caller]
    pub fn new(config: Config) -> Self {
        let layer = Layer::new(config).unwrap_or_else(|error| panic!("{error}"));
        let _test_lock = validation::lock_if_needed();
        let watchdog = watchdog::start(format!("on {}", layer.topology()));
        Self { layer, layers: LAYERS, messages: Arc::default(), watchdog, _test_lock }
    }

    /// For a test that fails a submit or loses the device. Validation then sits beneath the strict
    /// layer, and sees only the work that reaches the driver.
    #[track_caller]
    pub fn for_faults(config: Config) -> Self {
        let mut rig = Self::new(config);
        rig.layers = FAULT_LAYERS;
        rig
    }

    /// The strict layer: what it saw, its gates and its faults.
    pub fn layer(&self) -> &Layer {
        &self.layer
    }

    /// A builder with the layers and the listener. Build it on the thread that made the rig.
    pub fn builder(&self) -> DeviceBuilder {
        let messages = self.messages.clone();
        let builder = Device::builder().on_message(move |message| {
            if !is_about_the_installation(message) {
                messages.lock().push(message.clone());
            }
        });
        self.layers.iter().fold(builder, |builder, name| builder.layer(name.to_string_lossy()))
    }

    /// Opens a device.
    ///
    /// # Errors
    /// If there is no driver or no validation layer.
    pub fn device(&self) -> kelson_rhi::Result<Device> {
        self.builder().build()
    }

    /// Returns the messages so far and forgets them, for a test that plants a mistake.
    pub fn take_messages(&self) -> Vec<Message> {
        mem::take(&mut self.messages.lock())
    }

    /// Runs `test`, which must drop all that it made, and then judges it.
    ///
    /// # Panics
    /// On an error, a message, a finding or a leak.
    #[track_caller]
    pub fn run(self, test: impl FnOnce(&Self) -> Outcome) {
        if let Err(error) = test(&self) {
            panic!("the test failed: {error}");
        }
        let deadline = Instant::now() + TEARDOWN;
        while Arc::strong_count(&self.messages) > 1 {
            if Instant::now() > deadline {
                let alive = Vec::from_iter(self.layer.live_objects().iter().map(Object::to_string));
                panic!("the device is still alive, with {alive:?}");
            }
            thread::sleep(Duration::from_millis(1));
        }
        self.checkpoint();
    }

    /// Judges a long test so far, and tells the watchdog that it has not hung.
    ///
    /// # Panics
    /// On a message or a finding.
    #[track_caller]
    pub fn checkpoint(&self) {
        _ = self.watchdog.send(());
        let count = self.messages.lock().len();
        assert!(count == 0, "validation sent {count} messages");
        self.layer.assert_clean();
    }
}

impl Drop for Rig {
    /// What the layers said often explains a failed assertion too.
    fn drop(&mut self) {
        if thread::panicking() {
            eprintln!("on the topology {}", self.layer.topology());
            for Message { id, text, .. } in self.messages.lock().iter().take(6) {
                eprintln!("{id}: {text}\n");
            }
            self.layer.findings().iter().take(6).for_each(|finding| eprintln!("{finding}"));
        }
    }
}

/// The loader remarks on drivers and layers that the test does not use.
fn is_about_the_installation(message: &Message) -> bool {
    message.id == "Loader Message" && message.kind == vk::DebugUtilsMessageTypeFlagsEXT::GENERAL
}
