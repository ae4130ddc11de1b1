//! Works a headless sandbox with mouse and keyboard, and reads its screen.
//!
//! It runs under validation and the strict layer, and fails if the render thread waits for a
//! handle. Its clock is its own: time passes only in [`Driver::wait`], [`Driver::until`] and clicks.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::{Arc, Barrier, mpsc},
    thread,
    time::{Duration, Instant},
};

use egui::{
    Context, Event, FullOutput, Galley, Key, Modifiers, PointerButton, Pos2, Rect, Shape, Vec2,
};
use kelson_gfx::{Gpu, decode::encode_png, runtime::NonBlocking};
use kelson_sandbox::{Engine, Headless, Options, Sandbox};
use parking_lot::Mutex;
use tempfile::TempDir;

pub(crate) const SIZE: [u32; 2] = [1280, 800];
pub(crate) const RED: [u8; 4] = [255, 0, 0, 255];
pub(crate) const GREEN: [u8; 4] = [0, 255, 0, 255];
const WORKERS: usize = 2;
const TICK: f64 = 0.000_1;
const PATIENCE: Duration = Duration::from_secs(40);

/// Runs `test` in a sandbox whose assets show an empty folder, and whose scene is empty.
#[track_caller]
pub(crate) fn drive(test: impl FnOnce(&mut Driver)) {
    drive_with(|_| {}, test);
}

/// Calls `set_up` with the assets' folder before the sandbox starts.
#[track_caller]
pub(crate) fn drive_with(set_up: impl FnOnce(&Path), test: impl FnOnce(&mut Driver)) {
    kelson_tests::on_one_topology(|rig| {
        let home = tempfile::tempdir()?;
        let folder = home.path().canonicalize()?.join("files");
        fs::create_dir(&folder)?;
        set_up(&folder);
        let gpu = Gpu::builder().device(rig.builder()).workers(WORKERS).build()?;
        let mut driver = Driver { screen: None, texts: Texts::default(), gpu, folder, _home: home };
        driver.start();
        test(&mut driver);
        // The last frame, at least, is painted under the layers.
        driver.screenshot();
        let teardown = driver.gpu.device().teardown();
        drop(driver);
        assert!(
            teardown.wait(Duration::ZERO),
            "a thread that outlives the sandbox holds its device"
        );
        Ok(())
    });
}

pub(crate) struct Driver {
    screen: Option<Headless>,
    texts: Texts,
    gpu: Gpu,
    /// What the assets show at first. Beside it are `settings.json` and, if a test makes it, `glsl`.
    pub(crate) folder: PathBuf,
    _home: TempDir,
}

/// The text that the last frame painted where it can be seen, from the back.
#[derive(Clone, Default)]
struct Texts(Arc<Mutex<Vec<Text>>>);

type Text = (Arc<Galley>, Rect);

impl egui::Plugin for Texts {
    fn debug_name(&self) -> &'static str {
        "texts"
    }

    fn output_hook(&mut self, _: &Context, output: &mut FullOutput) {
        fn gather(shape: &Shape, clip: Rect, all: &mut Vec<Text>) {
            match shape {
                Shape::Vec(shapes) => shapes.iter().for_each(|shape| gather(shape, clip, all)),
                Shape::Text(text) => {
                    let rect = text.galley.rect.translate(text.pos.to_vec2()).intersect(clip);
                    all.extend(rect.is_positive().then(|| (text.galley.clone(), rect)));
                }
                _ => {}
            }
        }
        let mut all = self.0.lock();
        all.clear();
        output.shapes.iter().for_each(|shape| gather(&shape.shape, shape.clip_rect, &mut all));
    }
}

/// Starting, stopping, and what lies behind the screen.
impl Driver {
    /// Starts a sandbox on the settings that are on disk, and returns the one that was running.
    pub(crate) fn start(&mut self) -> Option<Headless> {
        self.start_with(|_| {})
    }

    /// Calls `set_up` before the first frame, as `main` does for an application.
    pub(crate) fn start_with(&mut self, set_up: impl FnOnce(&mut Engine)) -> Option<Headless> {
        let mut options = Options::default();
        options.folder = Some(self.folder.clone());
        options.settings = Some(self.folder.with_file_name("settings.json"));
        options.shaders = self.folder.with_file_name("glsl");
        options.sample_scene = false;
        let mut sandbox = Sandbox::new(self.gpu.clone(), &options).unwrap();
        set_up(sandbox.engine_mut());
        sandbox.context().add_plugin(self.texts.clone());
        sandbox.context().all_styles_mut(|style| style.animation_time = 0.0);
        sandbox.context().set_missing_glyph_policy(egui::MissingGlyphPolicy::Panic);
        let before = self.screen.replace(Headless::new(sandbox, SIZE).unwrap());
        self.screen().paint = false;
        self.settle();
        before
    }

    /// Ends the sandbox without asking its views, saving the settings, and starts another.
    pub(crate) fn restart(&mut self) {
        self.screen.take().unwrap().sandbox.finish().unwrap();
        self.start();
    }

    /// Gives the sandbox a screen of another size.
    pub(crate) fn resize(&mut self, size: [u32; 2]) {
        let now = self.engine().now();
        let sandbox = self.screen.take().unwrap().sandbox;
        self.screen.insert(Headless::new(sandbox, size).unwrap()).paint = false;
        self.wait(now);
        self.send([]);
    }

    pub(crate) fn screen(&mut self) -> &mut Headless {
        self.screen.as_mut().unwrap()
    }

    pub(crate) fn engine(&mut self) -> &mut Engine {
        self.screen().sandbox.engine_mut()
    }

    /// Keeps every worker busy until the result is dropped.
    pub(crate) fn hold_workers(&self) -> Vec<mpsc::Sender<()>> {
        let started = Arc::new(Barrier::new(WORKERS + 1));
        let hold = |_| {
            let (held, released) = mpsc::channel::<()>();
            let started = started.clone();
            self.gpu.scheduler().spawn(move || (started.wait(), released.recv())).detach();
            held
        };
        let held = Vec::from_iter((0..WORKERS).map(hold));
        started.wait();
        held
    }
}

/// Time.
impl Driver {
    fn step(&mut self, seconds: f64, events: Vec<Event>) {
        let _render_thread = NonBlocking::with(|site| panic!("the render thread waited at {site}"));
        self.screen().step(seconds, events).unwrap();
    }

    /// Sends events in one frame, and runs two more for their effects to show.
    pub(crate) fn send(&mut self, events: impl IntoIterator<Item = Event>) {
        self.step(TICK, events.into_iter().collect());
        self.step(TICK, Vec::new());
        self.step(TICK, Vec::new());
    }

    pub(crate) fn wait(&mut self, seconds: f64) {
        self.step(seconds, Vec::new());
        self.step(TICK, Vec::new());
    }

    /// Runs until nothing on the screen is loading, with the clock all but still.
    #[track_caller]
    pub(crate) fn settle(&mut self) {
        for _ in 0..2 {
            self.run_until(TICK, |driver| !driver.screen().sandbox.is_busy());
        }
    }

    /// Lets time pass until something is so.
    #[track_caller]
    pub(crate) fn until(&mut self, done: impl FnMut(&mut Self) -> bool) {
        self.run_until(0.1, done);
    }

    #[track_caller]
    fn run_until(&mut self, seconds: f64, mut done: impl FnMut(&mut Self) -> bool) {
        let deadline = Instant::now() + PATIENCE;
        self.step(seconds, Vec::new());
        while !done(self) {
            assert!(
                Instant::now() < deadline,
                "it never happened; on the screen: {:?}",
                self.texts()
            );
            thread::sleep(Duration::from_millis(10));
            self.step(seconds, Vec::new());
        }
    }
}

/// The screen.
impl Driver {
    pub(crate) fn texts(&self) -> Vec<String> {
        self.texts.0.lock().iter().map(|(galley, _)| galley.text().into()).collect()
    }

    /// The frontmost text that contains `part`.
    pub(crate) fn text_with(&self, part: &str) -> Option<Text> {
        self.texts.0.lock().iter().rfind(|(galley, _)| galley.text().contains(part)).cloned()
    }

    pub(crate) fn sees(&self, part: &str) -> bool {
        self.text_with(part).is_some()
    }

    #[track_caller]
    pub(crate) fn expect(&self, part: &str) {
        assert!(self.sees(part), "no {part:?} among {:?}", self.texts());
    }

    #[track_caller]
    pub(crate) fn expect_no(&self, part: &str) {
        assert!(!self.sees(part), "{part:?} is among {:?}", self.texts());
    }

    /// Where the frontmost text that is exactly `text` lies.
    #[track_caller]
    pub(crate) fn find(&self, text: &str) -> Rect {
        let found = self.texts.0.lock().iter().rfind(|(galley, _)| galley.text() == text).cloned();
        let Some((_, rect)) = found else { panic!("no {text:?} among {:?}", self.texts()) };
        rect
    }

    /// Where the first text that is exactly `text` lies, of those painted after `earlier`.
    #[track_caller]
    pub(crate) fn find_after(&self, earlier: &str, text: &str) -> Rect {
        let texts = self.texts.0.lock().clone();
        let mut later = texts.iter().skip_while(|(galley, _)| galley.text() != earlier);
        let found = later.find(|(galley, _)| galley.text() == text);
        found.unwrap_or_else(|| panic!("no {text:?} after {earlier:?} in {:?}", self.texts())).1
    }

    /// Where each text that is exactly `text` lies, from the back.
    pub(crate) fn find_all(&self, text: &str) -> Vec<Rect> {
        let texts = self.texts.0.lock();
        texts.iter().filter(|(galley, _)| galley.text() == text).map(|(_, rect)| *rect).collect()
    }

    pub(crate) fn screenshot(&mut self) -> Vec<[u8; 4]> {
        self.screen().screenshot().unwrap()
    }

    pub(crate) fn pixel(&mut self, at: Pos2) -> [u8; 4] {
        self.screenshot()[at.y as usize * SIZE[0] as usize + at.x as usize]
    }
}

/// The mouse and the keyboard.
impl Driver {
    fn button(&mut self, pos: Pos2, pressed: bool) {
        let button = PointerButton::Primary;
        let modifiers = Modifiers::NONE;
        self.step(TICK, vec![Event::PointerButton { pos, button, pressed, modifiers }]);
    }

    /// Takes long enough that the next click does not count together with the last.
    pub(crate) fn hover(&mut self, at: Pos2) {
        self.step(0.7, vec![Event::PointerMoved(at)]);
    }

    pub(crate) fn click_at(&mut self, at: Pos2, times: usize) {
        self.hover(at);
        for pressed in [true, false].repeat(times) {
            self.button(at, pressed);
        }
        self.send([]);
    }

    #[track_caller]
    pub(crate) fn click(&mut self, text: &str) {
        self.click_at(self.find(text).center(), 1);
    }

    #[track_caller]
    pub(crate) fn double_click(&mut self, text: &str) {
        self.click_at(self.find(text).center(), 2);
    }

    pub(crate) fn drag(&mut self, from: Pos2, to: Pos2) {
        self.hover(from);
        self.button(from, true);
        for part in [0.3, 0.7, 1.0, 1.0, 1.0] {
            self.step(0.1, vec![Event::PointerMoved(from.lerp(to, part))]);
        }
        self.button(to, false);
        self.send([]);
    }

    /// Turns the wheel by so many points; negative is down.
    pub(crate) fn scroll(&mut self, at: Pos2, points: f32) {
        self.hover(at);
        self.send([Event::MouseWheel {
            unit: egui::MouseWheelUnit::Point,
            delta: Vec2::Y * points,
            phase: egui::TouchPhase::Move,
            source: egui::MouseWheelSource::Unknown,
            modifiers: Modifiers::NONE,
        }]);
        (0..8).for_each(|_| self.step(0.1, Vec::new()));
    }

    /// A line end is the Enter key.
    pub(crate) fn type_text(&mut self, text: &str) {
        for line in text.split_inclusive('\n') {
            self.send(line.trim_end_matches('\n').chars().map(|letter| Event::Text(letter.into())));
            if line.ends_with('\n') {
                self.press(Key::Enter);
            }
        }
    }

    pub(crate) fn press(&mut self, key: Key) {
        self.send(stroke(Modifiers::NONE, key));
    }

    /// Presses a key with Ctrl.
    pub(crate) fn control(&mut self, key: Key) {
        self.send(stroke(Modifiers::CTRL | Modifiers::COMMAND, key));
    }

    /// Chooses an item of a menu.
    #[track_caller]
    pub(crate) fn menu(&mut self, menu: &str, item: &str) {
        self.click(menu);
        self.click(item);
        self.settle();
    }

    /// Makes a file in the assets' folder, and double-clicks it.
    #[track_caller]
    pub(crate) fn open(&mut self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.folder.join(name);
        fs::write(&path, contents).unwrap();
        self.until(|driver| driver.texts().iter().any(|text| text == name));
        self.double_click(name);
        self.settle();
        path
    }
}

/// A key going down and up.
pub(crate) fn stroke(modifiers: Modifiers, key: Key) -> [Event; 4] {
    let key = |pressed| Event::Key { key, physical_key: None, pressed, repeat: false, modifiers };
    let [held, released] = [modifiers, Modifiers::NONE].map(Event::ModifiersChanged);
    [held, key(true), key(false), released]
}

/// A square PNG of one colour.
pub(crate) fn png(color: [u8; 4]) -> Vec<u8> {
    encode_png([16, 16], &color.repeat(256)).unwrap()
}

/// Makes empty files, and folders for the names that end in a slash.
pub(crate) fn touch(folder: &Path, names: &[&str]) {
    for name in names {
        let path = folder.join(name);
        if name.ends_with('/') { fs::create_dir_all(path) } else { fs::write(path, "") }.unwrap();
    }
}

/// The copies of unsaved text that are kept for the sandbox on this folder.
pub(crate) fn drafts(folder: &Path) -> Vec<String> {
    let list = |folder| fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path());
    let copies = list(folder.with_file_name("settings.drafts")).flat_map(list);
    let copies = copies.filter(|copy| copy.extension().is_some_and(|it| it == "draft"));
    let text = |copy| {
        let bytes = fs::read(copy).ok()?;
        let (header, rest) = bytes.split_at(bytes.iter().position(|&byte| byte == b'\n')? + 1);
        let length =
            serde_json::from_slice::<serde_json::Value>(header).ok()?["text_bytes"].as_u64();
        String::from_utf8(rest[..length? as usize].into()).ok()
    };
    copies.filter_map(text).collect()
}
