//! A `[dialect.NAME]` table as it is written.

use std::collections::BTreeMap;

use globset::{Glob, GlobSet};
use serde::{Deserialize, Serialize};

use super::switch::{ALL_PASSES, EACH_PASS, Switch};
use crate::dialect::profile::{Flags, ProgramChecks, Roles};

/// The key that is at fault, and a clause about it that ends with the cure.
pub type Trouble = (&'static str, String);

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Definition {
    #[serde(default)]
    pub(super) stream: Stream,
    pub(super) header: Option<String>,
    pub(super) header_comes: Option<HeaderPlace>,
    pub(super) unit: Option<String>,
    pub(super) unit_in_dump: Option<String>,
    pub(super) end: Option<String>,
    pub(super) ignore: Option<String>,
    pub(super) instruction: Option<String>,
    #[serde(default = "percent_sign")]
    pub(super) numbered: Vec<String>,
    pub(super) dump: Option<Dumping>,
    pub(super) assembly: Option<String>,
    pub(super) skip: Option<Switch>,
    pub(super) limit: Option<Switch>,
    #[serde(default)]
    pub(super) passes: Vec<String>,
    #[serde(default)]
    pub(super) switches: BTreeMap<String, Switch>,
    #[serde(default)]
    pub(super) sources: BTreeMap<String, Vec<String>>,
    pub(super) roles: Option<Roles>,
    #[serde(default)]
    pub(super) selectors: Vec<Flags>,
    pub(super) program: Option<ProgramChecks>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Stream {
    Stdout,
    #[default]
    Stderr,
    Both,
}

/// When the compiler prints a header, beside the pass that it names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum HeaderPlace {
    Before,
    After,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Dumping {
    args: Vec<String>,
    env: BTreeMap<String, String>,
    pub command: Option<String>,
    pub files: Option<String>,
}

fn percent_sign() -> Vec<String> {
    vec!["%".to_owned()]
}

impl Definition {
    /// All that decides what the dialect does. Stored results name their target by a hash of this
    /// text, which no migration can convert, so its form is fixed. A new key counts only when it is set.
    pub(super) fn identity(&self) -> String {
        let Self { stream, header, end, ignore, instruction, numbered, dump, skip, limit, .. } =
            self;
        let (header, switch) =
            (header.as_deref().unwrap_or(""), dump.as_ref().map(Dumping::switch));
        let always = format!(
            "Definition {{ stream: {stream:?}, header: {header:?}, end: {end:?}, \
             ignore: {ignore:?}, instruction: {instruction:?}, numbered: {numbered:?}, \
             dump: {switch:?}, skip: {skip:?}, limit: {limit:?} }}"
        );
        let optional = [
            ("header_comes", serde_json::json!(self.header_comes)),
            ("unit", self.unit.clone().into()),
            ("unit_in_dump", self.unit_in_dump.clone().into()),
            ("dump.command", dump.as_ref().and_then(|dump| dump.command.clone()).into()),
            ("dump.files", dump.as_ref().and_then(|dump| dump.files.clone()).into()),
            ("assembly", self.assembly.clone().into()),
            ("passes", self.passes.clone().into()),
            ("switches", serde_json::json!(self.switches)),
            ("sources", serde_json::json!(self.sources)),
        ];
        let optional = optional.map(|(key, value)| (key, value.to_string()));
        let set =
            optional.iter().filter(|(_, value)| !["null", "[]", "{}"].contains(&value.as_str()));
        set.fold(always, |identity, (key, value)| format!("{identity} {key}={value}"))
    }

    pub(super) fn check_switches(&self) -> Result<(), Trouble> {
        let refuse = |key, trouble: &str| Err((key, trouble.to_owned()));
        if let Some(skip) = self.skip.as_ref().filter(|skip| !skip.mentions(ALL_PASSES)) {
            if !skip.mentions(EACH_PASS) {
                return refuse("skip", "never uses {passes} or {pass}; put one in `args` or `env`");
            }
            let is_overwritten = |(name, value): (&String, &String)| {
                value.contains(EACH_PASS) && !name.contains(EACH_PASS)
            };
            if skip.env.iter().any(is_overwritten) {
                return refuse("skip", "would set one variable for each pass; use {passes} there");
            }
        }
        if self.limit.as_ref().is_some_and(|limit| !limit.mentions("{n}")) {
            return refuse("limit", "never uses {n}; put it in `args` or `env`");
        }
        if let Some((pass, _)) = self.switches.iter().find(|(_, switch)| switch.is_empty()) {
            return refuse(
                "switches",
                &format!("has nothing for `{pass}`; give it `args` or `env`"),
            );
        }
        let names_passes =
            self.header.is_some() || self.dump.as_ref().is_some_and(|dump| dump.files.is_some());
        if names_passes {
            Ok(())
        } else if self.limit.is_some() {
            refuse("limit", "counts the passes that the compiler names; add a `header`")
        } else if self.skip.is_some() && self.passes.is_empty() {
            refuse("skip", "has no pass to turn off; add a `header`, or list them in `passes`")
        } else if self.skip.is_none() && self.switches.is_empty() && self.assembly.is_none() {
            refuse(
                "header",
                "is missing; give it, `dump.files`, `assembly`, or `passes` and `skip`",
            )
        } else {
            Ok(())
        }
    }

    /// A message gives a file's path as the build saw it, which may have more or fewer folders.
    pub(super) fn homes(&self) -> Result<Vec<(String, GlobSet)>, Trouble> {
        let home = |(pass, files): (&String, &Vec<String>)| {
            let mut globs = GlobSet::builder();
            for file in files {
                globs.add(Glob::new(&format!("**/{file}"))?);
                let name = file.rsplit('/').next().filter(|name| !name.contains(['*', '{', '}']));
                globs.add(Glob::new(name.unwrap_or(file))?);
            }
            Ok((pass.clone(), globs.build()?))
        };
        let homes: Result<_, globset::Error> = self.sources.iter().map(home).collect();
        homes.map_err(|cause| ("sources", format!("holds a bad glob; correct it: {cause}")))
    }
}

impl Dumping {
    pub fn switch(&self) -> Switch {
        Switch { args: self.args.clone(), env: self.env.clone() }
    }
}
