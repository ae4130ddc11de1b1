//! Tasks and zones for profilers other than our own. Without their features, nothing is left of this.

use std::fmt::Display;

/// Whether a profiler would show the detail of a task.
#[inline]
pub(crate) fn wants_details() -> bool {
    #[cfg(feature = "tracy")]
    if tracy_client::Client::is_connected() {
        return true;
    }
    cfg!(feature = "profiling")
}

/// Makes a task's closure report its time.
#[cfg(any(feature = "profiling", feature = "tracy"))]
pub(crate) fn reported<I: ?Sized, T>(
    name: &'static str,
    detail: Option<Box<str>>,
    work: impl FnOnce(&I) -> T,
) -> impl FnOnce(&I) -> T {
    move |inputs| {
        // Some of its backends take only a constant for a name.
        #[cfg(feature = "profiling")]
        profiling::scope!("task", format!("{name} {}", detail.as_deref().unwrap_or("")).trim_end());
        let _zone = TracyZone::new(&name, detail.as_deref());
        work(inputs)
    }
}

/// Lasts until it is dropped, if Tracy was connected at its start.
pub(crate) struct TracyZone {
    #[cfg(feature = "tracy")]
    _span: Option<tracy_client::Span>,
}

impl TracyZone {
    #[cfg(not(feature = "tracy"))]
    #[inline]
    pub(crate) fn new(_name: &dyn Display, _detail: Option<&str>) -> Self {
        Self {}
    }

    #[cfg(feature = "tracy")]
    pub(crate) fn new(name: &dyn Display, detail: Option<&str>) -> Self {
        use tracy_client::Client;

        /// Tracy takes texts of under 64 KiB.
        fn shortened(text: &str) -> &str {
            &text[..text.floor_char_boundary(4096)]
        }

        let span = Client::running().filter(|_| Client::is_connected()).map(|client| {
            let span = client.span_alloc(Some(shortened(&name.to_string())), "", "", 0, 0);
            detail.inspect(|detail| span.emit_text(shortened(detail)));
            span
        });
        Self { _span: span }
    }
}
