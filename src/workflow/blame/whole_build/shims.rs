//! Small scripts with the names of compilers, which hand a build's calls to passwatch.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::layout::Layout;
use super::relocation::Relocation;
use crate::dialect::{Call, RUSTC_WRAPPER};
use crate::error::{Context, Result};
use crate::files;
use crate::key::Key;
use crate::process::quote;
use crate::text::pattern;

/// A path that a text holds is looked for this many bytes back from its last slash.
const LONGEST_PATH: usize = 400;
const WRAPPER: &str = "wrapper";

static LAST_NAME: LazyLock<Regex> = LazyLock::new(|| pattern(r"/[\w.+-]+"));
static LEADING_VARIABLE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?:~|\$\{?(\w+)\}?)/"));

pub struct Shims {
    layout: Layout,
    relocation: Relocation,
    /// These are the compilers that `PATH` leads to, by name.
    installed: BTreeMap<String, PathBuf>,
}

impl Shims {
    /// Makes a shim for each compiler on `PATH`.
    pub fn install(layout: &Layout) -> Result<Self> {
        let mut installed = BTreeMap::new();
        for folder in std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()) {
            let folder = layout.original.join(folder);
            for name in files::names_in(&folder).unwrap_or_default() {
                if Call::is_compiler(&name) && is_program(&folder.join(&name)) {
                    installed.entry(name.clone()).or_insert(folder.join(name));
                }
            }
        }
        let shims = Self { layout: layout.clone(), relocation: Relocation::new(layout), installed };
        for (name, compiler) in &shims.installed {
            shims.write(&layout.shims().join(name), Some(compiler))?;
        }
        shims.write(&layout.shims().join(WRAPPER), None)?;
        Ok(shims)
    }

    /// Returns the variables that lead a build to the shims.
    pub fn environment(&self) -> Result<BTreeMap<String, OsString>> {
        let mut path = OsString::from(self.layout.shims());
        path.extend([":".into(), std::env::var_os("PATH").unwrap_or_default()]);
        let mut env = BTreeMap::from([
            ("PATH".to_owned(), path),
            (RUSTC_WRAPPER.to_owned(), self.layout.shims().join(WRAPPER).into()),
            ("TMPDIR".to_owned(), self.layout.temporary().into()),
            // It would answer from its own cache, without calling a shim.
            ("CCACHE_DISABLE".to_owned(), "1".into()),
        ]);
        for name in ["CC", "CXX", "RUSTC"] {
            if let Ok(value) = std::env::var(name) {
                env.insert(name.to_owned(), self.redirect(&value)?.into());
            }
        }
        Ok(env)
    }

    /// Returns the user's build or test command for the copy.
    pub fn command(&self, text: &str) -> Result<String> {
        let exports = self.layout.outside.cargo.iter().filter_map(|(variable, folder)| {
            let copy = self.layout.copy_of(folder)?;
            Some(format!("export {variable}={}; ", quote(&copy.to_string_lossy())))
        });
        Ok(exports.collect::<String>() + &self.redirect(text)?)
    }

    /// Makes the paths in a text lead into the copy, and those of compilers lead to shims.
    pub fn redirect(&self, text: &str) -> Result<String> {
        let text = self.relocation.apply(text);
        let (mut redirected, mut done) = (String::new(), 0);
        let names = LAST_NAME.find_iter(&text).filter(|name| !text[name.end()..].starts_with('/'));
        for name in names.filter(|name| Call::is_compiler(&name.as_str()[1..])) {
            // The longest path comes first, since a path may hold spaces.
            let compiler = (done.max(name.start().saturating_sub(LONGEST_PATH))..=name.start())
                .filter(|&start| {
                    start == 0 || b" \t\n=\"';(:".contains(&text.as_bytes()[start - 1])
                })
                .find_map(|start| Some((start, self.program_at(&text[start..name.end()])?)));
            if let Some((start, compiler)) = compiler {
                redirected
                    .extend([&text[done..start], &self.shim_for(&compiler)?.to_string_lossy()]);
                done = name.end();
            }
        }
        Ok(redirected + &text[done..])
    }

    /// Takes a path as a shell would, if it only starts with a variable.
    fn program_at(&self, written: &str) -> Option<PathBuf> {
        let path = match LEADING_VARIABLE.captures(written) {
            Some(found) => {
                let folder = std::env::var_os(found.get(1).map_or("HOME", |name| name.as_str()))?;
                Path::new(&folder).join(&written[found[0].len()..])
            }
            None => PathBuf::from(written),
        };
        let path = self.layout.original.join(path);
        let path = self.layout.original_of(&path).unwrap_or(path);
        is_program(&path).then_some(path)
    }

    /// CMake starts afresh if one compiler has two paths, so that on `PATH` keeps its shim.
    fn shim_for(&self, compiler: &Path) -> Result<PathBuf> {
        let name = compiler.file_name().unwrap_or_default().to_string_lossy();
        if self.installed.get(&*name).is_some_and(|installed| installed == compiler) {
            return Ok(self.layout.shims().join(&*name));
        }
        let folder = Key::of(&compiler.to_string_lossy()).short();
        let shim = self.layout.shims().join(folder).join(&*name);
        if !shim.exists() {
            self.write(&shim, Some(compiler))?;
        }
        Ok(shim)
    }

    /// With no compiler, the shim takes one as its first argument, which may be another shim.
    fn write(&self, shim: &Path, compiler: Option<&Path>) -> Result<()> {
        let quoted = |path: &Path| quote(&path.to_string_lossy());
        let passwatch = quoted(&std::env::current_exe().doing("find passwatch's own program")?);
        let (plan, shims) = (quoted(&self.layout.plan()), quoted(&self.layout.shims()));
        let start = match compiler {
            Some(compiler) => format!(r#"set -- {} "$@""#, quoted(compiler)),
            None => format!(r#"case $1 in {shims}/*) exec "$@" ;; esac"#),
        };
        let script = format!(
            "#!/bin/sh\n{start}\n[ -e {plan} ] || exec \"$@\"\nexec {passwatch} intercept {plan} -- \"$@\"\n"
        );
        write_program(shim, &script)
    }
}

pub fn write_program(path: &Path, script: &str) -> Result<()> {
    files::write_whole(path, script)?;
    fs::set_permissions(path, Permissions::from_mode(0o755)).on_path("prepare", path)
}

fn is_program(path: &Path) -> bool {
    path.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0)
}
