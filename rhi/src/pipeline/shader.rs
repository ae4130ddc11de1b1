//! SPIR-V modules, and the choice among their entry points.

use std::{fmt, sync::Arc};

use ash::vk;

use crate::{
    Error, Result,
    error::{refusal, require},
    kinds::ShaderStage,
    reflect::{EntryPoint, Fault, Module},
};

/// A SPIR-V module, with one entry point or many. It belongs to no device, and clones share it.
///
/// A pipeline takes the entry point of the stage that it needs, so a module with a vertex and a
/// fragment shader is given for both. Among several of one stage it takes `main`, or the one that
/// [`entry`](Self::entry) has named.
///
/// ```
/// # use kelson_rhi::*;
/// # fn example(spirv: &[u32], targets: Targets) -> Result<()> {
/// // SAFETY: a compiler made it, and it stays within its bindings.
/// let module = unsafe { Shader::new("water", spirv) }?;
/// let desc = GraphicsDesc::new(&module, &module.entry("shallows")?, targets);
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Shader {
    name: Arc<str>,
    pub(super) module: Arc<Module>,
    entry: Option<Arc<str>>,
}

impl Shader {
    /// Reads SPIR-V of any compiler. `name` appears in errors and debuggers.
    ///
    /// # Errors
    /// If it is not SPIR-V, is cut short, is too new for Vulkan 1.3, or has no entry point.
    ///
    /// # Safety
    /// The SPIR-V must be valid, with the specialization constants that it is given. It must filter
    /// through a separate sampler only what can be filtered, use a storage image without a format
    /// only where the device allows that, and index only filled places of arrays. It must not
    /// write past a binding's range: robustness keeps such a write only within the buffer.
    /// It must end, and its invocations must not race, nor those of the draws in one pass.
    /// Its rays must be valid, nest no deeper than their pipeline allows, and reach only hit groups,
    /// miss shaders, callable shaders and record data that it has, and that suit the geometry.
    pub unsafe fn new(name: &str, spirv: &[u32]) -> Result<Self> {
        let module = Module::parse(spirv);
        let module = module.map_err(|fault| explain(&format_args!("shader {name:?}"), fault))?;
        Ok(Self { name: name.into(), module: Arc::new(module), entry: None })
    }

    /// The same module, for its entry point of this name.
    ///
    /// # Errors
    /// If it has none.
    pub fn entry(&self, name: &str) -> Result<Self> {
        let chosen = Self { entry: Some(name.into()), ..self.clone() };
        require!(
            chosen.candidates().next().is_some(),
            format_args!("shader {:?}", self.name),
            ("it has no entry point {name:?}, only {}", list(&self.module.entry_points)),
            "name one of those; some compilers call a lone entry point `main`",
        );
        Ok(chosen)
    }

    /// The name it was given.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The stages of its entry points, or of the one that was named.
    pub fn stage(&self) -> vk::ShaderStageFlags {
        self.stages().fold(vk::ShaderStageFlags::empty(), |all, stage| all | stage.row().flag)
    }

    /// Whether both are clones of one.
    pub(super) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.module, &other.module) && self.entry == other.entry
    }

    pub(super) fn stages(&self) -> impl Iterator<Item = ShaderStage> {
        self.candidates().map(|entry| entry.stage)
    }

    fn candidates(&self) -> impl Iterator<Item = &EntryPoint> {
        let named = |entry: &&EntryPoint| {
            self.entry.as_ref().is_none_or(|name| name.as_bytes() == entry.name.to_bytes())
        };
        self.module.entry_points.iter().filter(named)
    }

    /// The entry point that the pipeline `object` gets for a stage.
    pub(super) fn entry_for(
        &self,
        object: &dyn fmt::Display,
        stage: ShaderStage,
    ) -> Result<&EntryPoint> {
        let found = Vec::from_iter(self.candidates().filter(|entry| entry.stage == stage));
        require!(
            !found.is_empty(),
            object,
            ("it needs a {stage} shader, and {self:?} has only {}", list(self.candidates())),
            "check the order of the shaders",
        );
        let chosen = found.iter().find(|entry| found.len() == 1 || entry.name == c"main");
        chosen.copied().ok_or_else(|| {
            let remedy = "choose one with `Shader::entry`";
            refusal!(Misuse, object, ("{self:?} has {}", list(found.iter().copied())), remedy)
        })
    }
}

fn list<'a>(entries: impl IntoIterator<Item = &'a EntryPoint>) -> String {
    let describe = |entry: &EntryPoint| format!("{:?} ({})", entry.name, entry.stage);
    Vec::from_iter(entries.into_iter().map(describe)).join(", ")
}

pub(super) fn explain(object: &dyn fmt::Display, fault: Fault) -> Error {
    match fault {
        Fault::Damaged(why) => {
            let remedy = "give the whole of a compiler's output";
            refusal!(Misuse, object, ("it is not SPIR-V, or is damaged: {why}"), remedy)
        }
        Fault::Constants(why) => {
            refusal!(Misuse, object, ("{why}"), "check the values and types given to `constant`")
        }
        Fault::Unsupported(why) => {
            refusal!(Unsupported, object, ("{why}"), "compile it for Vulkan 1.3 or earlier")
        }
    }
}

impl fmt::Debug for Shader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "shader {:?}", self.name())?;
        self.entry.iter().try_for_each(|entry| write!(f, " at {entry:?}"))
    }
}
