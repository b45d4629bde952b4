//! A submodule's commits as revisions of the compiler that holds it.

use std::path::{Path, PathBuf};

use git2::Repository;

use super::{Git, History};
use crate::error::Result;
use crate::parallel::lock;

impl Git {
    /// The history of the submodule at `path`, if the user has cloned it.
    pub fn submodule(&self, path: &Path) -> Result<Option<History>> {
        let Some(repository) = open(&lock(&self.repository), path) else { return Ok(None) };
        let folder = repository.workdir().unwrap_or(repository.path()).to_owned();
        let git = Self::new(&self.compiler, folder, repository, &self.home)?;
        Ok(Some(History::Git(Box::new(git))))
    }
}

/// Returns the submodules, at any depth, that `parent` has a clone of.
pub(super) fn cloned(parent: &Repository) -> Vec<PathBuf> {
    let listed = parent.submodules().unwrap_or_default();
    let mut paths = Vec::new();
    for path in listed.iter().map(git2::Submodule::path) {
        if let Some(submodule) = open(parent, path) {
            paths.push(path.to_owned());
            paths.extend(cloned(&submodule).iter().map(|inner| path.join(inner)));
        }
    }
    paths.sort();
    paths
}

pub(super) fn open(parent: &Repository, path: &Path) -> Option<Repository> {
    let checked_out = parent.workdir().map(|top| top.join(path).join(".git"));
    let mut places = checked_out.into_iter().chain([parent.commondir().join("modules").join(path)]);
    places.find_map(|place| Repository::open(place).ok())
}
