//! What a shim does with one call: compile as the plan says, unless that was done before, and log it.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::cache::Slot;
use super::layout::Layout;
use crate::dialect::{Call, Compilation, Link, RUSTC_WRAPPER, Work};
use crate::error::{Context, Result};
use crate::key::Key;
use crate::{files, process};

/// These variables tell of one run of the build, and nothing of the code.
const PASSING: [&str; 8] =
    ["PATH", "TMPDIR", "PWD", "OLDPWD", "SHLVL", "_", "MAKELEVEL", RUSTC_WRAPPER];

/// What the shims are to do in one run of the build.
#[derive(Serialize, Deserialize)]
pub struct InterceptPlan {
    pub layout: Layout,
    /// These compilations are made in the reference's way, and all others as the build asks.
    pub references: BTreeSet<Key>,
    pub good: Option<String>,
    /// These are hashes of the user's own variables, whose values must not be written down.
    inherited: BTreeSet<Key>,
}

/// What became of one call.
#[derive(Default, Serialize, Deserialize)]
pub struct Entry {
    pub compiled: Vec<Compilation>,
    pub link: Option<Link>,
    /// A compiler was started this often.
    pub runs: usize,
    /// Wall time, since a shim cannot limit or measure the compiler without changing its group.
    pub time: Duration,
}

impl InterceptPlan {
    pub fn new(layout: &Layout, good: Option<String>) -> Self {
        let inherited = variables().map(|variable| Key::of(&variable)).collect();
        Self { layout: layout.clone(), references: BTreeSet::new(), good, inherited }
    }

    pub fn publish(&self) -> Result<()> {
        files::write_whole(&self.layout.plan(), serde_json::to_vec(self).doing("write JSON")?)
    }

    pub fn call_of(&self, compilation: &Compilation) -> Call {
        if self.references.contains(&compilation.id()) {
            compilation.reference(self.good.as_deref())
        } else {
            compilation.call.clone()
        }
    }

    /// Returns the calls since it was last asked, in the order in which they ended.
    pub fn take_entries(&self) -> Result<Vec<Entry>> {
        let journal = self.layout.journal();
        let mut names = files::names_in(&journal)?;
        names.retain(|name| !name.starts_with('.'));
        let entries = names.iter().map(|name| read_json(&journal.join(name))).collect();
        files::remove(&journal)?;
        entries
    }

    /// Returns nothing for a call with a word that is not Unicode.
    fn read_call(&self, program: &OsStr, args: &[OsString]) -> Option<Call> {
        let text = |word: &OsStr| word.to_str().map(str::to_owned);
        let program = text(program)?;
        let is_set_by_build = |variable: &(String, String)| {
            Call::compiles_crates(&program)
                && !self.inherited.contains(&Key::of(variable))
                && !PASSING.contains(&&*variable.0)
                && !variable.0.ends_with("MAKEFLAGS")
                && variable.0 != "MFLAGS"
        };
        Some(Call {
            args: args.iter().map(|arg| text(arg)).collect::<Option<_>>()?,
            folder: std::env::current_dir().ok().filter(|folder| folder.to_str().is_some())?,
            env: variables().filter(is_set_by_build).collect(),
            program,
        })
    }
}

/// Stands in for `program`, and returns the exit code for the build.
pub fn intercept(plan: &Path, program: &OsStr, args: &[OsString]) -> Result<u8> {
    let (plan, started): (InterceptPlan, _) = (read_json(plan)?, Instant::now());
    let call = plan.read_call(program, args);
    let work = call.map(|call| call.work(&plan.layout.objects())).unwrap_or_default();
    let mut shim =
        Shim { path: path_without(&plan.layout.shims())?, plan: &plan, entry: Entry::default() };
    let code = shim.serve(work, program, args)?;
    let entry = Entry { time: started.elapsed(), ..shim.entry };
    let name = format!("{:030}-{}", jiff::Timestamp::now().as_nanosecond(), std::process::id());
    let json = serde_json::to_vec(&entry).doing("write JSON")?;
    files::write_whole(&plan.layout.journal().join(name), json)?;
    Ok(code)
}

struct Shim<'a> {
    plan: &'a InterceptPlan,
    /// A compiler that starts another must not be caught twice.
    path: OsString,
    entry: Entry,
}

impl Shim<'_> {
    fn serve(&mut self, work: Work, program: &OsStr, args: &[OsString]) -> Result<u8> {
        let Work { compilations, link } = work;
        let is_split = !compilations.is_empty();
        for compilation in compilations {
            match self.compile(&compilation)? {
                0 => self.entry.compiled.push(compilation),
                code => return Ok(code),
            }
        }
        let code = match &link {
            _ if !is_split => self.run(program, args)?,
            Some(Link { call, .. }) => self.run(call.program.as_ref(), &call.args)?,
            None => 0,
        };
        self.entry.link = link.filter(|_| code == 0);
        Ok(code)
    }

    fn compile(&mut self, compilation: &Compilation) -> Result<u8> {
        let call = self.plan.call_of(compilation);
        let slot = Slot::of(&self.plan.layout, compilation, &call);
        if let Some(slot) = &slot
            && slot.restore()?
        {
            return Ok(0);
        }
        let code = self.run(call.program.as_ref(), &call.args)?;
        slot.filter(|_| code == 0).map(|slot| slot.fill()).transpose()?;
        Ok(code)
    }

    fn run(&mut self, program: &OsStr, args: &[impl AsRef<OsStr>]) -> Result<u8> {
        self.entry.runs += 1;
        process::run_in_place(program, args, &self.path)
    }
}

fn path_without(shims: &Path) -> Result<OsString> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let folders: Vec<PathBuf> = std::env::split_paths(&path).filter(|it| it != shims).collect();
    std::env::join_paths(folders).doing("set PATH")
}

fn variables() -> impl Iterator<Item = (String, String)> {
    std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    serde_json::from_slice(&fs::read(path).on_path("read", path)?).on_path("read", path)
}
