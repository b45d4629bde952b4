//! The hidden subcommand through which a bisection with no configuration starts its commands.

use std::path::PathBuf;

use super::Exit;
use crate::error::{Error, Result};
use crate::workflow::bisect::script;

/// Start a build or a test in a work tree, with the user's checkout read-only
#[derive(clap::Args)]
pub struct Args {
    step: Step,
    folder: PathBuf,
    #[arg(last = true, required = true)]
    command: Vec<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Step {
    Build,
    Test,
}

impl Args {
    pub fn execute(self) -> Result<Exit> {
        let code = match self.step {
            Step::Build => script::become_build(&self.folder, &self.command[0]).and_then(Err),
            Step::Test => script::run_test(&self.folder, &self.command),
        };
        // Of a test's exit codes, only that of a usage error stops the bisection.
        code.map(Exit::Code).map_err(|error| Error::usage(error.to_string()))
    }
}
