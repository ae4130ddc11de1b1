//! The Chrome trace format, which Perfetto opens.

use std::fmt::{self, Write as _};
use std::io::{self, BufWriter, Write};
use std::time::Duration;

use super::Trace;

impl Trace {
    /// Writes the trace as JSON: a thread for each track, a slice for each task and zone, and an
    /// arrow for each dependency.
    ///
    /// # Errors
    /// If `out` fails.
    pub fn write_chrome(&self, out: impl Write) -> io::Result<()> {
        let mut out = BufWriter::new(out);
        out.write_all(br#"{"displayTimeUnit":"ns","traceEvents":["#)?;
        out.write_all(br#"{"ph":"M","pid":1,"name":"process_name","args":{"name":"kelson"}}"#)?;
        let mut event = |phase: char, worker: usize, rest: fmt::Arguments<'_>| {
            write!(out, ",\n{{\"ph\":\"{phase}\",\"pid\":1,\"tid\":{},{rest}}}", worker + 1)
        };
        for (worker, name) in self.tracks.iter().enumerate() {
            let name = Quoted(name);
            event('M', worker, format_args!(r#""name":"thread_name","args":{{"name":{name}}}"#))?;
        }
        let mut arrows = 0u64..;
        for (index, task) in self.tasks.iter().enumerate() {
            let name = match &task.detail {
                Some(detail) => &format!("{}: {detail}", task.name),
                None => task.name,
            };
            let name = Quoted(name);
            let start = Micros(task.start);
            let length = Micros(task.end - task.start);
            let queued = Micros(task.queued);
            let inputs = &task.dependencies;
            let args = format!(r#"{{"task":{index},"queued":{queued},"dependencies":{inputs:?}}}"#);
            let slice = format_args!(r#""name":{name},"ts":{start},"dur":{length},"args":{args}"#);
            event('X', task.worker, slice)?;
            for (input, id) in inputs.iter().map(|&input| &self.tasks[input]).zip(&mut arrows) {
                // Each end binds to the slice that encloses its time.
                let from =
                    Micros(input.end - (input.end - input.start).min(Duration::from_nanos(1)));
                let arrow = format!(r#""name":"dependency","cat":"task","id":{id}"#);
                event('s', input.worker, format_args!(r#"{arrow},"ts":{from}"#))?;
                event('f', task.worker, format_args!(r#"{arrow},"ts":{start},"bp":"e""#))?;
            }
        }
        for zone in &self.zones {
            let name = Quoted(&zone.name);
            let start = Micros(zone.start);
            let length = Micros(zone.end - zone.start);
            event('X', zone.track, format_args!(r#""name":{name},"ts":{start},"dur":{length}"#))?;
        }
        out.write_all(b"]}\n")?;
        out.flush()
    }
}

struct Micros(Duration);

impl fmt::Display for Micros {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{:03}", self.0.as_micros(), self.0.subsec_nanos() % 1000)
    }
}

/// A JSON string.
struct Quoted<'a>(&'a str);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_char('"')?;
        for character in self.0.chars() {
            match character {
                '"' | '\\' | ..' ' => write!(f, "\\u{:04x}", u32::from(character))?,
                _ => f.write_char(character)?,
            }
        }
        f.write_char('"')
    }
}
