//! The `.git` of a private work tree, so that `git describe` and its like work in a build.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use git2::{Oid, Repository, RepositoryInitOptions};

use super::{Git, Revision, tag_references};
use crate::error::{Context, Result};
use crate::files;
use crate::parallel::lock;

impl Git {
    /// Makes `tree` look like a checkout of `revision`. It borrows the user's objects and
    /// adds none, since even storing an object that they have would touch their copy.
    pub fn mirror_into(&self, tree: &Path, revision: &Revision) -> Result<()> {
        let folder = tree.join(".git");
        files::remove(&folder)?;
        Repository::init_opts(tree, RepositoryInitOptions::new().external_template(false))
            .on_path("create", &folder)?;
        let (theirs, tags) = {
            let repository = lock(&self.repository);
            (repository.commondir().to_owned(), tag_references(&repository))
        };
        let objects = [theirs.join("objects").as_os_str().as_bytes(), b"\n"].concat();
        files::write_whole(&folder.join("objects/info/alternates"), objects)?;
        if let Ok(boundary) = std::fs::read(theirs.join("shallow")) {
            files::write_whole(&folder.join("shallow"), boundary)?;
        }
        let write_head_and_index = || {
            let private = Repository::open(tree)?;
            let commit = private.find_commit(Oid::from_str(revision.base())?)?;
            private.set_head_detached(commit.id())?;
            let mut index = private.index()?;
            index.read_tree(&commit.tree()?)?;
            index.write()
        };
        write_head_and_index().on_path("set up", &folder)?;
        let repository = lock(&self.repository);
        // An annotated tag must stay one, or `git describe` passes it over.
        let line = |(name, commit): &(String, Oid)| {
            format!("{} {name}\n", repository.refname_to_id(name).unwrap_or(*commit))
        };
        files::write_whole(&folder.join("packed-refs"), tags.iter().map(line).collect::<String>())
    }
}
