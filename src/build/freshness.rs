//! Keeps stale objects out of an incremental build, by watching what each step of it reads.

use std::path::{Path, PathBuf};

use super::dependencies::{BuildFiles, Dependencies, ProjectFiles};
use super::tree::WorkTree;
use super::{Plan, Start};
use crate::config::{Incremental, Inputs};
use crate::error::Result;
use crate::history::Sources;
use crate::key::Key;
use crate::process::Command;
use crate::process::file_use::FileUse;

/// Serves the tries at one build. Each try calls `prepare`, then `watching`, then `conclude`.
pub(super) struct Freshness<'a> {
    plan: &'a Plan,
    cache: &'a Path,
    out: &'a Path,
    sources: Option<&'a Sources<'a>>,
    /// Absent while the tree may hold a product that nothing is known of.
    dependencies: Option<Dependencies>,
    /// What the build was seen to read of the project.
    read: Option<ProjectFiles>,
    /// What its command names there, as it was before the build.
    named: ProjectFiles,
    pub sources_read: Vec<PathBuf>,
}

/// What is known of the products in a tree after a build.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Products {
    Fresh,
    /// None is stale, but an earlier command made some.
    FreshButOlder,
    MayBeStale,
}

impl<'a> Freshness<'a> {
    pub fn new(
        plan: &'a Plan,
        cache: &'a Path,
        out: &'a Path,
        sources: Option<&'a Sources<'a>>,
    ) -> Self {
        let names = plan.reads_unlisted_files.then(|| Inputs::named_by(&plan.command));
        let names = names.into_iter().flatten().map(|name| (name.into(), true));
        let named = ProjectFiles::read(&plan.project, names);
        let (dependencies, read, sources_read) = Default::default();
        Self { plan, cache, out, sources, dependencies, read, named, sources_read }
    }

    /// Removes what is stale, if `start` asks for that. Returns false if only a clean tree will do.
    pub fn prepare(&mut self, tree: &WorkTree, start: Start) -> Result<bool> {
        self.dependencies = tree.take_dependencies()?.filter(|_| self.is_watched());
        let files = self.files(tree)?;
        let Some(dependencies) = &mut self.dependencies else {
            return Ok(start != Start::Fresh || tree.is_clean());
        };
        dependencies.note_changes(&files);
        if start == Start::Fresh {
            if dependencies.is_wholly_stale() {
                return Ok(false);
            }
            files.remove(&dependencies.take_stale())?;
        }
        Ok(true)
    }

    /// Returns the command to run in place of `command`.
    pub fn watching(&self, command: Command, tree: &WorkTree) -> Result<Command> {
        if !self.is_watched() {
            return Ok(command);
        }
        command.watched(&self.files(tree)?.folders(), &self.report())
    }

    pub fn conclude(&mut self, tree: &WorkTree, session: Key) -> Result<Products> {
        let Some(seen) = FileUse::take(&self.report())? else {
            return Ok(Products::MayBeStale);
        };
        let files = self.files(tree)?;
        let mut dependencies = self.dependencies.take();
        dependencies.iter_mut().for_each(|known| known.record(&seen, &files, session));
        let (sources_read, read) = files.inputs(&seen, dependencies.as_ref());
        (self.sources_read, self.read) = (sources_read, Some(read));
        let Some(known) = dependencies.filter(|known| files.are_accounted_for(known, &seen)) else {
            return Ok(Products::MayBeStale);
        };
        tree.keep_dependencies(&known)?;
        Ok(match (known.is_fresh(), known.is_all_from(session)) {
            (true, true) => Products::Fresh,
            (true, false) => Products::FreshButOlder,
            (false, _) => Products::MayBeStale,
        })
    }

    /// Returns the files of the project that the build depends on. Where it could not be watched,
    /// those are the ones that its command names and does not write to.
    pub fn project_files(&self) -> ProjectFiles {
        let named = || self.named.clone().without_changed(&self.plan.project);
        self.read.clone().unwrap_or_else(named)
    }

    fn is_watched(&self) -> bool {
        self.plan.incremental == Incremental::Checked || self.plan.reads_unlisted_files
    }

    /// The report lies beside `$OUT`, whose name no other try at a build has.
    fn report(&self) -> PathBuf {
        self.out.with_extension("file-use")
    }

    fn files(&self, tree: &WorkTree) -> Result<BuildFiles<'a>> {
        BuildFiles::new(self.sources, [&tree.folder(), self.out, &self.plan.project, self.cache])
    }
}
