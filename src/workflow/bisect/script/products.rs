//! Finds by experiment which of the user's untracked files the test makes itself.
//!
//! A test such as `make && ./check` would otherwise use the user's `config.h` at every commit.

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use crate::error::{Context, Result};
use crate::files;
use crate::history::tracked_files;
use crate::process::{Lock, wait_for};

/// This file, in the project that a bisection makes up, holds the result for one command.
const RECORD: &str = "products.json";

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Products {
    names: BTreeSet<OsString>,
    /// The experiment ran the test this many times.
    pub runs: usize,
}

pub(super) struct Experiment<'a> {
    pub tree: &'a Path,
    /// Any of these untracked files may be a product.
    pub candidates: &'a [OsString],
    /// These are the words of the test's command.
    pub command: &'a [String],
}

impl Products {
    pub fn recorded(project: &Path) -> Option<Self> {
        serde_json::from_slice(&std::fs::read(project.join(RECORD)).ok()?).ok()
    }

    pub fn forget(project: &Path) -> Result<()> {
        files::remove(&project.join(RECORD))
    }

    pub fn contains(&self, name: &Path) -> bool {
        self.names.contains(name.as_os_str())
    }
}

impl Experiment<'_> {
    /// `run_without` runs the test with all of the user's files but those that it is given.
    pub fn recorded_or_made(
        &self,
        project: &Path,
        run_without: impl Fn(&[&OsString]) -> Result<()>,
    ) -> Result<Products> {
        let lock = project.join(RECORD).with_extension("lock");
        let _alone = wait_for("another test", || Lock::try_alone(&lock))?;
        if let Some(products) = Products::recorded(project) {
            return Ok(products);
        }
        let mut products = Products::default();
        let mut withheld = Vec::from_iter(self.candidates);
        while !withheld.is_empty() {
            let (tracked, before) = (tracked_files(self.tree)?, self.entries());
            run_without(&withheld)?;
            products.runs += 1;
            let after = self.entries();
            // What the build or an earlier test has left in the tree is a product too.
            let is_made = |name: &&OsString| {
                after.contains(&self.tree.join(name)) && !tracked.contains(Path::new(name))
            };
            products.names.extend(withheld.iter().copied().filter(is_made).cloned());
            // What was made without the inputs must not pass for up to date.
            after.difference(&before).try_for_each(|path| files::remove(path))?;
            // The test may have stopped at once, for want of a script that its shell text starts.
            withheld.retain(|name| !products.names.contains(*name));
            let count = withheld.len();
            withheld.retain(|name| !self.mentions(Path::new(name)));
            if withheld.is_empty() || withheld.len() == count {
                break;
            }
            withheld.extend(self.candidates.iter().filter(|name| products.names.contains(*name)));
        }
        let json = serde_json::to_vec(&products).doing("write JSON")?;
        files::write_whole(&project.join(RECORD), json).map(|()| products)
    }

    fn entries(&self) -> HashSet<PathBuf> {
        let entries = WalkDir::new(self.tree).into_iter();
        let entries = entries.filter_entry(|entry| entry.file_name() != ".git");
        entries.flatten().map(walkdir::DirEntry::into_path).collect()
    }

    fn mentions(&self, file: &Path) -> bool {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        self.command.iter().any(|word| word.contains(&*name))
    }
}
