//! Getting the handler to run before the libraries' destructors.
//!
//! Exit handlers and static destructors run newest first. Libraries construct statics on first use
//! (LLVM in lavapipe, validation and glslang all do), so a handler that was registered once falls
//! behind. It is therefore registered again:
//!
//! - By a thread-local destructor. `exit` runs those of its own thread before anything else, so the
//!   handler is then the newest. This covers the main thread, Kelson's threads, and any thread that
//!   has made a guarded call.
//! - After calls that construct statics, for an exit from any other thread.
//!
//! A registration cannot be taken back and takes 32 bytes, so each cause has a [`Renewal`].

use std::cell::Cell;
use std::ffi::c_int;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// Gets the exit status, where the C library passes it on.
type Handler = fn(Option<c_int>);

static HANDLER: OnceLock<Handler> = OnceLock::new();

pub(crate) fn install(handler: Handler) {
    static INSTALLED: Renewal = Renewal::new();
    HANDLER.get_or_init(|| handler);
    watch_this_thread();
    INSTALLED.renew();
}

/// One cause for registering the exit handler again, to be kept in a `static`.
#[derive(Debug, Default)]
pub struct Renewal(AtomicU64);

impl Renewal {
    /// Statics are constructed early, so from here on only every power of two counts.
    const ALWAYS: u64 = 1024;

    /// One that has not happened yet.
    pub const fn new() -> Self {
        Self(AtomicU64::new(0))
    }

    /// Puts the handler ahead of the statics that have been constructed so far.
    pub fn renew(&self) {
        let count = self.0.fetch_add(1, Relaxed);
        if count < Self::ALWAYS || count.is_power_of_two() {
            register();
        }
    }
}

/// Dropped when its thread ends or calls `exit`; it cannot tell which.
struct ThreadEnd {
    is_main: Cell<bool>,
}

thread_local! {
    static THREAD_END: ThreadEnd = const { ThreadEnd { is_main: Cell::new(false) } };
}

impl Drop for ThreadEnd {
    fn drop(&mut self) {
        static ENDED: Renewal = Renewal::new();
        if self.is_main.get() { register() } else { ENDED.renew() }
    }
}

pub(crate) fn watch_this_thread() {
    _ = THREAD_END.try_with(|_| ());
}

/// The main thread may return without ever having called Kelson.
#[cfg(target_os = "linux")]
#[used]
#[unsafe(link_section = ".init_array")]
static WATCH_MAIN_THREAD: extern "C" fn() = {
    extern "C" fn watch() {
        THREAD_END.with(|end| end.is_main.set(true));
    }
    watch
};

/// As `atexit`, but glibc then also passes the status. A failure leaves the older registrations.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn register() {
    unsafe extern "C" {
        static __dso_handle: u8;
        fn __cxa_atexit(
            function: extern "C" fn(*const u8, c_int),
            argument: *const u8,
            library: *const u8,
        ) -> c_int;
    }
    extern "C" fn run(_: *const u8, status: c_int) {
        HANDLER.get().inspect(|handler| handler(Some(status)));
    }
    if HANDLER.get().is_some() {
        // SAFETY: the function ignores its argument, and runs before its own library is unloaded.
        unsafe { __cxa_atexit(run, std::ptr::null(), &raw const __dso_handle) };
    }
}

/// A failure leaves the older registrations.
#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
fn register() {
    unsafe extern "C" {
        safe fn atexit(function: extern "C" fn()) -> c_int;
    }
    extern "C" fn run() {
        HANDLER.get().inspect(|handler| handler(None));
    }
    if HANDLER.get().is_some() {
        atexit(run);
    }
}
