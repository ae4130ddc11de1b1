//! Measurements from a cold start. Each runs in this executable, started again.

use std::{
    env,
    process::{Command, ExitCode, Stdio},
};

use anyhow::{Result, ensure};
use serde::{Serialize, de::DeserializeOwned};

/// A function that is called in a new process.
pub(crate) struct Fresh<I, O> {
    /// The environment variable that carries its input, and so tells a child what it is for.
    pub variable: &'static str,
    pub measure: fn(I) -> Result<O>,
}

impl<I: Serialize + DeserializeOwned, O: Serialize + DeserializeOwned> Fresh<I, O> {
    pub(crate) fn run(&self, input: &I) -> Result<O> {
        let mut child = Command::new(env::current_exe()?);
        child.env(self.variable, serde_json::to_string(input)?);
        let output = child.stderr(Stdio::inherit()).output()?;
        ensure!(output.status.success(), "a run ended with {}", output.status);
        Ok(serde_json::from_slice(&output.stdout)?)
    }

    /// If [`run`](Self::run) started this process, does the work.
    pub(crate) fn as_child(&self) -> Option<ExitCode> {
        let input = env::var(self.variable).ok()?;
        let answer = || -> Result<_> {
            Ok(serde_json::to_string(&(self.measure)(serde_json::from_str(&input)?)?)?)
        };
        match answer() {
            Ok(output) => println!("{output}"),
            Err(error) => {
                eprintln!("error: {error:#}");
                return Some(ExitCode::FAILURE);
            }
        }
        Some(ExitCode::SUCCESS)
    }
}
