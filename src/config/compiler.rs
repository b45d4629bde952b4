//! A `[compiler.NAME]` table: a history, and how to build one revision of it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Document, Inputs, check_name};
use crate::error::Result;
use crate::files;
use crate::text::unknown;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Compiler {
    #[serde(skip)]
    pub name: String,
    /// Absolute once settled.
    pub repo: Option<PathBuf>,
    #[serde(default)]
    pub releases: Vec<String>,
    pub pin: Option<String>,
    /// Paths and globs, relative to the top of the repository. Empty for the whole tree.
    #[serde(default)]
    pub paths: Vec<PathBuf>,
    pub build: String,
    /// Seconds of CPU.
    pub build_timeout: Option<u32>,
    /// The build tool leaves no half-written file when it fails or gets SIGTERM.
    #[serde(default)]
    pub resumable: bool,
    #[serde(default)]
    pub incremental: Incremental,
    /// The build reads its work tree when it runs, in a way that `$OUT` does not show.
    #[serde(default)]
    pub uses_work_tree: bool,
    pub toolchain: Option<String>,
    pub toolchain_per_revision: Option<bool>,
    #[serde(default)]
    pub patches: Vec<String>,
    pub files: Option<Vec<String>>,
    /// What the build reads of the project.
    #[serde(skip)]
    pub inputs: Arc<Inputs>,
    #[serde(default, rename = "era")]
    pub eras: Vec<Era>,
    /// The git compiler that the releases were cut from.
    pub source: Option<String>,
    /// Each release's tag in `source`.
    #[serde(default)]
    pub tags: BTreeMap<String, String>,
    pub prebuilt: Option<Prebuilt>,
}

/// The commands that get builds which somebody else has made.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Prebuilt {
    /// Prints the ids of the commits that have one.
    pub list: String,
    /// Leaves that of `$REV` in `$OUT`.
    pub fetch: String,
}

/// How far a build in a work tree that earlier builds have used is believed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Incremental {
    /// It is watched, and decides a verdict only if it can hold no stale object.
    #[default]
    Checked,
    /// The build tool tracks every dependency.
    Trusted,
    Never,
}

/// What differs for `from` and its descendants, less `until` and its descendants.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Era {
    pub from: Option<String>,
    pub until: Option<String>,
    pub build: Option<String>,
    #[serde(default)]
    pub patches: Vec<String>,
    #[serde(default)]
    pub broken: bool,
}

impl Compiler {
    /// The revision that commands use when given none.
    pub fn pin(&self) -> &str {
        self.pin.as_ref().or(self.releases.last()).map_or("HEAD", String::as_str)
    }

    /// Returns the build command, and those of the eras.
    pub fn commands(&self) -> impl Iterator<Item = &String> {
        std::iter::once(&self.build).chain(self.eras.iter().filter_map(|era| era.build.as_ref()))
    }

    /// A search plans thousands of commits, so `toolchain` runs for each only if it must.
    pub fn is_toolchain_per_revision(&self) -> bool {
        let names_revision = self.toolchain.as_ref().is_some_and(|script| script.contains("REV"));
        self.toolchain_per_revision.unwrap_or(self.repo.is_none() || names_revision)
    }

    /// Returns true if the build may read project files that `files` does not list. Other projects
    /// must then not share its builds.
    pub fn reads_unlisted_files(&self) -> bool {
        self.files.is_none() && self.commands().any(|command| command.contains("PROJECT"))
    }

    /// Checks the table, and resolves its paths against `root`.
    pub(super) fn settle(&mut self, name: &str, root: &Path, document: &Document) -> Result<()> {
        check_name("compiler", name, document)?;
        name.clone_into(&mut self.name);
        let at = |(key, message): (&str, String)| document.error(&["compiler", name, key], message);
        self.check_history().map_err(at)?;
        self.repo = self.repo.take().map(|repo| root.join(repo));
        self.paths = tidy_paths(&self.paths).map_err(|message| at(("paths", message)))?;
        self.inputs = Inputs::listed_or_named(root, self.files.as_deref(), self.commands())
            .map(Arc::new)
            .map_err(|message| at(("files", message)))?;
        Inputs::read(root, &self.patches).map_err(|message| at(("patches", message)))?;
        for era in &self.eras {
            Inputs::read(root, &era.patches).map_err(|message| at(("era", message)))?;
            if era.build.is_none() && era.patches.is_empty() && !era.broken {
                let message =
                    "an era changes nothing; give it `build`, `patches` or `broken = true`";
                return Err(at(("era", message.to_owned())));
            }
        }
        Ok(())
    }

    fn check_history(&self) -> Result<(), (&'static str, String)> {
        let refuse = |key, message: &str| Err((key, message.to_owned()));
        match (&self.repo, self.releases.is_empty()) {
            (Some(_), true) => return Ok(()),
            (Some(_), false) => {
                return refuse("releases", "keep only one of `repo` and `releases`");
            }
            (None, true) => {
                return refuse(
                    "releases",
                    "the compiler has no history; give `repo` or `releases`",
                );
            }
            (None, false) => {}
        }
        if !self.paths.is_empty() {
            return refuse("paths", "releases have no source tree; remove `paths`");
        }
        if self.prebuilt.is_some() {
            return refuse(
                "prebuilt",
                "releases have no commits; let `build` download each, and remove `prebuilt`",
            );
        }
        if !self.patches.is_empty() || self.eras.iter().any(|era| !era.patches.is_empty()) {
            return refuse("patches", "releases have no source tree; remove `patches`");
        }
        let mut seen = BTreeSet::new();
        if let Some(twice) = self.releases.iter().find(|release| !seen.insert(release.as_str())) {
            return refuse("releases", &format!("release `{twice}` is listed twice; remove one"));
        }
        let named = self.tags.keys().map(|release| ("tags", release.as_str()));
        for (key, release) in named.chain([("pin", self.pin())]) {
            if !seen.contains(release) {
                return Err((key, unknown("release", release, seen)));
            }
        }
        Ok(())
    }

    pub(super) fn check_source(
        &self,
        all: &BTreeMap<String, Self>,
        document: &Document,
    ) -> Result<()> {
        let in_git = || all.values().filter(|other| other.repo.is_some()).map(|other| &*other.name);
        let (key, message) = match &self.source {
            None if self.tags.is_empty() => return Ok(()),
            None => {
                ("tags", "add `source`, the compiler whose repository has these tags".to_owned())
            }
            Some(_) if self.repo.is_some() => {
                ("source", "only releases have a `source`; remove it".to_owned())
            }
            Some(source) if in_git().any(|name| name == source) => return Ok(()),
            Some(source) => ("source", unknown("compiler with a `repo`", source, in_git())),
        };
        Err(document.error(&["compiler", &self.name, key], message))
    }
}

fn tidy_paths(paths: &[PathBuf]) -> Result<Vec<PathBuf>, String> {
    let mut tidy = BTreeSet::new();
    for path in paths {
        let parts = || path.components().filter(|part| *part != Component::CurDir);
        if let Some(text) = path.to_str().filter(|text| files::is_glob(text)) {
            files::glob(text)?;
        }
        if !parts().all(|part| matches!(part, Component::Normal(_))) {
            let path = path.display();
            return Err(format!(
                "`{path}` is no plain path; name a folder, a file or a glob from the top of the repository"
            ));
        }
        tidy.insert(parts().collect::<PathBuf>());
    }
    let whole_tree = tidy.contains(Path::new(""));
    Ok(if whole_tree { Vec::new() } else { tidy.into_iter().collect() })
}
