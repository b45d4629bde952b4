//! The parts of a revision that this machine cannot check out.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use git2::Oid;

use super::git::Gap;
use super::{Git, Revision};
use crate::error::{Error, Result};
use crate::events;
use crate::parallel::lock;
use crate::process::quote;

/// Each gap has the id of the commit or the stored file that stands there.
pub(super) type Gaps = BTreeMap<PathBuf, (Gap, Oid)>;

impl Git {
    /// Refuses a change that no build can see, unless the compiler's `paths` say that none needs to.
    pub fn check_change_is_visible(&self, old: &Revision, new: &Revision) -> Result<()> {
        let gaps = self.whole_sources(new)?.gaps;
        if gaps.is_empty() {
            return Ok(());
        }
        let earlier = self.whole_sources(old)?.gaps;
        let is_built = |path: &Path| {
            let is_near = |top: &PathBuf| path.starts_with(top) || top.starts_with(path);
            let top_of = |wanted| self.globs.get(wanted).map_or(wanted, |glob| &glob.top);
            self.paths.is_empty() || self.paths.iter().map(top_of).any(is_near)
        };
        match gaps.iter().find(|(path, gap)| earlier.get(*path) != Some(gap) && is_built(path)) {
            Some((path, (gap, _))) => Err(Error::usage(format!(
                "{} changes between {old} and {new}, and no build would see that: {}",
                path.display(),
                self.explain(path, gap)
            ))),
            None => Ok(()),
        }
    }

    /// Many submodules and large files are optional, so a build goes on without them, as in the user's checkout.
    pub(super) fn warn_of(&self, gaps: &Gaps) {
        let mut told = lock(&self.told_gaps);
        for (path, (gap, _)) in gaps {
            if !told.contains(gap) {
                told.push(gap.clone());
                events::warn(&format!("builds lack some sources: {}", self.explain(path, gap)));
            }
        }
    }

    fn explain(&self, path: &Path, gap: &Gap) -> String {
        let name = path.to_string_lossy();
        match gap {
            Gap::UnclonedSubmodule => format!(
                "the submodule {name} is not cloned; get it with {}",
                self.command("submodule update --init --recursive")
            ),
            Gap::UnknownFilter(filter) => format!(
                "{} needs the git filter `{filter}`, which is not set up; {}",
                quote(&name),
                if filter == "lfs" {
                    "install Git LFS, and run `git lfs install`".to_owned()
                } else {
                    format!("give git a `filter.{filter}.smudge` command")
                }
            ),
        }
    }
}
