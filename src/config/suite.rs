//! A `[suite.NAME]` table: tests that are used where they lie.
//!
//! A format only turns a test's text into the table of a case. From there on it is a case like any other.

mod dejagnu;
mod files;
mod listing;
mod lit;
mod piglit;
mod test_file;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use globset::GlobMatcher;
use serde::Deserialize;

use self::listing::Listing;
pub use self::lit::{lit_by_hand, lit_without_checks, lone_test};
use self::test_file::TestFile;
use super::case::{ByTarget, Table};
use super::{Case, Config, DialectNames, Document, Target, TargetTable, check_name};
use crate::error::{Error, Result};

/// Tests that were written for other runners expect more time than a repro does.
const DEFAULT_TIMEOUT_SECONDS: f64 = 60.0;

pub struct Suite {
    pub name: String,
    /// Absolute.
    pub root: PathBuf,
    table: SuiteTable,
    /// What the cases of all its tests have in common.
    common: Table,
    listing: Listing,
    known_failures: Vec<(GlobMatcher, String)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Format {
    #[default]
    Lit,
    Dejagnu,
    Piglit,
    Files,
}

/// A suite as it is written.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SuiteTable {
    format: Format,
    root: PathBuf,
    include: Option<Vec<String>>,
    #[serde(default)]
    exclude: Vec<String>,
    targets: Option<Vec<String>>,
    compiler: Option<String>,
    dialect: Option<DialectNames>,
    tool: Option<String>,
    substitutions: Option<BTreeMap<String, String>>,
    features: Option<Vec<String>>,
    triple: Option<String>,
    link_flags: Option<Vec<String>>,
    expect: Option<String>,
    #[serde(default)]
    files: Vec<String>,
    flags: Option<Vec<String>>,
    args: Option<Vec<String>>,
    #[serde(default)]
    env: BTreeMap<String, String>,
    timeout: Option<f64>,
    passes: Option<ByTarget<Vec<String>>>,
    #[serde(default)]
    known_failures: BTreeMap<String, String>,
}

/// This says why a test cannot be run, as a sentence about "it".
type Unsupported = String;

/// The key of a suite's table that is at fault, and what to do about it.
type Complaint = (&'static str, String);

impl Format {
    fn default_include(self) -> &'static [&'static str] {
        match self {
            Self::Lit => lit::INCLUDE,
            Self::Dejagnu => dejagnu::INCLUDE,
            Self::Piglit => piglit::INCLUDE,
            Self::Files => files::INCLUDE,
        }
    }

    /// Returns globs of the files that serve tests, and are none themselves.
    fn helpers(self, table: &SuiteTable) -> Vec<String> {
        match self {
            Self::Lit => vec![lit::HELPERS.to_owned()],
            Self::Files => vec![files::expectations(table)],
            Self::Dejagnu | Self::Piglit => Vec::new(),
        }
    }
}

impl Suite {
    /// Reads no test. A lit suite adds its own target to `targets`.
    pub(super) fn new(
        name: &str,
        mut table: SuiteTable,
        project: &Path,
        targets: &mut BTreeMap<String, TargetTable>,
        document: &Document,
    ) -> Result<Self> {
        check_name("suite", name, document)?;
        let at = |(key, message): Complaint| document.error(&["suite", name, key], message);
        table.check_keys().map_err(at)?;
        if table.format == Format::Lit {
            if targets.insert(name.to_owned(), lit::target(&table).map_err(at)?).is_some() {
                let message = "a lit suite makes a target of its own name; rename it or the target";
                return Err(at(("format", message.to_owned())));
            }
            table.targets = Some(vec![name.to_owned()]);
        }
        let known_failures = table.known_failures.iter().map(|(tests, reason)| {
            let glob = crate::files::glob(tests).map_err(|cause| at(("known_failures", cause)))?;
            Ok((glob.compile_matcher(), reason.clone()))
        });
        Ok(Self {
            name: name.to_owned(),
            root: project.join(&table.root),
            common: Table {
                targets: table.targets.clone().unwrap_or_default(),
                files: table.files.clone(),
                flags: table.flags.clone().unwrap_or_default(),
                args: table.args.clone().unwrap_or_default(),
                env: table.env.clone(),
                timeout: table.timeout.or(Some(DEFAULT_TIMEOUT_SECONDS)),
                passes: table.passes.clone().or(Some(ByTarget::All(Vec::new()))),
                ..Table::default()
            },
            listing: Listing::new(&table).map_err(at)?,
            known_failures: known_failures.collect::<Result<_>>()?,
            table,
        })
    }

    /// Checks the keys that a suite has in common with a case.
    pub(super) fn check(&self, config: &Config) -> Result<()> {
        self.common.check(config).map_err(|(keys, message)| self.error(config, keys[0], message))
    }

    /// Returns the names of its cases. This reads no test.
    pub fn case_names(&self, config: &Config) -> Result<Vec<String>> {
        let paths =
            self.listing.walk(&self.root).map_err(|(key, cause)| self.error(config, key, cause))?;
        Ok(paths.iter().map(|path| format!("{}/{path}", self.name)).collect())
    }

    /// `path` is relative to the root.
    pub fn has_test(&self, path: &str) -> bool {
        self.listing.admits(Path::new(path)) && self.root.join(path).is_file()
    }

    /// Returns the path under the root of a file that is named as a shell would name it.
    pub fn path_of(&self, file: &Path) -> Option<String> {
        let folder = std::path::absolute(file).ok()?.parent()?.canonicalize().ok()?;
        let inside = folder.strip_prefix(self.root.canonicalize().ok()?).ok()?;
        inside.join(file.file_name()?).to_str().map(str::to_owned)
    }

    pub fn case(&self, path: &str, config: &Config) -> Result<Case> {
        let test = TestFile::read(&self.root, path)?;
        let common = Table { input: path.to_owned(), ..self.common.clone() };
        let listed = self.known_failures.iter().find(|(tests, _)| tests.is_match(path));
        let (mut described, mut known, mut unsupported) = (None, BTreeMap::new(), BTreeMap::new());
        let mut excused = BTreeMap::new();
        for name in &common.targets {
            let mut table = common.clone();
            match self.describe(&test, &config.targets[name], config, &mut table) {
                Ok(()) => {
                    let own = table.known_failure.as_ref().and_then(|reason| reason.on(name));
                    let reason = own.or(listed.map(|(_, reason)| reason));
                    known.extend(reason.map(|reason| (name.clone(), reason.clone())));
                    excused.extend(table.excused.remove_entry(name).filter(|_| listed.is_none()));
                    described.get_or_insert(table);
                }
                Err(reason) => drop(unsupported.insert(name.clone(), reason)),
            }
        }
        let by_target =
            |reasons: BTreeMap<_, _>| (!reasons.is_empty()).then_some(ByTarget::Each(reasons));
        let mut table = Table {
            known_failure: by_target(known),
            excused,
            unsupported: by_target(unsupported),
            ..described.unwrap_or(common)
        };
        table.files.sort();
        table.files.dedup();
        table.files.retain(|file| file != path);
        let case = Case::new(&format!("{}/{path}", self.name), &self.root, table, config)
            .map_err(|cause| self.error(config, "files", format!("{path}: {cause}")))?;
        Ok(Case { is_in_corpus: true, ..case })
    }

    /// Fills in what the test says of itself. Only its reasons for failing may differ by target.
    fn describe(
        &self,
        test: &TestFile,
        target: &Target,
        config: &Config,
        case: &mut Table,
    ) -> Result<(), Unsupported> {
        match self.table.format {
            Format::Lit => {
                lit::describe(test, &self.table, &config.compilers[&target.compiler], case)
            }
            Format::Dejagnu => dejagnu::describe(test, &self.table, target, case),
            Format::Piglit => piglit::describe(test, target, config, case),
            Format::Files => files::describe(test, &self.table, case),
        }
    }

    fn error(&self, config: &Config, key: &str, message: String) -> Error {
        config.document.error(&["suite", &self.name, key], message)
    }
}

impl SuiteTable {
    fn check_keys(&self) -> Result<(), Complaint> {
        use Format::{Dejagnu, Files, Lit, Piglit};
        let on_targets = &[Dejagnu, Piglit, Files][..];
        let keys = [
            ("targets", self.targets.is_some(), on_targets),
            ("flags", self.flags.is_some(), on_targets),
            ("args", self.args.is_some(), on_targets),
            ("compiler", self.compiler.is_some(), &[Lit]),
            ("dialect", self.dialect.is_some(), &[Lit]),
            ("tool", self.tool.is_some(), &[Lit]),
            ("substitutions", self.substitutions.is_some(), &[Lit]),
            ("features", self.features.is_some(), &[Lit, Dejagnu]),
            ("triple", self.triple.is_some(), &[Lit, Dejagnu]),
            ("link_flags", self.link_flags.is_some(), &[Dejagnu]),
            ("expect", self.expect.is_some(), &[Files]),
        ];
        let stray = keys.iter().find(|(_, is_set, of)| *is_set && !of.contains(&self.format));
        if let Some((key, ..)) = stray {
            let instead = if self.format == Lit { "names a `compiler`" } else { "lists `targets`" };
            return Err((key, format!("this format has no `{key}`, and {instead}; remove it")));
        }
        if self.format != Lit && self.targets.is_none() {
            return Err(("targets", "the key `targets` is missing; add it".to_owned()));
        }
        files::check(self)
    }

    /// Returns what `features` says of `name`, where `!name` denies it.
    fn stated(&self, name: &str) -> Option<bool> {
        self.features.iter().flatten().find_map(|feature| match feature.strip_prefix('!') {
            Some(denied) => (denied == name).then_some(false),
            None => (feature == name).then_some(true),
        })
    }

    /// Returns the machine that the tests are compiled for, which is this one unless it is stated.
    fn triple(&self) -> String {
        self.triple.clone().unwrap_or_else(host_triple)
    }
}

fn host_triple() -> String {
    format!("{}-unknown-linux-gnu", std::env::consts::ARCH)
}
