//! `cargo xtask soak`: the one GPU test that needs a process to itself.

use std::process::Command;

use anyhow::{Context, Result};

use crate::cargo::Cargo;
use crate::process;
use crate::setup::{Need, Setup};
use crate::test::{self, Choice};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// How long to run on each stack
    #[arg(long, default_value_t = 60)]
    seconds: u32,
    /// Decides what each thread does, though not how the threads interleave
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// The Vulkan stack to run on. With KELSON_DEVICE set, only its loader and layer are used
    #[arg(long, default_value = "system")]
    stack: Choice,
}

pub(crate) fn run(args: &Args, setup: &Setup) -> Result<()> {
    setup.ensure(Need::BUILD)?;
    let stacks = test::stacks(Some(args.stack), setup)?;
    let cargo = Cargo::with(setup.shaderc()?);
    let built = test::build(&cargo, test::EVERYTHING)?;
    let soak =
        built.iter().filter(|artifact| artifact.target.name == test::SOAK).find_map(|a| a.test());
    let soak = soak.context("the soak test was not built")?;

    for stack in &stacks {
        let mut variables = test::variables(stack, &cargo, soak);
        if setup.host.variable("KELSON_DEVICE").is_some() {
            variables.retain(|(name, _)| !["VK_DRIVER_FILES", "VK_ICD_FILENAMES"].contains(name));
        }
        variables.push(("KELSON_SOAK_SECONDS", args.seconds.to_string().into()));
        variables.push(("KELSON_SOAK_SEED", args.seed.to_string().into()));
        eprintln!("\n== soak on the {} stack", stack.name);
        process::run(Command::new(soak).envs(variables).arg("--nocapture"))?;
    }
    Ok(())
}
