//! Rebuilds pipelines when a shader or one of its includes changes.
//!
//! A thread makes a pass over the pipelines whenever a watched file changes or a pipeline is added.
//! It compiles each shader once to learn its includes, and again only when one of them has changed.

use std::{
    collections::HashMap,
    io,
    path::{Path, PathBuf},
    sync::mpsc::{self, Receiver, Sender},
    thread::{self, JoinHandle},
    time::{Duration, SystemTime},
};

use kelson_decode::Stamp;
use kelson_runtime::{BoxError, Error, Handle, Promise};
use kelson_shaders::compile::{CompileError, Compiler};

use super::LivePipeline;
use crate::{Gpu, Watch};

/// How far a file's time can lag behind the clock.
const CLOCK_SLACK: Duration = Duration::from_millis(20);

/// Watches shader files for as long as it lives. See [`Gpu::hot_reload`].
#[derive(Debug)]
#[must_use = "shaders are watched only while this lives"]
pub struct HotReload {
    gpu: Gpu,
    messages: Sender<Message>,
    thread: Option<JoinHandle<()>>,
}

#[derive(Debug)]
pub(super) enum Message {
    /// A file has changed, or there is a new pipeline.
    Changed,
    Check(Promise<()>),
    Stop,
}

impl Gpu {
    /// Rebuilds each [`LivePipeline`] whose GLSL files change. After an error, the last good
    /// version stays, and the error is logged and kept in [`LivePipeline::error`].
    ///
    /// `builtins` is the folder with the sources of Kelson's own shaders: a copy of
    /// [`GLSL_DIR`](kelson_shaders::GLSL_DIR), or that itself. If it does not exist, they stay
    /// as they are.
    ///
    /// # Errors
    /// If its thread cannot be started.
    ///
    /// # Safety
    /// As for [`Shader::new`](kelson_rhi::Shader::new), whatever the files come to hold.
    pub unsafe fn hot_reload(&self, builtins: impl Into<PathBuf>) -> io::Result<HotReload> {
        let (messages, received) = mpsc::channel();
        let reloader = Reloader {
            gpu: self.unowned(),
            builtins: builtins.into(),
            files: HashMap::new(),
            messages: messages.clone(),
        };
        self.pipelines.reloaders.lock().push(messages.clone());
        let run = move || kelson_exit::as_own_thread(|| reloader.run(&received));
        let thread = thread::Builder::new().name("kelson-reload".into()).spawn(run)?;
        Ok(HotReload { gpu: self.clone(), messages, thread: Some(thread) })
    }
}

impl HotReload {
    /// Looks at the files now, and resolves when what had changed is rebuilt or has failed.
    pub fn check(&self) -> Handle<()> {
        let (promise, handle) = self.gpu.scheduler().promise();
        // If the thread is gone, the dropped promise fails the handle.
        _ = self.messages.send(Message::Check(promise));
        handle
    }
}

impl Drop for HotReload {
    fn drop(&mut self) {
        _ = self.messages.send(Message::Stop);
        if let Some(thread) = self.thread.take().filter(|_| !kelson_exit::on_own_thread()) {
            _ = thread.join();
        }
    }
}

struct Reloader {
    gpu: Gpu,
    builtins: PathBuf,
    files: HashMap<PathBuf, Compilation>,
    messages: Sender<Message>,
}

/// The last attempt at one shader file.
struct Compilation {
    result: Result<Vec<u32>, CompileError>,
    /// What it read, as it was then.
    inputs: Vec<(PathBuf, Option<Stamp>)>,
    /// An input changed or went while it was being read.
    raced: bool,
    _watches: Vec<Watch>,
}

fn stamp(path: &Path) -> Option<Stamp> {
    path.metadata().ok().as_ref().map(Stamp::of)
}

fn watch(path: &Path, messages: &Sender<Message>) -> Watch {
    let messages = messages.clone();
    Watch::new(path, move || _ = messages.send(Message::Changed))
}

impl Compilation {
    fn new(path: &Path, builtins: &Path, messages: &Sender<Message>) -> Self {
        let started = SystemTime::now() - CLOCK_SLACK;
        let result = Compiler::new().include_dir(builtins).compile_file(path);
        let mut read =
            result.as_ref().map_or_else(|error| &error.files, |good| &good.files).clone();
        let opened = read.len();
        read.push(path.into());
        if result.is_err() {
            // A missing include appears as a change of its folder.
            read.extend(path.parent().into_iter().chain([builtins]).map(PathBuf::from));
        }
        let _watches = read.iter().map(|path| watch(path, messages)).collect();
        let inputs: Vec<_> = read.iter().map(|path| (path.clone(), stamp(path))).collect();
        let meanwhile = started..=SystemTime::now();
        let mut stamps = inputs.iter().filter_map(|(_, stamp)| *stamp);
        let raced = inputs[..opened].iter().any(|(_, stamp)| stamp.is_none())
            || stamps.any(|stamp| meanwhile.contains(&stamp.changed()));
        if raced {
            // The watches began too late to see it.
            _ = messages.send(Message::Changed);
        }
        Self { result: result.map(|good| good.spirv), inputs, raced, _watches }
    }

    fn is_outdated(&self) -> bool {
        self.raced || self.inputs.iter().any(|(path, then)| stamp(path) != *then)
    }
}

impl Reloader {
    fn run(mut self, messages: &Receiver<Message>) {
        let _builtins = watch(&self.builtins, &self.messages);
        self.pass();
        while let Ok(first) = messages.recv() {
            // One pass serves all that has come so far.
            let mut checks = Vec::new();
            for message in [first].into_iter().chain(messages.try_iter()) {
                match message {
                    Message::Changed => {}
                    Message::Check(promise) => checks.push(promise),
                    Message::Stop => return,
                }
            }
            self.pass();
            checks.into_iter().for_each(|promise| promise.resolve(()));
        }
    }

    fn pass(&mut self) {
        self.files.retain(|_, compilation| !compilation.is_outdated());
        for pipeline in self.gpu.pipelines() {
            let sources = &pipeline.0.recipe.sources;
            if sources.iter().all(|source| source.file(&self.builtins).is_none()) {
                continue;
            }
            // The first build must not finish later, and overwrite what it was built from.
            _ = pipeline.handle().wait();
            self.update(&pipeline);
        }
    }

    fn spirv(&mut self, pipeline: &LivePipeline) -> Result<Vec<Vec<u32>>, BoxError> {
        let Self { builtins, files, messages, .. } = self;
        let code = |source: &super::ShaderSource| match source.file(builtins) {
            Some(path) => {
                let compilation = files
                    .entry(path)
                    .or_insert_with_key(|path| Compilation::new(path, builtins, messages));
                Ok(compilation.result.clone()?)
            }
            None => source.spirv(),
        };
        pipeline.0.recipe.sources.iter().map(code).collect()
    }

    fn update(&mut self, pipeline: &LivePipeline) {
        let recipe = &pipeline.0.recipe;
        let rebuilt = self.spirv(pipeline).and_then(|spirv| {
            let changed = *recipe.built_from.lock() != spirv;
            changed.then(|| recipe.build(self.gpu.device(), spirv)).transpose()
        });
        let known = pipeline.error().map(|error| error.to_string());
        match &rebuilt {
            Ok(Some(_)) => log::info!("reloaded pipeline {:?}", recipe.name),
            Err(error) if known != Some(error.to_string()) => {
                log::error!("pipeline {:?}: {error}", recipe.name)
            }
            _ => {}
        }
        let mut state = pipeline.0.state.lock();
        state.reload_error = match rebuilt {
            Ok(new) => {
                new.into_iter().for_each(|new| state.current = Handle::ready(new));
                None
            }
            Err(error) => Some(Error::new(error)),
        };
    }
}
