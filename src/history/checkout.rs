//! The user's own checkout: where it is, and what it holds beside its commit.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use git2::Repository;

use super::Git;
use super::sources::list;
use crate::error::{Context, Error, Result};

/// The top of the work tree that `folder` is in.
pub fn checkout_around(folder: &Path) -> Result<PathBuf> {
    let refusal = |cause: &str| {
        let folder = folder.display();
        Error::usage(format!(
            "{folder} is in no git checkout ({cause}); start in the one to bisect"
        ))
    };
    let repository = Repository::discover(folder).map_err(|cause| refusal(cause.message()))?;
    if repository.is_bare() {
        return Err(refusal("the repository is bare"));
    }
    // git2 gives another folder for a checkout that keeps its git folder elsewhere.
    let printed = list(folder, &["rev-parse", "--show-toplevel"])?.concat();
    let top = Path::new(OsStr::from_bytes(printed.strip_suffix(b"\n").unwrap_or(&printed)));
    top.canonicalize().on_path("resolve", top)
}

/// Returns the folders in which git keeps the checkout's history, which may lie outside it.
pub fn git_folders(checkout: &Path) -> Result<Vec<PathBuf>> {
    let repository = Repository::open(checkout).on_path("open", checkout)?;
    let folders = [repository.path(), repository.commondir()];
    folders.iter().map(|folder| folder.canonicalize().on_path("resolve", folder)).collect()
}

/// Returns the tracked files that have edits which are not committed, also in submodules.
pub fn edited_files(checkout: &Path) -> Result<Vec<PathBuf>> {
    let mut edited = Vec::new();
    for part in checked_out_parts(checkout)? {
        // Unlike a list of names, this leaves out a file that has only a new date.
        let words =
            ["diff-index", "-z", "--numstat", "--no-renames", "--ignore-submodules", "HEAD"];
        let counted = list(&checkout.join(&part), &words)?;
        let names = counted.iter().filter_map(|line| line.splitn(3, |&it| it == b'\t').nth(2));
        edited.extend(names.map(|name| part.join(OsStr::from_bytes(name))));
    }
    Ok(edited)
}

pub fn tracked_files(checkout: &Path) -> Result<BTreeSet<PathBuf>> {
    Ok(listed(checkout, &["--recurse-submodules"])?.into_iter().collect())
}

/// Returns the files that git neither tracks nor ignores.
pub fn untracked_files(checkout: &Path) -> Result<Vec<PathBuf>> {
    listed(checkout, &["--others", "--exclude-standard"])
}

/// Returns all that git does not track, with a folder in place of its files where that is enough.
pub fn untracked_tops(checkout: &Path) -> Result<Vec<PathBuf>> {
    listed(checkout, &["--others", "--directory", "--no-empty-directory"])
}

fn listed(checkout: &Path, options: &[&str]) -> Result<Vec<PathBuf>> {
    let names = list(checkout, &[&["ls-files", "-z"], options].concat())?;
    Ok(names.iter().map(|name| OsStr::from_bytes(name).into()).collect())
}

/// Returns the empty path for the checkout itself, and the path of each submodule that is cloned.
fn checked_out_parts(checkout: &Path) -> Result<Vec<PathBuf>> {
    let mut parts = vec![PathBuf::new()];
    for entry in list(checkout, &["ls-files", "-z", "--stage"])? {
        let name =
            entry.strip_prefix(b"160000 ").and_then(|it| it.splitn(2, |&it| it == b'\t').nth(1));
        let path = name.map(|name| Path::new(OsStr::from_bytes(name)));
        if let Some(path) = path.filter(|path| checkout.join(path).join(".git").exists()) {
            parts.extend(checked_out_parts(&checkout.join(path))?.iter().map(|it| path.join(it)));
        }
    }
    Ok(parts)
}

impl Git {
    /// Returns what git does not track, ignored or not. A folder stands for all that is in it.
    pub fn untracked_entries(&self) -> Result<Vec<PathBuf>> {
        let entries = listed(&self.folder, &["--others", "--directory"])?;
        Ok(entries.iter().map(|entry| entry.iter().collect()).collect())
    }
}
