//! An input with its expected output in a file beside it.

use super::{Complaint, SuiteTable, TestFile, Unsupported};
use crate::config::case::Table;

pub const INCLUDE: &str = "**/*";
const DEFAULT_EXPECT: &str = "{stem}.expect";
const MOST_EXPECTED_BYTES: u64 = 16 << 20;

fn template(suite: &SuiteTable) -> &str {
    suite.expect.as_deref().unwrap_or(DEFAULT_EXPECT)
}

fn expand(template: &str, stem: &str, name: &str) -> String {
    let parts = template.split("{stem}").map(|part| part.replace("{name}", name));
    parts.collect::<Vec<_>>().join(stem)
}

pub fn check(suite: &SuiteTable) -> Result<(), Complaint> {
    let rest = expand(template(suite), "", "");
    if rest.is_empty() || rest == template(suite) || rest.contains(['{', '}']) {
        let cure = format!("use {{stem}} or {{name}} and some more, as in \"{DEFAULT_EXPECT}\"");
        return Err(("expect", format!("this names no file for each input; {cure}")));
    }
    Ok(())
}

/// Returns a glob of the files that hold expected output.
pub fn expectations(suite: &SuiteTable) -> String {
    format!("**/{}", expand(template(suite).trim_start_matches("../"), "*", "*"))
}

pub fn describe(test: &TestFile, suite: &SuiteTable, case: &mut Table) -> Result<(), Unsupported> {
    let [stem, name] =
        [test.path.file_stem(), test.path.file_name()].map(|it| it.unwrap_or_default());
    let file = expand(template(suite), &stem.to_string_lossy(), &name.to_string_lossy());
    let path = test.root.join(test.folder()).join(&file);
    match path.metadata().ok().filter(|metadata| metadata.is_file()) {
        None => return Err(format!("there is no {file} beside it")),
        Some(metadata) if metadata.len() > MOST_EXPECTED_BYTES => {
            return Err(format!("{file} is over the limit of 16 MiB"));
        }
        Some(_) => {}
    }
    let bytes = std::fs::read(&path).map_err(|cause| format!("{file} cannot be read: {cause}"))?;
    let (expected, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    if is_malformed {
        return Err(format!("{file} is not UTF-8"));
    }
    // A byte order mark may be the editor's or the program's, which the comparison leaves open.
    let mark = if bytes.starts_with("\u{feff}".as_bytes()) { "\u{feff}" } else { "" };
    case.expect.set_written_stdout(format!("{mark}{expected}"));
    case.files.extend(test.included_files(&[])?);
    Ok(())
}
