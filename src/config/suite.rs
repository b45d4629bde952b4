//! A `[suite.NAME]` table: tests that are used where they lie.
//!
//! A format only turns a test's text into the table of a case. From there on it is a case like any other.

mod dejagnu;
mod files;
mod listing;
mod lit;
mod piglit;
mod table;
mod test_file;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use globset::GlobMatcher;

use self::listing::Listing;
pub use self::lit::{lit_by_hand, lit_without_checks, lone_test};
pub use self::table::SuiteTable;
use self::table::{Complaint, Format, Unsupported, host_triple};
use self::test_file::TestFile;
use super::case::{ByTarget, Table, Targets};
use super::{Case, Compiler, Document, TargetTable, check_name};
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
    /// Errors point into it.
    document: Document,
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
        table.check_keys().and_then(|()| files::check(&table)).map_err(at)?;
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
            listing: listing(&table).map_err(at)?,
            known_failures: known_failures.collect::<Result<_>>()?,
            document: document.clone(),
            table,
        })
    }

    /// Checks the keys that a suite has in common with a case.
    pub(super) fn check(&self, targets: &Targets) -> Result<()> {
        self.common.check(targets).map_err(|(keys, message)| self.error(keys[0], message))
    }

    /// Returns the names of its cases. This reads no test.
    pub fn case_names(&self) -> Result<Vec<String>> {
        let paths = self.listing.walk(&self.root).map_err(|(key, cause)| self.error(key, cause))?;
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

    pub(super) fn case(
        &self,
        path: &str,
        targets: &Targets,
        compilers: &BTreeMap<String, Compiler>,
    ) -> Result<Case> {
        let test = TestFile::read(&self.root, path)?;
        let common = Table { input: path.to_owned(), ..self.common.clone() };
        let listed = self.known_failures.iter().find(|(tests, _)| tests.is_match(path));
        let (mut described, mut known, mut unsupported) = (None, BTreeMap::new(), BTreeMap::new());
        let mut excused = BTreeMap::new();
        for name in &common.targets {
            let (mut table, suite, target) = (common.clone(), &self.table, &targets[name]);
            // A format fills in what the test says of itself. Only its reasons for failing may differ by target.
            let filled_in = match suite.format {
                Format::Lit => {
                    lit::describe(&test, suite, &compilers[&target.compiler], &mut table)
                }
                Format::Dejagnu => dejagnu::describe(&test, suite, target, &mut table),
                Format::Piglit => piglit::describe(&test, target, targets, &mut table),
                Format::Files => files::describe(&test, suite, &mut table),
            };
            match filled_in {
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
        let case = Case::checked(&format!("{}/{path}", self.name), &self.root, table, targets)
            .map_err(|(_, cause)| self.error("files", format!("{path}: {cause}")))?;
        Ok(Case { is_in_corpus: true, ..case })
    }

    fn error(&self, key: &str, message: String) -> Error {
        self.document.error(&["suite", &self.name, key], message)
    }
}

fn listing(table: &SuiteTable) -> Result<Listing, Complaint> {
    // A helper is a file that serves tests, and is none itself.
    let (usual, helpers) = match table.format {
        Format::Lit => (lit::INCLUDE, Some(lit::HELPERS.to_owned())),
        Format::Dejagnu => (dejagnu::INCLUDE, None),
        Format::Piglit => (piglit::INCLUDE, None),
        Format::Files => (files::INCLUDE, Some(files::expectations(table))),
    };
    let include = table.include.clone().unwrap_or_else(|| vec![usual.to_owned()]);
    Listing::new(&include, &[&table.exclude[..], helpers.as_slice()].concat())
}
