//! Configuration for a program that does not link this crate.

use std::fs::File;
use std::sync::Arc;
use std::time::Duration;

use crate::session::{Output, Session};
use crate::{Config, Fault, Hold, QueueId, Queues, Topology, When};

const FAULTS: [(&str, Fault); 9] = [
    ("allocation", Fault::Allocation),
    ("creation", Fault::Creation),
    ("submit", Fault::Submit),
    ("device-lost", Fault::DeviceLost),
    ("fill", Fault::Fill),
    ("acquire-out-of-date", Fault::AcquireOutOfDate),
    ("present-out-of-date", Fault::PresentOutOfDate),
    ("suboptimal", Fault::Suboptimal),
    ("present-suboptimal", Fault::PresentSuboptimal),
];

/// The session that the `KELSON_STRICT_*` variables describe, or what is wrong with them.
pub(crate) fn session() -> Result<Arc<Session>, String> {
    let topologies = "native, single, graphics-transfer, nvidia, amd or whole-mips";
    let mut config = Config::new(read("TOPOLOGY", topologies, topology)?.unwrap_or_default())
        .non_coherent(switch("NON_COHERENT")?)
        .portability(switch("PORTABILITY")?)
        .require_semaphores(switch("REQUIRE_SEMAPHORES")?)
        .history(false);
    config.table_indices = read("TABLE_INDICES", "the number of a word", |text| text.parse().ok())?;
    let delay = read("HOLD_MS", "a number of milliseconds", |text| text.parse().ok())?;
    let hold = delay.map(Duration::from_millis).map(Hold::UntilOvertaken);
    let held = read("HOLD", "`all`, a family such as `1` or a queue such as `1.0`", queues)?;
    if held.is_some() || hold.is_some() {
        config = config.hold(held.unwrap_or(Queues::All), hold.unwrap_or(Hold::UntilWaited));
    }

    let names = FAULTS.map(|(name, _)| name).join(", ");
    let expected =
        format!("a list such as `submit=3,allocation=every-2,creation=from-9` of {names}");
    let faults: Option<Vec<_>> =
        read("FAULTS", &expected, |text| text.split(',').map(fault).collect())?;

    let file =
        std::env::var_os("KELSON_STRICT_REPORT").filter(|path| !path.is_empty()).map(|path| {
            let file = File::options().create(true).append(true).open(&path);
            file.map_err(|error| format!("KELSON_STRICT_REPORT: {}: {error}", path.display()))
        });
    let output = Output { file: file.transpose()?, abort: switch("ABORT")?, summary: true };
    let session = Session::new(config, output);
    for (fault, when) in faults.into_iter().flatten() {
        session.faults.lock().arm(fault, when);
    }
    Ok(session)
}

fn read<T>(
    name: &str,
    expected: &str,
    parse: impl FnOnce(&str) -> Option<T>,
) -> Result<Option<T>, String> {
    let name = format!("KELSON_STRICT_{name}");
    let value = std::env::var_os(&name).unwrap_or_default();
    match value.to_string_lossy().trim() {
        "" => Ok(None),
        text => parse(text).map(Some).ok_or(format!("{name} is `{text}`; expected {expected}")),
    }
}

fn switch(name: &str) -> Result<bool, String> {
    let parse = |text: &str| ["0", "1"].contains(&text).then_some(text == "1");
    Ok(read(name, "0 or 1", parse)?.unwrap_or(false))
}

fn topology(text: &str) -> Option<Topology> {
    Topology::EMULATED.iter().copied().chain([Topology::Native]).find(|one| one.to_string() == text)
}

fn queues(text: &str) -> Option<Queues> {
    Some(match text.split_once('.') {
        None if text == "all" => Queues::All,
        None => Queues::Family(text.parse().ok()?),
        Some((family, index)) => {
            Queues::One(QueueId { family: family.parse().ok()?, index: index.parse().ok()? })
        }
    })
}

fn fault(text: &str) -> Option<(Fault, When)> {
    let (name, when) = text.trim().split_once('=')?;
    let (_, fault) = FAULTS.into_iter().find(|(known, _)| *known == name)?;
    let count = |text: &str| text.parse().ok().filter(|&count| count > 0);
    let when = match when.split_once('-') {
        None => When::Nth(count(when)?),
        Some(("every", n)) => When::Every(count(n)?),
        Some(("from", n)) => When::From(count(n)?),
        Some(_) => return None,
    };
    Some((fault, when))
}
