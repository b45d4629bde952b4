//! The bugs and their truths, as the TOML files in `tests/repros` give them.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::class::Truth;

const FOLDER: &str = "tests/repros";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Bug {
    /// A file or a folder, from the root of the repository.
    input: PathBuf,
    /// A shell command that makes more files from the input.
    prepare: Option<String>,
    /// The folder in `.passwatch/conda` that holds the compiler, unless the compiler is Debian's.
    conda: Option<String>,
    command: String,
    #[serde(default)]
    pub check: Check,
    /// Another release of the compiler, which does well.
    pub good: Option<String>,
    /// Seconds of CPU for each command.
    pub timeout: Option<u32>,
    pub truth: Truth,
}

/// What the compiler's work must do to be right. These are the options of `passwatch blame`.
#[derive(Default, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Check {
    #[default]
    Compiles,
    Run,
    Expect(String),
    Test(String),
    Metric(String),
}

pub fn read_all() -> Result<BTreeMap<String, Bug>> {
    let mut bugs = BTreeMap::new();
    for entry in fs::read_dir(FOLDER).map_err(|error| format!("{FOLDER}: {error}"))? {
        let path = entry?.path();
        if path.extension().is_none_or(|extension| extension != "toml") {
            continue;
        }
        let in_file: BTreeMap<String, Bug> = toml::from_str(&fs::read_to_string(&path)?)
            .map_err(|error| format!("{}: {error}", path.display()))?;
        for (name, bug) in in_file {
            bug.truth.validate().map_err(|error| format!("{name}: {error}"))?;
            if bugs.insert(name.clone(), bug).is_some() {
                return Err(format!("two bugs are called {name}").into());
            }
        }
    }
    Ok(bugs)
}

impl Bug {
    /// Returns the compiler and its arguments.
    pub fn command(&self) -> Result<(String, Vec<String>)> {
        let words = shlex::split(&self.command).unwrap_or_default();
        let (program, arguments) = words.split_first().ok_or("the command cannot be read")?;
        let Some(conda) = &self.conda else {
            return Ok((program.clone(), arguments.to_vec()));
        };
        let path = std::path::absolute(format!(".passwatch/conda/{conda}/bin/{program}"))?;
        if !path.is_file() {
            return Err(format!("{} is missing; run `ci/conda-compilers`", path.display()).into());
        }
        Ok((path.display().to_string(), arguments.to_vec()))
    }

    /// Leaves nothing in `folder` but the input, and what `prepare` makes from it.
    pub fn set_up(&self, folder: &Path) -> Result<()> {
        if folder.exists() {
            fs::remove_dir_all(folder)?;
        }
        fs::create_dir_all(folder)?;
        let files = if self.input.is_dir() {
            fs::read_dir(&self.input)?.map(|entry| Ok(entry?.path())).collect::<Result<_>>()?
        } else {
            vec![self.input.clone()]
        };
        for file in files {
            fs::copy(&file, folder.join(file.file_name().unwrap_or_default()))
                .map_err(|error| format!("{}: {error}", file.display()))?;
        }
        if let Some(script) = &self.prepare {
            let output = Command::new("sh").args(["-ec", script]).current_dir(folder).output()?;
            if !output.status.success() {
                let [stdout, stderr] =
                    [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
                return Err(format!("`{script}` failed:\n{stdout}{stderr}").into());
            }
        }
        Ok(())
    }
}
