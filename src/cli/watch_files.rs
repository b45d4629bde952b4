use super::Exit;
use crate::error::Result;
use crate::process::file_use::watch;

/// Run a build, and note the files that each of its steps uses
#[derive(clap::Args)]
pub struct Args {
    #[arg(long)]
    watched: bool,
    #[arg(last = true)]
    script: String,
}

impl Args {
    pub fn execute(self) -> Result<Exit> {
        watch(&self.script, self.watched).map(Exit::Code)
    }
}
