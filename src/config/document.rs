//! TOML files as people save them, and errors that point into them.

use std::fmt::Display;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use toml::de::{DeTable, DeValue};

use crate::error::{Error, Result};
use crate::text::unknown;

pub const FILE_NAME: &str = "passwatch.toml";
const MOST_BYTES: u64 = 4 << 20;

#[derive(Clone, Debug)]
pub struct Document {
    /// Absent for a configuration that a command line stands for.
    path: Option<PathBuf>,
    text: String,
}

impl Document {
    pub fn read(path: &Path) -> Result<Self> {
        let refuse = |cause: &dyn Display| Error::usage(format!("{}: {cause}", path.display()));
        let mut bytes = Vec::with_capacity(1024);
        File::open(path)
            .and_then(|file| file.take(MOST_BYTES + 1).read_to_end(&mut bytes))
            .map_err(|cause| refuse(&format!("{cause}; it must be a readable TOML file")))?;
        if bytes.len() as u64 > MOST_BYTES {
            return Err(refuse(&"the file is over the limit of 4 MiB; make it smaller"));
        }
        let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
        if malformed {
            let line = line_at(&text, text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0));
            return Err(refuse(&format!("line {line} is not UTF-8; save the file as UTF-8")));
        }
        Ok(Self::in_memory(path, &text))
    }

    pub fn in_memory(path: &Path, text: &str) -> Self {
        Self { path: Some(path.to_owned()), text: text.replace("\r\n", "\n") }
    }

    pub(super) fn command_line() -> Self {
        Self { path: None, text: String::new() }
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        toml::from_str(&self.text).map_err(|error| {
            self.error_at(error.span().map(|span| span.start), &with_cure(error.message()))
        })
    }

    /// An error at the line of `keys`, or of as many of them as the file has.
    pub fn error(&self, keys: &[&str], message: impl Display) -> Error {
        self.error_at(self.offset_of(keys), &message)
    }

    fn offset_of(&self, keys: &[&str]) -> Option<usize> {
        let root = DeTable::parse(&self.text).ok()?;
        let mut table = root.get_ref();
        let mut offset = None;
        for wanted in keys {
            let Some((key, value)) = table.iter().find(|(key, _)| key.get_ref() == wanted) else {
                break;
            };
            offset = Some(key.span().start);
            let DeValue::Table(inner) = value.get_ref() else {
                break;
            };
            table = inner;
        }
        offset
    }

    fn error_at(&self, offset: Option<usize>, message: &dyn Display) -> Error {
        let Some(path) = self.path.as_deref().map(Path::display) else {
            return Error::usage(message.to_string());
        };
        let line = line_at(&self.text, offset.unwrap_or(0));
        let source: String =
            self.text.lines().nth(line - 1).unwrap_or("").chars().take(160).collect();
        let invisible = source.chars().find(|letter| letter.is_whitespace() && !letter.is_ascii());
        let note = invisible.map(|space| {
            format!("\n  this line has {}, which is no plain space", space.escape_unicode())
        });
        Error::usage(format!(
            "{path}:{line}: {message}\n  {line} | {source}{}",
            note.unwrap_or_default()
        ))
    }
}

fn line_at(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count()
}

/// Rewords serde's complaints about keys, which quote each name in backticks.
fn with_cure(message: &str) -> String {
    let mut names = message.split('`').skip(1).step_by(2);
    match names.next() {
        Some(typed) if message.starts_with("unknown field") => unknown("key", typed, names),
        Some(key) if message.starts_with("missing field") => {
            format!("the key `{key}` is missing; add it")
        }
        _ => message.trim_end().to_owned(),
    }
}
