//! Playing a recording against a clock.

use std::io;
use std::time::Duration;

use super::Replay;

/// A [`Replay`] with the controls of a media player. It starts paused, where the replay is.
///
/// Whatever changes the frame reads the file. If that fails, the player pauses and gives the error.
/// The frame before then stays, and other frames can still be reached.
///
/// ```no_run
/// # use kelson_gfx::debug::{Player, Replay};
/// let mut player = Player::new(Replay::open("fall.kdr")?);
/// player.toggle()?;
/// while player.is_playing() {
///     player.advance(std::time::Duration::from_millis(16))?;
/// }
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Debug)]
pub struct Player {
    replay: Replay,
    playing: bool,
    /// Where playback has got to, which may be between two frames.
    time: Duration,
    speed: f32,
}

impl Player {
    /// A paused player.
    pub fn new(replay: Replay) -> Self {
        Self { time: replay.time(), replay, playing: false, speed: 1.0 }
    }

    /// The recording, at the frame that is shown.
    pub fn replay(&self) -> &Replay {
        &self.replay
    }

    /// Whether [`advance`](Self::advance) moves it. It pauses by itself at the last frame.
    pub fn is_playing(&self) -> bool {
        self.playing
    }

    /// Seconds of the recording for each second that passes.
    pub fn speed(&self) -> f32 {
        self.speed
    }

    /// Sets that, from 1/64 to 64.
    pub fn set_speed(&mut self, speed: f32) {
        self.speed = if speed.is_nan() { 1.0 } else { speed.clamp(1.0 / 64.0, 64.0) };
    }

    /// Plays or pauses. From the last frame, it plays from the first.
    ///
    /// # Errors
    /// As for [`Replay::seek`].
    pub fn toggle(&mut self) -> io::Result<()> {
        let plays = !self.playing;
        if plays && self.replay.frame() == self.last() {
            self.seek(0)?;
        }
        self.playing = plays;
        Ok(())
    }

    /// Pauses at a frame, or at the last if there are fewer.
    ///
    /// # Errors
    /// As for [`Replay::seek`].
    pub fn seek(&mut self, number: u64) -> io::Result<()> {
        self.playing = false;
        self.replay.seek(number.min(self.last()))?;
        self.time = self.replay.time();
        Ok(())
    }

    /// Pauses so many frames on, or back.
    ///
    /// # Errors
    /// As for [`Replay::seek`].
    pub fn step(&mut self, frames: i64) -> io::Result<()> {
        self.seek(self.replay.frame().saturating_add_signed(frames))
    }

    /// Goes so many seconds of the recording on, or back.
    ///
    /// # Errors
    /// As for [`Replay::seek`].
    pub fn skip(&mut self, seconds: f64) -> io::Result<()> {
        let step = Duration::try_from_secs_f64(seconds.abs()).unwrap_or(Duration::MAX);
        let time = match seconds < 0.0 {
            true => self.time.saturating_sub(step),
            false => self.time.saturating_add(step),
        };
        self.time = time.min(self.replay.duration());
        let sought = self.replay.frame_at(self.time).and_then(|number| {
            if number == self.replay.frame() { Ok(()) } else { self.replay.seek(number) }
        });
        self.playing &= sought.is_ok() && self.replay.frame() < self.last();
        sought
    }

    /// Lets time pass, if it is playing.
    ///
    /// # Errors
    /// As for [`Replay::seek`].
    pub fn advance(&mut self, elapsed: Duration) -> io::Result<()> {
        if self.playing { self.skip(elapsed.as_secs_f64() * f64::from(self.speed)) } else { Ok(()) }
    }

    fn last(&self) -> u64 {
        self.replay.frame_count() - 1
    }
}
