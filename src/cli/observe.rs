use std::ffi::OsString;
use std::path::PathBuf;

use super::Exit;
use crate::error::Result;
use crate::process::observe;

/// Run a compiled program, and note the files that it asks for
#[derive(clap::Args)]
pub struct Args {
    /// Give the program copies of this folder's files as it asks for them
    #[arg(long, value_name = "DIR")]
    files_from: Option<PathBuf>,
    /// Stop observing after this many system calls
    #[arg(long, value_name = "N", default_value_t = usize::MAX)]
    most_calls: usize,
    /// Be the process that is traced
    #[arg(long)]
    traced: bool,
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

impl Args {
    pub fn execute(self) -> Result<Exit> {
        if self.traced {
            return observe::become_traced(&self.command).map(Exit::Code);
        }
        observe::run(&self.command, self.files_from.as_deref(), self.most_calls).map(Exit::Code)
    }
}
