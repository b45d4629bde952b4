//! The user's own checkout, for a command that has no configuration.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use git2::Repository;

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
    let top = repository.workdir().ok_or_else(|| refusal("the repository is bare"))?;
    top.canonicalize().on_path("resolve", top)
}

/// Those of `among` that have edits which are not committed.
pub fn edited_files(checkout: &Path, among: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut arguments = vec!["--literal-pathspecs", "diff", "-z", "--name-only", "HEAD", "--"];
    arguments.extend(among.iter().filter_map(|path| path.to_str()));
    Ok(list(checkout, &arguments)?.iter().map(|name| OsStr::from_bytes(name).into()).collect())
}

/// Those of `among` that git does not track. With none, all that it neither tracks nor ignores.
pub fn untracked_files(checkout: &Path, among: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut arguments = vec!["--literal-pathspecs", "ls-files", "-z", "--others"];
    arguments.push(if among.is_empty() { "--exclude-standard" } else { "--" });
    arguments.extend(among.iter().filter_map(|path| path.to_str()));
    Ok(list(checkout, &arguments)?.iter().map(|name| OsStr::from_bytes(name).into()).collect())
}
