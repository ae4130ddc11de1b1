//! What can go wrong, with misuse kept apart from failures at run time.

use std::{
    fmt, io,
    panic::{AssertUnwindSafe, catch_unwind},
    path::PathBuf,
    sync::Arc,
};

use ash::vk;

/// The result of a fallible RHI call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The call broke a rule of the API, and did not reach the driver.
    #[error("{0}")]
    Misuse(Box<Explanation>),
    /// The call is well formed, but this device cannot do it.
    #[error("{0}")]
    Unsupported(Box<Explanation>),
    /// The host and the GPU want the same memory at once. It may work later.
    #[error("{0}")]
    InUse(Box<Explanation>),
    /// There is no loader, driver or device that Kelson can use. The text says what each lacks.
    #[error("{0}")]
    NoDevice(Box<str>),
    /// Memory ran out during the named operation. The device still works.
    #[error("out of memory while trying to {0}")]
    OutOfMemory(Box<str>),
    /// The device is lost. Every pending fence and every later submission fails with this. The text
    /// names the passes that each queue had not finished, and has the driver's report if there is one.
    #[error("the Vulkan device was lost; drop it and build a new one\n{0}")]
    DeviceLost(Arc<str>),
    /// The driver failed the named operation for another reason.
    #[error("could not {0}: {1} ({1:?})")]
    Vulkan(Box<str>, vk::Result),
    /// A file could not be written.
    #[error("could not write {path}: {cause}", path = .0.0.display(), cause = .0.1)]
    Io(Arc<(PathBuf, io::Error)>),
}

/// The object that a refusal is about, the problem and the remedy.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Explanation {
    /// The object, by kind and name.
    pub object: String,
    /// What is wrong.
    pub problem: String,
    /// What to do about it.
    pub remedy: &'static str,
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}; {}", self.object, self.problem, self.remedy)
    }
}

impl Explanation {
    #[cold]
    pub(crate) fn new(
        object: &dyn fmt::Display,
        problem: fmt::Arguments<'_>,
        remedy: &'static str,
    ) -> Box<Self> {
        Box::new(Self { object: object.to_string(), problem: problem.to_string(), remedy })
    }
}

impl Error {
    /// Classifies the result of a raw Vulkan call. `operation` completes "could not …".
    #[cold]
    pub fn from_vulkan(operation: impl fmt::Display, result: vk::Result) -> Self {
        match result {
            vk::Result::ERROR_DEVICE_LOST => {
                Self::DeviceLost(format!("This was found while trying to {operation}.").into())
            }
            vk::Result::ERROR_OUT_OF_HOST_MEMORY
            | vk::Result::ERROR_OUT_OF_DEVICE_MEMORY
            | vk::Result::ERROR_TOO_MANY_OBJECTS => Self::OutOfMemory(operation.to_string().into()),
            _ => Self::Vulkan(operation.to_string().into(), result),
        }
    }
}

/// Names the operation that a raw result belongs to.
pub(crate) trait During<T> {
    fn during(self, operation: impl fmt::Display) -> Result<T>;
}

impl<T> During<T> for Result<T, vk::Result> {
    fn during(self, operation: impl fmt::Display) -> Result<T> {
        self.map_err(|result| Error::from_vulkan(operation, result))
    }
}

/// An extent as messages give it, such as `4×2×1`.
pub(crate) fn sides([width, height, depth]: [u32; 3]) -> impl fmt::Display {
    fmt::from_fn(move |f| write!(f, "{width}×{height}×{depth}"))
}

/// Runs the user's code where nothing may unwind. The panic hook reports a panic.
pub(crate) fn contain_panic(code: impl FnOnce()) {
    if let Err(payload) = catch_unwind(AssertUnwindSafe(code)) {
        // Dropping the payload is the user's code too.
        std::mem::forget(catch_unwind(AssertUnwindSafe(|| drop(payload))));
    }
}

/// Builds an error: `refusal!(Kind, object, ("problem {}", value), "remedy")`.
macro_rules! refusal {
    ($kind:ident, $object:expr, ($($problem:tt)+), $remedy:expr $(,)?) => {
        $crate::Error::$kind($crate::Explanation::new(&$object, format_args!($($problem)+), $remedy))
    };
}

/// Returns [`Error::Misuse`] unless the condition holds.
macro_rules! require {
    ($condition:expr, $($refusal:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::error::refusal!(Misuse, $($refusal)+));
        }
    };
}

/// Returns [`Error::Unsupported`] unless the condition holds.
macro_rules! require_support {
    ($condition:expr, $($refusal:tt)+) => {
        if !$condition {
            return Err($crate::error::refusal!(Unsupported, $($refusal)+));
        }
    };
}

pub(crate) use {refusal, require, require_support};
