//! Rebuilds pipelines when a shader or one of its includes changes.
//!
//! It polls. There are only dozens of files, and polling sees every way of saving one, on network
//! drives too.

use std::{
    collections::HashMap,
    fs, io,
    path::{Path, PathBuf},
    sync::mpsc::{self, RecvTimeoutError},
    thread::{self, JoinHandle},
    time::{Duration, SystemTime},
};

use kelson_runtime::{BoxError, Error, Handle, Promise};
use kelson_shaders::compile::{CompileError, Compiler};

use super::LivePipeline;
use crate::Gpu;

const INTERVAL: Duration = Duration::from_millis(250);
/// How far a file's time can lag behind the clock.
const CLOCK_SLACK: Duration = Duration::from_millis(20);

/// Watches shader files for as long as it lives. See [`Gpu::hot_reload`].
#[derive(Debug)]
#[must_use = "shaders are watched only while this lives"]
pub struct HotReload {
    gpu: Gpu,
    running: Option<(mpsc::Sender<Promise<()>>, JoinHandle<()>)>,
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
        let mut watcher =
            Watcher { gpu: self.clone(), builtins: builtins.into(), files: HashMap::new() };
        let (sender, requests) = mpsc::channel::<Promise<()>>();
        let thread = thread::Builder::new().name("kelson-reload".into()).spawn(move || {
            loop {
                let request = requests.recv_timeout(INTERVAL);
                if matches!(request, Err(RecvTimeoutError::Disconnected)) {
                    return;
                }
                watcher.pass();
                request.into_iter().for_each(|promise| promise.resolve(()));
            }
        })?;
        Ok(HotReload { gpu: self.clone(), running: Some((sender, thread)) })
    }
}

impl HotReload {
    /// Looks at the files now, and resolves when what had changed is rebuilt or has failed.
    pub fn check(&self) -> Handle<()> {
        let (promise, handle) = self.gpu.scheduler().promise();
        if let Some((sender, _)) = &self.running {
            // If the thread is gone, the dropped promise fails the handle.
            _ = sender.send(promise);
        }
        handle
    }
}

impl Drop for HotReload {
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.running.take() {
            drop(sender);
            _ = thread.join();
        }
    }
}

struct Watcher {
    gpu: Gpu,
    builtins: PathBuf,
    files: HashMap<PathBuf, Compilation>,
}

/// The last attempt at one shader file.
struct Compilation {
    result: Result<Vec<u32>, CompileError>,
    /// What it read, as it was then.
    inputs: Vec<(PathBuf, Stamp)>,
    /// An input changed while it was being read.
    raced: bool,
}

type Stamp = Option<(SystemTime, u64)>;

fn stamp(path: &Path) -> Stamp {
    fs::metadata(path).and_then(|file| Ok((file.modified()?, file.len()))).ok()
}

impl Compilation {
    fn new(path: &Path, builtins: &Path) -> Self {
        let started = SystemTime::now() - CLOCK_SLACK;
        let result = Compiler::new().include_dir(builtins).compile_file(path);
        let mut read =
            result.as_ref().map_or_else(|error| &error.files, |good| &good.files).clone();
        read.push(path.into());
        if result.is_err() {
            // A missing include appears as a change of its folder.
            read.extend(path.parent().into_iter().chain([builtins]).map(PathBuf::from));
        }
        let inputs: Vec<_> = read.into_iter().map(|path| (path.clone(), stamp(&path))).collect();
        let meanwhile = started..=SystemTime::now();
        let raced = inputs
            .iter()
            .filter_map(|(_, stamp)| *stamp)
            .any(|(time, _)| meanwhile.contains(&time));
        Self { result: result.map(|good| good.spirv), inputs, raced }
    }

    fn is_outdated(&self) -> bool {
        self.raced || self.inputs.iter().any(|(path, then)| stamp(path) != *then)
    }
}

impl Watcher {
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
        let Self { builtins, files, .. } = self;
        let code = |source: &super::ShaderSource| match source.file(builtins) {
            Some(path) => {
                let compilation =
                    files.entry(path).or_insert_with_key(|path| Compilation::new(path, builtins));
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
