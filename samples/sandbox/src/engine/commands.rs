//! The console's commands.

use std::{collections::BTreeMap, fmt, rc::Rc};

use anyhow::{Context, Result, bail, ensure};

use crate::{Engine, Theme, engine::Request, widgets::bytes};

type Run = dyn Fn(&mut Engine, &str) -> Result<String>;
type Complete = dyn Fn(&Engine) -> Vec<String>;

/// The commands that the console knows, by name.
///
/// ```
/// # fn f(engine: &mut kelson_sandbox::Engine) {
/// let exposure = engine.commands.register("exposure", "Sets the exposure", |engine, value| {
///     engine.scene.exposure = value.parse()?;
///     Ok(String::new())
/// });
/// exposure.completing(|_| vec!["0.5".into(), "2".into()]);
/// # }
/// ```
#[derive(Debug)]
pub struct Commands(BTreeMap<String, Command>);

/// A registered command.
pub struct Command {
    pub(crate) help: String,
    run: Rc<Run>,
    complete: Box<Complete>,
}

impl Command {
    /// Gives the words that completion offers after the command's name.
    pub fn completing(&mut self, words: impl Fn(&Engine) -> Vec<String> + 'static) -> &mut Self {
        self.complete = Box::new(words);
        self
    }

    pub(crate) fn words(&self, engine: &Engine) -> Vec<String> {
        (self.complete)(engine)
    }
}

impl fmt::Debug for Command {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Command").field("help", &self.help).finish_non_exhaustive()
    }
}

impl Commands {
    /// Adds a command, or replaces the one of that name. `run` gets the rest of the line, and
    /// returns what to print. It runs on the render thread, and must not block.
    pub fn register(
        &mut self,
        name: &str,
        help: &str,
        run: impl Fn(&mut Engine, &str) -> Result<String> + 'static,
    ) -> &mut Command {
        let command =
            Command { help: help.into(), run: Rc::new(run), complete: Box::new(|_| Vec::new()) };
        self.0.entry(name.into()).insert_entry(command).into_mut()
    }

    pub(crate) fn all(&self) -> &BTreeMap<String, Command> {
        &self.0
    }

    pub(crate) fn standard() -> Self {
        let mut all = Self(BTreeMap::new());
        all.register("help", "Lists the commands", |engine, _| {
            let line = |(name, command): (_, &Command)| format!("{name:10}{}", command.help);
            Ok(Vec::from_iter(engine.commands.0.iter().map(line)).join("\n"))
        });
        all.register("view", "Shows a view", |engine, name| {
            let names = &engine.view_names;
            ensure!(names.contains(&name), "name one of these views: {}", names.join(", "));
            engine.show(name);
            Ok(String::new())
        })
        .completing(|engine| engine.view_names.iter().map(|&name| name.into()).collect());
        let themes = || Theme::ALL.map(|theme| theme.name().to_lowercase()).to_vec();
        all.register("theme", "Changes the theme", move |engine, name| {
            let theme = Theme::ALL.into_iter().find(|t| t.name().eq_ignore_ascii_case(name));
            engine.settings.theme = theme
                .with_context(|| format!("name one of these themes: {}", themes().join(", ")))?;
            Ok(String::new())
        })
        .completing(move |_| themes());
        all.register("cd", "Shows a folder in the assets", |engine, folder| {
            engine.browse(unquote(folder));
            engine.requests.push(Request::Reveal("assets"));
            Ok(engine.settings.folder.display().to_string())
        });
        all.register("open", "Opens a file, starting from the assets' folder", |engine, file| {
            ensure!(!file.is_empty(), "name a file");
            engine.open(unquote(file));
            Ok(String::new())
        });
        all.register("device", "Describes the device and its queues", |engine, _| {
            let device = engine.gpu.device();
            let queues = kelson_gfx::rhi::Queue::ALL.map(|role| {
                let info = device.queue_info(role);
                format!("{:10}family {}, queue {}", role.to_string(), info.family, info.index)
            });
            Ok(format!("{}\n{}", device.adapter().name, queues.join("\n")))
        });
        all.register("cache", "Describes the texture cache; `cache clear` empties it", cache)
            .completing(|_| vec!["clear".into()]);
        all.register("undo", "Takes back the last edit of the scene", |engine, _| {
            engine.requests.push(Request::Undo);
            Ok(engine.history.next_undo().context("there is nothing to undo")?.into())
        });
        all.register("redo", "Makes that edit again", |engine, _| {
            engine.requests.push(Request::Redo);
            Ok(engine.history.next_redo().context("there is nothing to redo")?.into())
        });
        all.register("quit", "Closes the sandbox", |engine, _| {
            engine.quit();
            Ok(String::new())
        });
        all
    }
}

impl Engine {
    /// Runs a line as the console does, and returns what it prints. What it does to the scene is one
    /// [edit](Self::edit).
    ///
    /// # Errors
    /// If there is no such command, or the command fails.
    pub fn run(&mut self, line: &str) -> Result<String> {
        let (name, rest) = line.trim().split_once(char::is_whitespace).unwrap_or((line.trim(), ""));
        let command = self.commands.0.get(name);
        let command =
            command.with_context(|| format!("there is no command {name:?}; try `help`"))?;
        let run = command.run.clone();
        self.edit(line.trim(), |engine| run(engine, rest.trim_start()))
    }
}

fn cache(engine: &mut Engine, action: &str) -> Result<String> {
    match action {
        "" => {}
        "clear" => engine.textures.clear(),
        _ => bail!("say `cache` or `cache clear`"),
    }
    let stats = engine.textures.stats();
    let requests = stats.requests;
    let size = bytes(stats.gpu_memory);
    Ok(format!(
        "{} textures in {size}; {} hits, {} misses",
        requests.entries, requests.hits, requests.misses
    ))
}

fn unquote(text: &str) -> &str {
    text.strip_prefix('"').and_then(|text| text.strip_suffix('"')).unwrap_or(text)
}
