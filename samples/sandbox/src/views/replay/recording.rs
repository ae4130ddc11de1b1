//! An open recording, whose file is read on workers.
//!
//! The player goes to a worker with the commands that have gathered, and comes back with the frame
//! that they lead to. The shapes are collected only in between, so they always suit the camera.

use std::{io, mem, path::Path, sync::Arc, time::Duration};

use kelson_gfx::{
    Gpu, Orbit,
    debug::{DebugRenderer, Drawer, Player, RecordedView, Replay, ReplayCamera},
    rhi,
    runtime::{Handle, Priority},
};
use parking_lot::Mutex;

use crate::Engine;

/// What [`Player`] can do.
#[derive(Clone, Copy)]
pub(super) enum Command {
    Toggle,
    Seek(u64),
    Step(i64),
    Skip(f64),
    /// Multiplies it.
    Speed(f32),
}

/// Where the player is.
#[derive(Clone)]
pub(super) struct Position {
    pub(super) frame: u64,
    pub(super) time: Duration,
    pub(super) playing: bool,
    pub(super) speed: f32,
    pub(super) view: Option<RecordedView>,
    /// Why the frame that was last asked for is not shown.
    pub(super) problem: Option<String>,
}

impl Position {
    fn of(player: &Player, outcome: io::Result<()>) -> Self {
        let replay = player.replay();
        Self {
            frame: replay.frame(),
            time: replay.time(),
            playing: player.is_playing(),
            speed: player.speed(),
            view: replay.view(),
            problem: outcome.err().map(|error| error.to_string()),
        }
    }
}

/// A recording as a worker has opened it.
#[derive(Clone)]
pub(super) struct Opened {
    player: Arc<Mutex<Player>>,
    pub(super) drawer: Drawer,
    pub(super) camera: ReplayCamera,
    pub(super) position: Position,
    pub(super) last_frame: u64,
    pub(super) duration: Duration,
}

impl Opened {
    /// It blocks. The player is paused at the first frame.
    pub(super) fn read(path: &Path) -> io::Result<Self> {
        let mut player = Player::new(Replay::open(path)?);
        // From the last frame, since the first is often empty.
        let camera = ReplayCamera::new(player.replay());
        let outcome = player.seek(0);
        Ok(Self {
            drawer: player.replay().drawer().clone(),
            camera,
            position: Position::of(&player, outcome),
            last_frame: player.replay().frame_count() - 1,
            duration: player.replay().duration(),
            player: Arc::new(Mutex::new(player)),
        })
    }
}

pub(super) struct Recording {
    pub(super) file: Opened,
    pub(super) orbit: Orbit,
    pub(super) renderer: DebugRenderer,
    commands: Vec<Command>,
    /// The time that has passed in view since the player last went to a worker.
    elapsed: Duration,
    seeking: Option<Handle<Position>>,
}

impl Recording {
    pub(super) fn new(file: Opened, gpu: &Gpu) -> Self {
        Self {
            orbit: file.camera.orbit(),
            renderer: DebugRenderer::with_gpu(gpu, &file.drawer),
            file,
            commands: Vec::new(),
            elapsed: Duration::ZERO,
            seeking: None,
        }
    }

    pub(super) fn send(&mut self, command: Command) {
        // While scrubbing, only the latest place is worth reading.
        self.commands
            .pop_if(|last| matches!((*last, command), (Command::Seek(_), Command::Seek(_))));
        self.commands.push(command);
    }

    /// Takes the frame that has been read, and has the next one read.
    pub(super) fn update(&mut self, elapsed: Duration, engine: &mut Engine) -> rhi::Result<()> {
        if let Some(seeking) = self.seeking.take_if(|seeking| seeking.is_finished())
            && let Some(position) = seeking.try_get()
        {
            self.file.position = position.clone();
        }
        let playing = self.file.position.playing;
        self.elapsed = if playing { self.elapsed + elapsed } else { Duration::ZERO };
        let has_commands = !self.commands.is_empty();
        if self.seeking.is_none() {
            self.renderer.prepare(Duration::ZERO)?;
            if playing || has_commands {
                self.start_seeking(engine);
            }
        }
        if has_commands || !playing && self.seeking.is_some() {
            engine.mark_busy();
        }
        if playing {
            engine.ctx.request_repaint();
        }
        Ok(())
    }

    fn start_seeking(&mut self, engine: &Engine) {
        let player = self.file.player.clone();
        let commands = mem::take(&mut self.commands);
        let elapsed = mem::take(&mut self.elapsed);
        let task = engine.gpu.scheduler().task().name("read recording").priority(Priority::High);
        self.seeking = Some(task.spawn(move || {
            let mut player = player.lock();
            let mut outcome = Ok(());
            for command in commands {
                outcome = match command {
                    Command::Toggle => player.toggle(),
                    Command::Seek(frame) => player.seek(frame),
                    Command::Step(frames) => player.step(frames),
                    Command::Skip(seconds) => player.skip(seconds),
                    Command::Speed(factor) => {
                        let speed = player.speed() * factor;
                        player.set_speed(speed);
                        outcome
                    }
                };
            }
            let outcome = outcome.and(player.advance(elapsed));
            Position::of(&player, outcome)
        }));
    }
}
