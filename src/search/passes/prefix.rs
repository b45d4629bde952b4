//! The shortest prefix of the pipeline that fails.

use super::{Known, Search, Variation, Verdict};

const PATIENCE: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shows {
    /// The longest prefix below `failing` that is known to pass.
    pub cured: Option<usize>,
    pub failing: usize,
}

impl Shows {
    /// Otherwise the prefixes in between gave no verdict.
    pub fn is_exact(self) -> bool {
        self.cured.map_or(0, |cured| cured + 1) == self.failing
    }
}

impl Search {
    pub(super) fn first_failing_prefix(&self) -> Known<Option<Shows>> {
        let whole = self.pipeline.runs.len();
        if whole == 0 {
            return Ok(None);
        }
        let verdict = |limit| self.samples.verdict(&Variation::Limit(limit));
        let mut shows = Shows { cured: None, failing: whole };
        let mut unknown = Vec::new();
        let mut next = Some(0);
        while let Some(limit) = next {
            match verdict(limit)? {
                Verdict::Cured => shows.cured = Some(limit),
                Verdict::Fails => shows.failing = limit,
                Verdict::Unknown => unknown.push(limit),
            }
            next = split(shows, &unknown);
        }
        // A limit that is never reached should change nothing, but that has not been seen yet.
        Ok((verdict(shows.failing)? == Verdict::Fails).then_some(shows))
    }
}

/// Halves the widest stretch between prefixes that gave no verdict. Once there are many of them,
/// it only closes in on them from both ends.
fn split(shows: Shows, unknown: &[usize]) -> Option<usize> {
    let low = shows.cured.unwrap_or(0);
    let mut tried = vec![low, shows.failing];
    tried.extend(unknown.iter().filter(|&&limit| low < limit && limit < shows.failing));
    tried.sort_unstable();
    let patient = tried.len() < PATIENCE;
    let stretches = tried.windows(2).map(|pair| (pair[0], pair[1]));
    let (from, to) = stretches
        .filter(|&(from, to)| to - from > 1 && (patient || from == low || to == shows.failing))
        .max_by_key(|(from, to)| to - from)?;
    Some(from.midpoint(to))
}
