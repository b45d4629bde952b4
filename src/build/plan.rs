//! All that goes into the build of one revision, and the keys made of it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use super::{Downloads, Patch, Record};
use crate::config::{Compiler, Era, Incremental, Inputs, Project};
use crate::error::{Error, Result};
use crate::history::{ContentKeys, History};
use crate::key::Key;
use crate::model::{Origin, Revision};
use crate::parallel::lock;
use crate::process::{Command, Limits};

/// Nearly every build tool reads these, so a build that was made with others is another build.
const HOST_VARIABLES: [&str; 7] =
    ["CC", "CXX", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "RUSTFLAGS"];

const TOOLCHAIN_LIMITS: Limits = Limits {
    cpu: Some(Duration::from_secs(60)),
    idle: Some(Duration::from_secs(120)),
    memory_bytes: None,
    output_bytes: Some(16 << 20),
};

#[derive(Clone, Debug, Default)]
pub struct Plan {
    /// Names the build of this very tree.
    pub key: Key,
    /// Equal for revisions that may share a build.
    pub shared_key: Key,
    /// All but the source: the command, patches and toolchain.
    pub recipe: Key,
    /// Known not to build.
    pub broken: bool,
    pub incremental: Incremental,
    pub(super) uses_work_tree: bool,
    pub(super) compiler: String,
    /// Equal for builds that may follow each other in one work tree.
    pub(super) tree_key: Key,
    pub command: String,
    /// The folder that the command knows as `$PROJECT`.
    pub(super) project: PathBuf,
    pub(super) inputs: Arc<Inputs>,
    /// The command uses `$PROJECT`, and `files` does not say for what.
    pub(super) reads_unlisted_files: bool,
    pub(super) timeout: Option<Duration>,
    pub(super) resumable: bool,
    pub(super) patches: Vec<Patch>,
}

/// Plans the builds of one compiler.
pub struct Planner {
    compiler: Compiler,
    project_root: PathBuf,
    project_home: PathBuf,
    patches: Vec<Patch>,
    eras: Vec<ResolvedEra>,
    /// Applied last: those given on the command line.
    extra_patches: Vec<Patch>,
    toolchains: Mutex<HashMap<String, Key>>,
    /// Absent while none of [`HOST_VARIABLES`] is set.
    host_flags: Option<Key>,
    downloads: OnceLock<Result<Downloads>>,
}

struct ResolvedEra {
    from: Option<Revision>,
    until: Option<Revision>,
    build: Option<String>,
    patches: Vec<Patch>,
    broken: bool,
}

impl Plan {
    /// Names the build of this very tree that had to be free of stale objects. It lies beside
    /// an incremental one, whose results stay until something contradicts them.
    pub fn clean_key(&self) -> Key {
        Key::of(&(self.key, "clean"))
    }

    /// Returns the keys under which a build of this very tree may be, the better one first.
    pub fn own_keys(&self) -> [Key; 2] {
        [self.clean_key(), self.key]
    }

    /// Returns the record of a build that takes no work.
    pub(super) fn record(&self, revision: &Revision) -> Record {
        Record {
            key: self.key,
            shared_key: self.shared_key,
            compiler: self.compiler.clone(),
            made_from: revision.id.clone(),
            seconds: 0.0,
            failure: None,
            clean: true,
            session: None,
            tree_link: None,
            linked_project: None,
        }
    }

    /// The plan for a build that the user has, which needs no history.
    pub fn for_build_folder(revision: &Revision) -> Option<Self> {
        let Origin::BuildFolder { key, .. } = revision.origin else {
            return None;
        };
        Some(Self::without_source(key, revision))
    }

    fn without_source(key: Key, revision: &Revision) -> Self {
        Self {
            key,
            shared_key: key,
            recipe: key,
            incremental: Incremental::Trusted,
            compiler: revision.compiler.clone(),
            tree_key: key,
            ..Self::default()
        }
    }
}

impl Planner {
    pub fn new(
        project: &Project,
        compiler: &Compiler,
        history: &History,
        extra_patches: &[Patch],
    ) -> Result<Self> {
        let read = |names: &[String]| -> Result<Vec<Patch>> {
            names.iter().map(|name| Patch::read(&project.root.join(name))).collect()
        };
        let bound = |name: &Option<String>| {
            let resolved = name.as_ref().map(|name| history.resolve(name)).transpose();
            resolved.map_err(|cause| {
                project.config.document.error(&["compiler", &compiler.name, "era"], cause)
            })
        };
        let resolve = |era: &Era| {
            Ok(ResolvedEra {
                from: bound(&era.from)?,
                until: bound(&era.until)?,
                build: era.build.clone(),
                patches: read(&era.patches)?.into_iter().map(Patch::where_it_applies).collect(),
                broken: era.broken,
            })
        };
        Ok(Self {
            compiler: compiler.clone(),
            project_root: project.root.clone(),
            project_home: project.home.clone(),
            patches: read(&compiler.patches)?,
            eras: compiler.eras.iter().map(resolve).collect::<Result<_>>()?,
            extra_patches: if history.git().is_some() {
                extra_patches.to_vec()
            } else {
                Vec::new()
            },
            toolchains: Mutex::default(),
            downloads: OnceLock::new(),
            host_flags: history.git().and_then(|_| host_flags()),
        })
    }

    /// Returns nothing if the compiler has no downloads, or if they lack patches that it must have.
    pub fn downloads(&self) -> Result<Option<&Downloads>> {
        let Some(prebuilt) =
            self.compiler.prebuilt.as_ref().filter(|_| self.extra_patches.is_empty())
        else {
            return Ok(None);
        };
        let list = || Downloads::list(&prebuilt.list, &self.project_root, &self.compiler.name);
        self.downloads.get_or_init(list).as_ref().map(Some).map_err(Error::clone)
    }

    pub fn plan(&self, history: &History, revision: &Revision) -> Result<Plan> {
        if let Some(prebuilt) = self.compiler.prebuilt.as_ref().filter(|_| revision.is_download()) {
            let recipe = Key::of(&(
                &prebuilt.fetch,
                self.project_home.as_os_str(),
                self.compiler.inputs.keys(),
            ));
            let (command, project) = (prebuilt.fetch.clone(), self.project_root.clone());
            let plan = Plan::without_source(Key::of(&(recipe, &revision.id)), revision);
            return Ok(Plan { recipe, command, project, ..plan });
        }
        let (mut command, mut patches, mut broken) = (&self.compiler.build, Vec::new(), false);
        for era in &self.eras {
            if era.holds(history, revision)? {
                command = era.build.as_ref().unwrap_or(command);
                patches.extend_from_slice(&era.patches);
                broken |= era.broken;
            }
        }
        patches.extend(self.patches.iter().chain(&self.extra_patches).cloned());
        let toolchain = if broken { Key::default() } else { self.toolchain(revision)? };
        let toolchain = self.host_flags.map_or(toolchain, |flags| Key::of(&(toolchain, flags)));
        let patch_keys: Vec<_> = patches.iter().map(Patch::key).collect();
        let timeout = self.compiler.build_timeout;
        let files = self.compiler.inputs.keys();
        let mut recipe = Key::of(&(command, patch_keys, files, toolchain, timeout, broken));
        let (content, mut home): (_, &Path) = match history.git() {
            Some(git) => (git.content_keys(revision)?, &git.folder),
            None => {
                let key = Key::of(&(&self.compiler.name, &revision.id));
                (ContentKeys { whole: key, shared: key }, &self.project_home)
            }
        };
        if self.compiler.reads_unlisted_files() {
            home = &self.project_home;
            recipe = Key::of(&(recipe, home.as_os_str()));
        }
        Ok(Plan {
            key: Key::of(&(recipe, content.whole)),
            shared_key: Key::of(&(recipe, content.shared)),
            recipe,
            broken,
            // A release has no source tree in which an object could go stale.
            incremental: match (self.compiler.incremental, history.git()) {
                (Incremental::Checked, None) => Incremental::Trusted,
                (stated, _) => stated,
            },
            uses_work_tree: self.compiler.uses_work_tree,
            compiler: self.compiler.name.clone(),
            tree_key: Key::of(&(home.as_os_str().as_encoded_bytes(), command, toolchain)),
            command: command.clone(),
            project: self.project_root.clone(),
            inputs: self.compiler.inputs.clone(),
            reads_unlisted_files: self.compiler.reads_unlisted_files(),
            resumable: self.compiler.resumable,
            timeout: timeout.map(|seconds| Duration::from_secs(seconds.into())),
            patches,
        })
    }

    fn toolchain(&self, revision: &Revision) -> Result<Key> {
        let Some(script) = &self.compiler.toolchain else {
            return Ok(Key::default());
        };
        let variant = if self.compiler.is_toolchain_per_revision() { revision.base() } else { "" };
        let mut known = lock(&self.toolchains);
        if let Some(key) = known.get(variant) {
            return Ok(*key);
        }
        let output = Command::new(script, &self.project_root)
            .env("REV", revision.base())
            .env("PROJECT", &self.project_root)
            .capture(&TOOLCHAIN_LIMITS)?;
        if !output.succeeded() {
            return Err(Error::machine(format!(
                "the `toolchain` command of {} failed at {revision}; install what it lacks\n  {script}\n  {}",
                self.compiler.name,
                output.complaint()
            )));
        }
        let key = Key::of_bytes(&[output.stdout, output.stderr].concat());
        known.insert(variant.to_owned(), key);
        Ok(key)
    }
}

fn host_flags() -> Option<Key> {
    let values = HOST_VARIABLES.map(|name| std::env::var_os(name).unwrap_or_default());
    values.iter().any(|value| !value.is_empty()).then(|| Key::of(&values))
}

impl ResolvedEra {
    fn holds(&self, history: &History, revision: &Revision) -> Result<bool> {
        let reached = |bound: &Option<Revision>| {
            bound.as_ref().map(|bound| history.descends_from(revision, bound)).transpose()
        };
        Ok(reached(&self.from)?.unwrap_or(true) && !reached(&self.until)?.unwrap_or(false))
    }
}
