//! How an answer compares with the truth.

use std::collections::BTreeSet;

use globset::Glob;
use serde::{Deserialize, Serialize};

use crate::Result;

const FAULTS: [&str; 5] = ["back-end", "front-end", "no-optional-pass", "no-pass", "program"];
/// An answer that holds one of these passes names the back end.
const BACK_END: [&str; 3] = ["rtl-expand", "*Instruction Selection", "*-isel"];

/// The classes, from the worst to the best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Class {
    ConfidentlyWrong,
    WrongLead,
    Unknown,
    RightAsLead,
    Right,
}

/// The acceptable answers. A bug that has none is left out of the score.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Truth {
    /// Globs for the names of passes, as the compiler spells them.
    #[serde(default)]
    passes: Vec<String>,
    #[serde(default)]
    faults: Vec<String>,
    /// Faults that are true of the bug, but do not say where it is. They count as unknown.
    #[serde(default)]
    too_vague: Vec<String>,
    report: Option<String>,
    /// The fix or the experiment from which the answers follow.
    pub why: String,
}

#[derive(Deserialize, Serialize)]
pub enum Answer {
    Named { fault: String, passes: Vec<String>, is_confident: bool },
    Nothing { reason: String },
}

impl Truth {
    pub fn validate(&self) -> Result<()> {
        for pattern in &self.passes {
            Glob::new(pattern)?;
        }
        let mut faults = self.faults.iter().chain(&self.too_vague);
        match faults.find(|fault| !FAULTS.contains(&fault.as_str())) {
            Some(fault) => Err(format!("the fault {fault} is none of {FAULTS:?}").into()),
            None => Ok(()),
        }
    }

    pub fn report(&self) -> &str {
        self.report.as_deref().unwrap_or("no report")
    }

    /// Returns nothing for a bug that is left out of the score.
    pub fn classify(&self, answer: &Answer) -> Option<Class> {
        if self.passes.is_empty() && self.faults.is_empty() {
            return None;
        }
        Some(match answer {
            Answer::Nothing { .. } => Class::Unknown,
            Answer::Named { fault, .. } if self.too_vague.contains(fault) => Class::Unknown,
            Answer::Named { fault, passes, is_confident } => {
                match (self.is_named_by(fault, passes), is_confident) {
                    (true, true) => Class::Right,
                    (true, false) => Class::RightAsLead,
                    (false, false) => Class::WrongLead,
                    (false, true) => Class::ConfidentlyWrong,
                }
            }
        })
    }

    fn is_named_by(&self, fault: &str, passes: &[String]) -> bool {
        let (accepted, others): (Vec<_>, Vec<_>) =
            passes.iter().partition(|pass| self.accepts_pass(pass));
        // An answer that blames the program clears the compiler, whatever passes it lists.
        let names_a_pass = fault != "program" && !accepted.is_empty();
        (self.accepts_fault(fault) || names_a_pass)
            && count_passes(others) <= 1
            && count_passes(passes) <= 2
    }

    fn accepts_fault(&self, fault: &str) -> bool {
        self.faults.iter().any(|accepted| accepted == fault)
    }

    fn accepts_pass(&self, pass: &str) -> bool {
        let matches =
            |glob: &str| Glob::new(glob).is_ok_and(|g| g.compile_matcher().is_match(pass));
        self.passes.iter().any(|glob| matches(glob))
            || self.accepts_fault("back-end") && BACK_END.into_iter().any(matches)
    }
}

/// GCC numbers the instances of a pass, as in `fre1` and `fre3`. They count as one.
fn count_passes<'a>(passes: impl IntoIterator<Item = &'a String>) -> usize {
    let names = passes.into_iter().map(|pass| pass.trim_end_matches(|c: char| c.is_ascii_digit()));
    names.collect::<BTreeSet<_>>().len()
}

impl Class {
    pub const BEST_FIRST: [Self; 5] =
        [Self::Right, Self::RightAsLead, Self::Unknown, Self::WrongLead, Self::ConfidentlyWrong];

    pub fn label(self) -> &'static str {
        match self {
            Self::Right => "right",
            Self::RightAsLead => "right as a lead",
            Self::Unknown => "unknown",
            Self::WrongLead => "wrong lead",
            Self::ConfidentlyWrong => "confidently wrong",
        }
    }
}

impl std::fmt::Display for Answer {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.pad(&match self {
            Self::Nothing { reason } => format!("({reason})"),
            Self::Named { fault, passes, .. } if passes.is_empty() => fault.clone(),
            Self::Named { fault, passes, .. } if fault == "pass" => passes.join(", "),
            Self::Named { fault, passes, .. } => format!("{fault}: {}", passes.join(", ")),
        })
    }
}
