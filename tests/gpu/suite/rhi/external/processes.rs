//! Two processes take turns at a buffer and an image, each under the layers.

use kelson_rhi::{Buffer, ExternalMemory, ExternalSemaphore, Image, SemaphoreKind};
use kelson_tests::{
    Config, Peer, Topology, in_two_processes,
    strict::{Hold, Queues},
    validation_version,
};

use super::*;

/// Even turns are the exporter's.
const TURNS: u32 = 8;

/// How one side learns that the other has finished.
#[derive(Clone, Copy, Debug)]
enum Signal {
    Host,
    Semaphore(SemaphoreKind),
    SyncFile,
}

struct Side<'a> {
    device: &'a Device,
    peer: &'a Peer,
    signal: Signal,
    buffer: Buffer,
    image: Image,
    semaphore: Option<ExternalSemaphore>,
}

impl<'a> Side<'a> {
    fn export(device: &'a Device, peer: &'a Peer, signal: Signal) -> Outcome<Self> {
        let (buffer, of_buffer) = device.create_external_buffer("buffer", &buffer_desc())?;
        let (image, of_image) = device.create_external_image("image", &image_desc())?;
        for memory in [of_buffer, of_image.try_clone()?] {
            peer.send(memory.info)?;
            peer.send_fd(Some(memory.fd))?;
        }
        let mut semaphore = None;
        if let Signal::Semaphore(kind) = signal {
            let (made, fd) = device.create_external_semaphore("turns", kind)?;
            peer.send_fd(Some(fd))?;
            semaphore = Some(made);
        }
        Ok(Self { device, peer, signal, buffer, image, semaphore })
    }

    fn import(device: &'a Device, peer: &'a Peer, signal: Signal) -> Outcome<Self> {
        let fd = || Outcome::Ok(peer.receive_fd()?.ok_or("no descriptor came")?);
        let memory = || Outcome::Ok(ExternalMemory { info: peer.receive()?, fd: fd()? });
        // SAFETY: `export` made it, from the same description.
        let buffer = unsafe { device.import_external_buffer("buffer", &buffer_desc(), memory()?) }?;
        // SAFETY: as above.
        let image = unsafe { device.import_external_image("image", &image_desc(), memory()?) }?;
        let mut semaphore = None;
        if let Signal::Semaphore(kind) = signal {
            // SAFETY: as above.
            semaphore = Some(unsafe { device.import_external_semaphore("turns", kind, fd()?) }?);
        }
        Ok(Self { device, peer, signal, buffer, image, semaphore })
    }

    /// Both resources, as they go to the side that has `turn`.
    fn parts(&self, turn: u32) -> [(Part<'_>, Access); 2] {
        let access = [Access::ANY, Access::SAMPLED, Access::TRANSFER_READ][turn as usize % 3];
        [((&self.buffer).into(), access), ((&self.image).into(), access)]
    }

    /// What is signalled when `turn` may begin.
    fn semaphore(&self, turn: u32) -> Option<(&ExternalSemaphore, u64)> {
        self.semaphore.as_ref().map(|semaphore| match semaphore.kind() {
            SemaphoreKind::Binary => (semaphore, 0),
            SemaphoreKind::Timeline => (semaphore, turn.into()),
        })
    }

    fn release(&self, queue: Queue, turn: u32) -> Outcome {
        let parts = self.parts(turn);
        // SAFETY: the other side waits for this signal, and has waited for the last.
        let fence = unsafe { self.device.release_external(queue, &parts, self.semaphore(turn)) }?;
        let sync_file = match self.signal {
            Signal::Host => fence.wait().map(|()| None)?,
            Signal::Semaphore(_) => None,
            Signal::SyncFile => self.device.export_sync_file(queue)?,
        };
        Ok(self.peer.send_fd(sync_file)?)
    }

    fn acquire(&self, queue: Queue, turn: u32) -> Outcome {
        let wait = match (self.peer.receive_fd()?, self.semaphore(turn)) {
            (Some(fd), _) => ExternalWait::SyncFile(fd),
            (None, Some((semaphore, value))) => ExternalWait::Semaphore(semaphore, value),
            (None, None) => ExternalWait::Finished,
        };
        // SAFETY: the message says that the other side has submitted its release, of the same parts.
        unsafe { self.device.acquire_external(queue, &self.parts(turn), wait) }?;
        Ok(())
    }

    /// Takes every other turn. Each reads what the last one wrote, and writes anew. The queues that
    /// acquire, read, write and release keep changing, and the host waits for nothing in between.
    fn play(&self, first: u32) -> Outcome {
        let Self { device, buffer, image, .. } = self;
        let mut reads = Vec::new();
        for turn in (first..TURNS).step_by(2) {
            let queue = |step: u32| Queue::ALL[((turn / 2 + step) % 4) as usize];
            if turn > 0 {
                self.acquire(queue(0), turn)?;
                let of_buffer = device.run(queue(1), |cmd| cmd.read_buffer(buffer))?;
                let of_image = device.run(queue(turn), |cmd| cmd.read_image(image.mip(0)))?;
                reads.extend([(turn, of_buffer), (turn + 100, of_image)]);
            }
            device.run(queue(2), |cmd| cmd.write_buffer(buffer, &words(turn + 1, WORDS)))?;
            device.run(queue(3), |cmd| cmd.write_image(image.mip(0), &words(turn + 101, WORDS)))?;
            self.release(queue(2), turn + 1)?;
        }
        if first == 0 {
            self.acquire(Queue::Compute, TURNS)?;
            assert_eq!(device.sampled(image)?, words(TURNS + 100, WORDS));
        }
        for (seed, read) in reads {
            assert_eq!(read.wait::<u32>()?, words(seed, WORDS));
        }
        Ok(device.drain()?)
    }
}

fn take_turns(signal: Signal) {
    let side = |peer: Peer, first: u32| {
        for &topology in Topology::under_test() {
            let config = Config::new(topology).hold(Queues::All, Hold::UntilWaited);
            Rig::new(config).run(|rig| {
                with_device(rig, |device| {
                    if !is_offered(device, signal) {
                        kelson_tests::skip("this device cannot share such a signal");
                        return Ok(());
                    }
                    let open = if first == 0 { Side::export } else { Side::import };
                    open(device, &peer, signal)?.play(first)?;
                    check_layout_messages(rig);
                    let transfers = rig.layer().transfers();
                    let halves = [transfers.to_external, transfers.from_external];
                    assert_eq!(halves, [u64::from(TURNS); 2], "two resources in every other turn");
                    Ok(())
                })
            });
        }
    };
    in_two_processes(|peer| side(peer, 0), |peer| side(peer, 1));
}

/// Validation 1.3.239 holds an acquire from another process to the layout in which this one left
/// the image. It reports each mip of each acquire, and may again at its next barrier, where
/// 1.4.341 rightly has no message.
fn check_layout_messages(rig: &Rig) {
    let is_listed = validation_version() == Some(vk::make_api_version(0, 1, 3, 239));
    let messages = rig.take_messages();
    let ids = Vec::from_iter(messages.iter().map(|message| message.id.as_str()));
    let count = if is_listed { ids.len().max(TURNS as usize) } else { 0 };
    assert_eq!(
        ids,
        vec!["UNASSIGNED-CoreValidation-DrawState-InvalidImageLayout"; count],
        "{messages:?}"
    );
}

/// What is not offered must be refused.
fn is_offered(device: &Device, signal: Signal) -> bool {
    match signal {
        Signal::Semaphore(kind) if !device.can_share_semaphores(kind) => {
            refused(device.create_external_semaphore("turns", kind), "shares no");
            false
        }
        Signal::SyncFile if !device.can_share_sync_files() => {
            refused(device.export_sync_file(Queue::Graphics), "shares no");
            false
        }
        Signal::Host | Signal::Semaphore(_) | Signal::SyncFile => true,
    }
}

#[test]
fn two_processes_take_turns_by_waiting_on_the_host() {
    take_turns(Signal::Host);
}

#[test]
fn two_processes_take_turns_by_a_binary_semaphore() {
    take_turns(Signal::Semaphore(SemaphoreKind::Binary));
}

#[test]
fn two_processes_take_turns_by_a_timeline_semaphore() {
    take_turns(Signal::Semaphore(SemaphoreKind::Timeline));
}

#[test]
fn two_processes_take_turns_by_sync_files() {
    take_turns(Signal::SyncFile);
}
