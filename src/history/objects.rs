//! Reads commits, trees and files as git does: through replace refs, and from a partial clone's remote.
//!
//! What that takes is kept in a bare repository of our own, so the user's is only read.

use std::collections::HashMap;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};

use git2::{ObjectFormat, ObjectType, OdbLookupFlags, Oid, Repository, RepositoryInitOptions};

use super::Git;
use crate::error::{Context, Error, Result};
use crate::key::Key;
use crate::model::Mode;
use crate::parallel::lock;
use crate::process::{self, Command, Limits, Lock, wait_for};
use crate::{events, files};

/// This is the request that git itself makes for a missing object.
const FETCH: &str = r#"git -c fetch.negotiationAlgorithm=noop -c fetch.writeCommitGraph=false \
    fetch --quiet --no-tags --no-write-fetch-head --no-auto-gc --recurse-submodules=no \
    --filter=blob:none --stdin -- "$REMOTE" <"$WANTED""#;

/// What a repository needs beyond its own objects. Most need nothing.
#[derive(Default)]
pub(super) struct Supplement {
    /// Our bare repository, which borrows the user's objects and holds those that were fetched.
    folder: Option<PathBuf>,
    /// The remote that has what a partial clone lacks.
    promisor: Option<String>,
    replacements: HashMap<Oid, Oid>,
    /// Our repository, in which replaced commits have the parents of their replacements.
    grafted: Option<Mutex<Repository>>,
    /// This keeps `gc` from removing `folder`.
    _in_use: Option<Lock>,
}

/// Reads a full id, whose length tells its hash function.
pub(super) fn parse_id(id: &str) -> Result<Oid, git2::Error> {
    Oid::from_str_ext(id, if id.len() == 64 { ObjectFormat::Sha256 } else { ObjectFormat::Sha1 })
}

pub(super) fn mode_of(file_mode: i32) -> Mode {
    match file_mode {
        0o120_000 => Mode::Link,
        0o100_755 => Mode::Executable,
        _ => Mode::Plain,
    }
}

/// Makes an empty repository at `folder` that can read the objects of `lender`.
pub(super) fn init_borrowing(
    folder: &Path,
    options: &mut RepositoryInitOptions,
    lender: &Repository,
    more_objects: Option<PathBuf>,
) -> Result<()> {
    options.external_template(false).object_format(lender.object_format());
    let made = Repository::init_opts(folder, options).on_path("create", folder)?;
    let lent = std::iter::once(lender.commondir().join("objects")).chain(more_objects);
    let lines = lent.flat_map(|objects| [objects.as_os_str().as_bytes(), b"\n"].concat());
    files::write_whole(&made.path().join("objects/info/alternates"), lines.collect::<Vec<u8>>())?;
    match std::fs::read(lender.commondir().join("shallow")) {
        Ok(boundary) => files::write_whole(&made.path().join("shallow"), boundary),
        Err(_) => files::remove(&made.path().join("shallow")),
    }
}

impl Supplement {
    /// `home` is the folder that holds our repositories.
    pub fn of(repository: &Repository, home: &Path) -> Result<Self> {
        let (promisor, replacements) = (promisor(repository), replacements(repository));
        if promisor.is_none() && replacements.is_empty() {
            return Ok(Self::default());
        }
        let folder = home.join(Key::of(&repository.commondir().as_os_str()).short());
        let _alone = wait_for("another passwatch that opens this repository", || {
            Lock::try_alone(&folder.with_extension("lock"))
        })?;
        let _in_use = Lock::try_shared(&folder.with_extension("use"))?;
        files::make_private_folder(&folder)?;
        init_borrowing(&folder, RepositoryInitOptions::new().bare(true), repository, None)?;
        let graft = |(commit, replacement): (&Oid, &Oid)| {
            let parents = repository.find_commit(*replacement).ok()?;
            let parents: String = parents.parent_ids().map(|id| format!(" {id}")).collect();
            Some(format!("{commit}{parents}\n"))
        };
        let grafts: String = replacements.iter().filter_map(graft).collect();
        files::write_whole(&folder.join("info/grafts"), &grafts)?;
        let grafted = (!grafts.is_empty()).then(|| Repository::open(&folder).map(Mutex::new));
        let grafted = grafted.transpose().on_path("open", &folder)?;
        let supplement = Self { folder: Some(folder), promisor, replacements, grafted, _in_use };
        supplement.lend_to(repository)?;
        Ok(supplement)
    }

    pub fn objects(&self) -> Option<PathBuf> {
        self.folder.as_ref().map(|folder| folder.join("objects"))
    }

    pub fn has_grafts(&self) -> bool {
        self.grafted.is_some()
    }

    /// Lets this handle of the user's repository read what was fetched. Nothing is written there.
    pub fn lend_to(&self, repository: &Repository) -> Result<()> {
        let Some(objects) = self.objects() else { return Ok(()) };
        let lent =
            repository.odb().and_then(|it| it.add_disk_alternate(&objects.to_string_lossy()));
        lent.on_path("open", &objects)
    }
}

fn promisor(repository: &Repository) -> Option<String> {
    let (config, remotes) = (repository.config().ok()?, repository.remotes().ok()?);
    let mut names = remotes.iter_bytes().map(String::from_utf8_lossy);
    let promises = |name: &str| config.get_bool(&format!("remote.{name}.promisor")) == Ok(true);
    let marked = names.find(|name| promises(name)).map(String::from);
    marked.or_else(|| config.get_string("extensions.partialClone").ok())
}

fn replacements(repository: &Repository) -> HashMap<Oid, Oid> {
    let setting = repository.config().and_then(|config| config.get_bool("core.useReplaceRefs"));
    if setting == Ok(false) || std::env::var_os("GIT_NO_REPLACE_OBJECTS").is_some() {
        return HashMap::new();
    }
    let references = repository.references_glob("refs/replace/*").into_iter().flatten().flatten();
    references
        .filter_map(|reference| {
            let name = String::from_utf8_lossy(reference.name_bytes()).into_owned();
            Some((parse_id(name.strip_prefix("refs/replace/")?).ok()?, reference.target()?))
        })
        .collect()
}

impl Git {
    /// Returns the repository in which commits have the parents that git shows.
    pub(super) fn graph(&self) -> MutexGuard<'_, Repository> {
        lock(self.supplement.grafted.as_ref().unwrap_or(&self.repository))
    }

    pub(super) fn replaced(&self, id: Oid) -> Oid {
        self.supplement.replacements.get(&id).copied().unwrap_or(id)
    }

    pub(super) fn parents_of(&self, commit: Oid) -> Result<Vec<Oid>> {
        let parents = self.graph().find_commit(commit).map(|it| it.parent_ids().collect());
        parents.map_err(|cause| self.unreadable(&cause))
    }

    pub(super) fn commit_id(&self, id: &str) -> Result<Oid> {
        parse_id(id).map_err(|cause| self.unreadable(&cause))
    }

    /// Returns the trees of `commits`, which can then be read to any depth.
    pub(super) fn trees_of(&self, commits: &[Oid]) -> Result<Vec<Oid>> {
        let tree = |&commit: &Oid| {
            let tree =
                lock(&self.repository).find_commit(self.replaced(commit)).map(|it| it.tree_id());
            tree.map_err(|cause| self.unreadable(&cause))
        };
        let trees = commits.iter().map(tree).collect::<Result<Vec<_>>>()?;
        self.fetch_missing(trees.iter().copied())?;
        Ok(trees)
    }

    pub(super) fn tree_of(&self, commit: &str) -> Result<Oid> {
        Ok(self.trees_of(&[self.commit_id(commit)?])?[0])
    }

    /// Returns the mode and the blob of the file at `path`, if the tree has one there.
    pub(super) fn file_in(&self, tree: Oid, path: &Path) -> Result<Option<(Mode, Oid)>> {
        let repository = lock(&self.repository);
        let tree = repository.find_tree(tree).map_err(|cause| self.unreadable(&cause))?;
        let entry = tree.get_path(path).ok().filter(|it| it.kind() == Some(ObjectType::Blob));
        Ok(entry.map(|entry| (mode_of(entry.filemode()), entry.id())))
    }

    pub(super) fn blob(&self, id: Oid) -> Result<Vec<u8>> {
        self.fetch_missing([id])?;
        let content = lock(&self.repository).find_blob(id).map(|blob| blob.content().to_vec());
        content.map_err(|cause| self.unreadable(&cause))
    }

    pub fn is_partial(&self) -> bool {
        self.supplement.promisor.is_some()
    }

    /// Gets those of `ids` that a partial clone lacks, in one request.
    pub(super) fn fetch_missing(&self, ids: impl IntoIterator<Item = Oid>) -> Result<()> {
        let (Some(remote), Some(objects)) = (&self.supplement.promisor, self.supplement.objects())
        else {
            return Ok(());
        };
        let repository = lock(&self.repository);
        let database = repository.odb().map_err(|cause| self.unreadable(&cause))?;
        // Looking for new packs at each miss would take longer than the fetch.
        let lacks = |id: &Oid| !database.exists_ext(*id, OdbLookupFlags::NO_REFRESH);
        let missing: String = ids.into_iter().filter(lacks).map(|id| format!("{id}\n")).collect();
        if missing.is_empty() {
            return Ok(());
        }
        let _task = events::Task::start(&format!("fetching from {remote}"));
        let scratch = process::scratch_folder()?;
        let wanted = scratch.path().join("wanted");
        files::write_whole(&wanted, missing)?;
        let fetched = Command::new(FETCH, &self.folder)
            .env("REMOTE", remote)
            .env("WANTED", wanted)
            .env("GIT_OBJECT_DIRECTORY", objects)
            .env("GIT_TERMINAL_PROMPT", "0")
            .capture(&Limits::default())?;
        if !fetched.succeeded() {
            return Err(Error::machine(format!(
                "{} is a partial clone, and its remote `{remote}` did not send what it lacks; \
                 make {} work without a prompt, and run the command again\n{}",
                self.folder.display(),
                self.command(&format!("fetch {}", process::quote(remote))),
                String::from_utf8_lossy(&fetched.stderr).trim()
            )));
        }
        database.refresh().map_err(|cause| self.unreadable(&cause))
    }
}
