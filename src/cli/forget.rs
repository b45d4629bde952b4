use serde_json::json;

use super::options::{Exit, Global};
use crate::engine;
use crate::error::Result;
use crate::text::count;

/// Withdraw stored results that are wrong, so that they are run again when needed
#[derive(clap::Args)]
#[command(after_help = "Examples:
  passwatch forget my-bug --rev 3f9c2ab
  passwatch forget --rev 3f9c2ab --build      also the build, or the memory that it failed")]
pub struct Args {
    /// Only these cases [default: all]
    #[arg(value_name = "CASE")]
    cases: Vec<String>,
    /// The revision, with those that share its build; may be repeated
    #[arg(long, value_name = "REV", required = true)]
    rev: Vec<String>,
    /// Only this target; may be repeated
    #[arg(long, value_name = "TARGET")]
    target: Vec<String>,
    /// Also remove the build from the cache
    #[arg(long, conflicts_with_all = ["cases", "target"])]
    build: bool,
}

impl Args {
    pub fn execute(self, global: &Global) -> Result<Exit> {
        let engine = global.engine(engine::Options::default())?;
        let cases = engine.project.cases(&self.cases)?;
        let subjects = engine.project.subjects(&cases, &global.filter(&self.target))?;
        let names: Vec<_> =
            subjects.iter().map(|subject| (&*subject.case.name, &*subject.target.name)).collect();
        let mut forgotten = 0;
        for name in &self.rev {
            for revision in
                engine.resolve_in(crate::workflow::corpus::compilers_of(&subjects), name)?
            {
                forgotten += engine.withdraw(&revision, (!self.build).then_some(&names))?;
            }
        }
        global.print(&json!({"forgotten_runs": forgotten}), || {
            Ok(format!("forgot {}\n", count(forgotten, "run")))
        })?;
        Ok(Exit::Clean)
    }
}
