//! How serious a finding is.

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Level {
    Ok,
    Warning,
    /// The configuration is at fault.
    Problem,
    /// The machine lacks something.
    Missing,
}
