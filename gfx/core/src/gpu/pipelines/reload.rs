//! Rebuilds pipelines when a shader or one of its includes changes.
//!
//! A thread makes a pass over the pipelines whenever a watched file changes or a pipeline is added.
//! It watches what each shader file read, and compiles the file again only when some of that has changed.

use std::{
    collections::HashMap,
    io,
    path::{Path, PathBuf},
    sync::{
        Arc,
        mpsc::{self, Receiver, Sender},
    },
    thread::{self, JoinHandle},
};

use kelson_runtime::{BoxError, Error, Handle, Promise};

use super::{LivePipeline, files::Compilation};
use crate::{Gpu, Watch};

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
    /// Rebuilds each [`LivePipeline`] whose shader files change. After an error, the last good
    /// version stays, and the error is logged and kept in [`LivePipeline::error`].
    ///
    /// `builtins` is the folder with the sources of Kelson's own shaders: a copy of
    /// [`GLSL_DIR`](kelson_shaders::GLSL_DIR), or that itself. If it does not exist, or without
    /// the feature `compile`, they stay as they are.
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
    files: HashMap<PathBuf, Watched>,
    messages: Sender<Message>,
}

/// A shader file that a pipeline uses.
struct Watched {
    compilation: Arc<Compilation>,
    _watches: Vec<Watch>,
}

fn watch(path: &Path, messages: &Sender<Message>) -> Watch {
    let messages = messages.clone();
    Watch::new(path, move || _ = messages.send(Message::Changed))
}

impl Watched {
    fn new(compilation: Arc<Compilation>, messages: &Sender<Message>) -> Self {
        let _watches = compilation.inputs().map(|path| watch(path, messages)).collect();
        if compilation.is_outdated() {
            // The watches began too late to see it.
            _ = messages.send(Message::Changed);
        }
        Self { compilation, _watches }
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
        self.files.retain(|_, file| !file.compilation.is_outdated());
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
        let Self { gpu, builtins, files, messages } = self;
        let compiled = &gpu.pipelines.files;
        let code = |source: &super::ShaderSource| match source.file(builtins) {
            Some(path) => {
                let file = files.entry(path).or_insert_with_key(|path| {
                    Watched::new(compiled.compile(path, builtins), messages)
                });
                Ok(file.compilation.result.clone()?)
            }
            None => source.spirv(compiled),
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
