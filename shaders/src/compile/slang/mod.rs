//! Slang to SPIR-V through `slangc`.

mod depfile;
mod log;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{fs, io};

use self::log::Log;
use super::{CompileError, Compiled, Compiler, Diagnostic, Severity};

const NO_SLANGC: &str = "Slang files need the program slangc, which is not on the PATH; it comes \
    with the Vulkan SDK and with Slang's own releases";

impl Compiler {
    pub(super) fn compile_slang(&self, path: &Path) -> Result<Compiled, CompileError> {
        let fail =
            |what: &str, error: io::Error| CompileError::plain(path, format!("{what}: {error}"));
        self.check_defines(path)?;
        fs::File::open(path).map_err(|error| fail("cannot read the file", error))?;
        let dir =
            tempfile::tempdir().map_err(|error| fail("cannot make a folder for slangc", error))?;
        let spirv = dir.path().join("module.spv");
        let depfile = dir.path().join("module.d");
        let output =
            self.slangc(path, &spirv, &depfile).output().map_err(|error| match error.kind() {
                io::ErrorKind::NotFound => CompileError::plain(path, NO_SLANGC),
                _ => fail("cannot run slangc", error),
            })?;
        let said = [output.stderr, output.stdout].concat();
        let said = String::from_utf8_lossy(&said);
        let mut log = Log::parse(&said, path);
        if !output.status.success() {
            if !log.diagnostics.iter().any(|found| found.severity == Severity::Error) {
                let text = format!("slangc failed ({})\n{said}", output.status);
                log.diagnostics.push(Diagnostic::error(path, text));
            }
            return Err(self.failure(path, log));
        }
        let read =
            |file| fs::read(file).map_err(|error| fail("cannot read slangc's output", error));
        let spirv = read(spirv)?.as_chunks().0.iter().copied().map(u32::from_ne_bytes).collect();
        Ok(Compiled { spirv, warnings: log.diagnostics, files: depfile::parse(&read(depfile)?) })
    }

    fn slangc(&self, path: &Path, spirv: &Path, depfile: &Path) -> Command {
        let mut command = Command::new("slangc");
        // Drivers have their own optimisers, and Slang's is in a library that not every copy has.
        command.args(["-target", "spirv", "-O0", "-matrix-layout-column-major"]);
        command.args(["-fvk-use-entrypoint-name", "-output-includes"]);
        for dir in &self.include_dirs {
            command.arg("-I").arg(dir);
        }
        command.args(self.defines.iter().map(|(name, value)| format!("-D{name}={value}")));
        command.arg("-o").arg(spirv).arg("-depfile").arg(depfile);
        command.args(["-lang", "slang", "--"]).arg(path).stdin(Stdio::null());
        // Validation 1.3.239 refuses Slang's number for its language. This can go with that version.
        command.env("SLANG_USE_SPV_SOURCE_LANGUAGE_UNKNOWN", "1");
        #[cfg(windows)]
        {
            const CREATE_NO_WINDOW: u32 = 0x0800_0000;
            std::os::windows::process::CommandExt::creation_flags(&mut command, CREATE_NO_WINDOW);
        }
        command
    }

    /// slangc writes no list of files when it fails, so they are taken from its messages.
    fn failure(&self, path: &Path, log: Log) -> CompileError {
        let named = log.diagnostics.iter().map(|found| found.file.clone());
        let mut files = Vec::new();
        for file in [path.to_owned()].into_iter().chain(log.includes).chain(named) {
            if file.is_file() && !files.contains(&file) {
                files.push(file);
            }
        }
        let mut missing = Vec::new();
        for (file, wanted) in log.diagnostics.iter().filter_map(log::missing_file) {
            for dir in
                file.parent().into_iter().chain(self.include_dirs.iter().map(PathBuf::as_path))
            {
                // `import a_b` takes either spelling.
                missing.extend(
                    [wanted.replace('-', "_"), wanted.replace('_', "-"), wanted.into()]
                        .map(|name| dir.join(name)),
                );
            }
        }
        missing.dedup();
        CompileError { diagnostics: log.diagnostics, files, missing }
    }
}
