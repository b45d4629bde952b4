//! A compiler's revisions: a git repository, or a list of releases.
//!
//! This is the only module that uses git2. It never writes to the user's repository.

mod ancestry;
mod changes;
mod checkout;
mod content;
mod mirror;
mod sources;
mod span;
mod submodule;

use std::collections::HashMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use git2::{ErrorCode, Oid, Repository};

pub use self::ancestry::Placement;
pub use self::changes::{Change, Changes};
pub use self::checkout::{checkout_around, edited_files, untracked_files};
pub use self::content::ContentKeys;
use self::sources::Edits;
pub use self::sources::{Mode, SourceFile, Sources};
pub use self::span::Lineage;
use crate::config::{Compiler, unknown};
use crate::error::{Context, Error, Result};
use crate::key::Key;
use crate::parallel::lock;
use crate::project::Project;

/// The revision that stands for the user's uncommitted edits.
pub const WORKTREE: &str = "WORKTREE";

#[derive(Clone, Debug)]
pub struct Revision {
    pub compiler: String,
    /// A full commit id, or a release's name.
    pub id: String,
    /// What a person calls it: a tag, a release's name, or a short commit id.
    pub label: String,
    pub subject: String,
    /// The commit's time, in seconds since 1970.
    pub time: Option<i64>,
    pub origin: Origin,
}

#[derive(Clone, Debug)]
pub enum Origin {
    Commit,
    Release,
    /// The user's uncommitted edits, on top of the commit `head`.
    Worktree {
        head: String,
        edits: Arc<Edits>,
    },
    /// The commit `head`, with the submodule at `path` moved to the commit that the id names.
    Submodule {
        head: String,
        path: PathBuf,
    },
    /// A build that the user has. Its content is unknown, so its key is new each time.
    BuildFolder {
        folder: PathBuf,
        key: Key,
    },
}

pub enum History {
    Git(Box<Git>),
    Releases { compiler: String, names: Vec<String> },
}

pub struct Git {
    compiler: String,
    /// The top of the user's work tree, or their bare repository.
    pub folder: PathBuf,
    repository: Mutex<Repository>,
    paths: Vec<PathBuf>,
    /// passwatch's own files, where they are inside this repository.
    own_files: Vec<PathBuf>,
    tags: OnceLock<HashMap<Oid, String>>,
    /// For each commit asked about, which others descend from it.
    descendants: Mutex<HashMap<Oid, HashMap<Oid, bool>>>,
}

impl Revision {
    pub fn build_folder(compiler: &str, folder: &Path) -> Result<Self> {
        let Some(folder) = folder.canonicalize().ok().filter(|folder| folder.is_dir()) else {
            return Err(Error::usage(format!(
                "--build-dir {} is no folder; give the one that the target's commands know as $BUILD",
                folder.display()
            )));
        };
        let name = folder.display().to_string();
        Ok(Self::named(compiler, &name, Origin::BuildFolder { folder, key: Key::unique() }))
    }

    fn named(compiler: &str, name: &str, origin: Origin) -> Self {
        let (id, label) = (name.to_owned(), name.to_owned());
        Self {
            compiler: compiler.to_owned(),
            id,
            label,
            subject: String::new(),
            time: None,
            origin,
        }
    }

    /// Whether it has a place in the history, so that its results are worth listing.
    pub fn is_lasting(&self) -> bool {
        matches!(self.origin, Origin::Commit | Origin::Release)
    }

    /// The commit or release that it is, or that it edits. Commands get it as `$REV`.
    pub fn base(&self) -> &str {
        match &self.origin {
            Origin::Worktree { head, .. } | Origin::Submodule { head, .. } => head,
            _ => &self.id,
        }
    }
}

impl fmt::Display for Revision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.label)
    }
}

impl History {
    /// `own_files` are left out of every key, should they be inside the repository.
    pub fn open(project: &Project, compiler: &Compiler, own_files: &[PathBuf]) -> Result<Self> {
        let Some(path) = &compiler.repo else {
            return Ok(Self::Releases {
                compiler: compiler.name.clone(),
                names: compiler.releases.clone(),
            });
        };
        let repository = Repository::open(path).map_err(|cause| {
            let cure = match cause.code() {
                ErrorCode::NotFound => "`repo` must be the top folder of a local clone",
                ErrorCode::Owner => "add its exact path to git's `safe.directory`",
                _ => "passwatch reads SHA-1 repositories with `git clone --ref-format=files`",
            };
            let message = format!("cannot open {}: {}; {cure}", path.display(), cause.message());
            project.config.document.error(&["compiler", &compiler.name, "repo"], message)
        })?;
        let folder = repository.workdir().unwrap_or(repository.path());
        let folder = folder.canonicalize().on_path("resolve", folder)?;
        let inside = |file: &PathBuf| file.strip_prefix(&folder).ok().map(Path::to_owned);
        Ok(Self::Git(Box::new(Git {
            compiler: compiler.name.clone(),
            own_files: own_files.iter().filter_map(inside).collect(),
            folder,
            repository: Mutex::new(repository),
            paths: compiler.paths.clone(),
            tags: OnceLock::new(),
            descendants: Mutex::default(),
        })))
    }

    pub fn git(&self) -> Option<&Git> {
        match self {
            Self::Git(git) => Some(git),
            Self::Releases { .. } => None,
        }
    }

    /// The revision that `name` stands for, if this history has it.
    pub fn find(&self, name: &str) -> Result<Option<Revision>> {
        match self {
            Self::Git(git) if name == WORKTREE => git.worktree(),
            Self::Git(git) => git.find(name),
            Self::Releases { compiler, names } => Ok(names
                .iter()
                .find(|release| *release == name)
                .map(|release| Revision::named(compiler, release, Origin::Release))),
        }
    }

    pub fn resolve(&self, name: &str) -> Result<Revision> {
        self.find(name)?.ok_or_else(|| Error::usage(self.explain_missing(name)))
    }

    pub fn explain_missing(&self, name: &str) -> String {
        match self {
            Self::Git(git) => {
                let cure = if git.is_shallow() {
                    format!(
                        "the clone is shallow, so try {}",
                        git.command("fetch --unshallow --tags")
                    )
                } else {
                    "check the name, or fetch it".to_owned()
                };
                format!(
                    "{} has no commit `{name}` in {}; {cure}",
                    git.compiler,
                    git.folder.display()
                )
            }
            Self::Releases { compiler, names } => {
                format!(
                    "{compiler}: {}",
                    unknown("release", name, names.iter().map(|name| &**name))
                )
            }
        }
    }
}

impl Git {
    pub fn is_shallow(&self) -> bool {
        lock(&self.repository).is_shallow()
    }

    /// A git command in the user's repository, for advice.
    pub fn command(&self, arguments: &str) -> String {
        format!("`git -C {} {arguments}`", crate::process::quote(&self.folder.to_string_lossy()))
    }

    fn find(&self, name: &str) -> Result<Option<Revision>> {
        let repository = lock(&self.repository);
        let commit =
            match repository.revparse_single(name).and_then(|object| object.peel_to_commit()) {
                Ok(commit) => commit,
                // git2 also says so of any number too short to be an id, such as a release's name.
                Err(cause) if cause.code() == ErrorCode::Ambiguous && name.len() >= 4 => {
                    return Err(Error::usage(format!(
                        "`{name}` fits several commits; give more of the id"
                    )));
                }
                Err(_) => return Ok(None),
            };
        let id = commit.id().to_string();
        let named_tag =
            repository.find_reference(&format!("refs/tags/{name}")).is_ok().then_some(name);
        let any_tag = || self.tags.get_or_init(|| tags_by_commit(&repository)).get(&commit.id());
        Ok(Some(Revision {
            compiler: self.compiler.clone(),
            label: named_tag
                .or_else(|| any_tag().map(|tag| &**tag))
                .unwrap_or(&id[..10])
                .to_owned(),
            subject: String::from_utf8_lossy(commit.summary_bytes().unwrap_or_default())
                .into_owned(),
            time: Some(commit.time().seconds()),
            origin: Origin::Commit,
            id,
        }))
    }

    fn worktree(&self) -> Result<Option<Revision>> {
        let is_bare = lock(&self.repository).is_bare();
        let Some(head) = self.find("HEAD")?.filter(|_| !is_bare) else {
            return Ok(None);
        };
        let origin = Origin::Worktree { head: head.id, edits: Arc::new(self.edits()?) };
        Ok(Some(Revision::named(&self.compiler, WORKTREE, origin)))
    }

    fn unreadable(&self, cause: &git2::Error) -> Error {
        let problem = format!("cannot read {}: {}", self.folder.display(), cause.message());
        if cause.code() != ErrorCode::NotFound {
            return Error::machine(problem);
        }
        Error::usage(format!(
            "{problem}. A partial clone lacks what a build needs; complete it with {} and {}",
            self.command("config --unset remote.origin.partialclonefilter"),
            self.command("fetch --refetch")
        ))
    }
}

/// Where a commit has several tags, the shortest. One with a `/` is some tool's mark, and no name.
fn tags_by_commit(repository: &Repository) -> HashMap<Oid, String> {
    let mut tags: Vec<(Oid, String)> = tag_references(repository)
        .into_iter()
        .filter_map(|(name, commit)| Some((commit, name.strip_prefix("refs/tags/")?.to_owned())))
        .filter(|(_, name)| !name.contains('/'))
        .collect();
    tags.sort_by(|(_, a), (_, b)| (b.len(), b).cmp(&(a.len(), a)));
    tags.into_iter().collect()
}

/// Each tag's full name, with the commit that it leads to.
fn tag_references(repository: &Repository) -> Vec<(String, Oid)> {
    let references = repository.references_glob("refs/tags/*").into_iter().flatten().flatten();
    references
        .filter_map(|reference| {
            let name = String::from_utf8_lossy(reference.name_bytes()).into_owned();
            Some((name, reference.peel_to_commit().ok()?.id()))
        })
        .collect()
}
