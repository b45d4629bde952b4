use super::options::{Exit, Global};
use crate::config::Project;
use crate::error::Result;
use crate::snapshot::{Folder, Settled};
use crate::text::count;
use crate::workflow::corpus;

/// Accept pending snapshots, without cargo
#[derive(clap::Args)]
#[command(after_help = "Example:\n  passwatch accept my-bug --target x86-64")]
pub struct Accept {
    #[command(flatten)]
    which: Which,
    /// Also remove the snapshots that nothing produces any more
    #[arg(long, conflicts_with_all = ["target", "compiler"])]
    prune: bool,
}

/// Remove pending snapshots, and keep the accepted ones
#[derive(clap::Args)]
#[command(after_help = "Example:\n  passwatch reject my-bug")]
pub struct Reject {
    #[command(flatten)]
    which: Which,
}

#[derive(clap::Args)]
struct Which {
    /// Only these cases [default: all]
    #[arg(value_name = "CASE")]
    cases: Vec<String>,
    /// Only this target; may be repeated
    #[arg(long, value_name = "TARGET")]
    target: Vec<String>,
}

impl Which {
    /// Calls `settle` with each case, and with each target unless all are meant.
    fn each(
        &self,
        global: &Global,
        project: &Project,
        mut settle: impl FnMut(&str, Option<&str>) -> Result<()>,
    ) -> Result<()> {
        let filter = global.filter(&self.target);
        project.check_filter(&filter)?;
        let chosen = project.config.targets.values().filter(|target| filter.admits(target));
        let targets: Vec<Option<&str>> = if filter.targets.is_empty() && filter.compiler.is_none() {
            vec![None]
        } else {
            chosen.map(|target| Some(&*target.name)).collect()
        };
        let cases = if self.cases.is_empty() {
            Folder::of(project).cases()?
        } else {
            project.cases(&self.cases)?.into_iter().map(|case| case.name).collect()
        };
        cases
            .iter()
            .try_for_each(|case| targets.iter().try_for_each(|target| settle(case, *target)))
    }
}

impl Accept {
    pub fn execute(self, global: &Global) -> Result<Exit> {
        let project = Project::find()?;
        let (folder, mut settled) = (Folder::of(&project), Settled::default());
        self.which
            .each(global, &project, |case, target| folder.accept(case, target, &mut settled))?;
        if self.prune {
            let cases = project.cases(&self.which.cases)?;
            for (name, path) in corpus::orphans(&project, &cases)? {
                if self.which.cases.is_empty() || cases.iter().any(|case| case.name == name) {
                    folder.remove(&name, &path, &mut settled)?;
                }
            }
        }
        print(global, "accepted", &settled)
    }
}

impl Reject {
    pub fn execute(self, global: &Global) -> Result<Exit> {
        let project = Project::find()?;
        let (folder, mut settled) = (Folder::of(&project), Settled::default());
        self.which.each(global, &project, |case, target| {
            settled.settled.extend(
                folder.clear_pending(case, target)?.iter().map(|path| folder.relative(path)),
            );
            Ok(())
        })?;
        print(global, "rejected", &settled)
    }
}

fn print(global: &Global, verb: &str, settled: &Settled) -> Result<Exit> {
    let removed = settled.removed.iter().map(|path| format!("removed {}\n", path.display()));
    let text = || {
        Ok(removed.collect::<String>()
            + &format!("{verb} {}\n", count(settled.settled.len(), "snapshot")))
    };
    global.print(settled, text).map(|()| Exit::Clean)
}
