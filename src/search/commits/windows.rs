//! Where a search goes on when it has ended in one window.

use super::graph::Node;
use super::{CommitSearch, Conclusion, Goal};

/// Where a window's ends came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Source {
    Given,
    Stored,
    /// Growing steps back from the bad end.
    Steps,
    /// The tags of prebuilt releases.
    Releases,
    /// A merge that was blamed, and its first parent.
    Merge,
    /// The two commits of a submodule that the blamed commit moves between.
    Submodule,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Move {
    /// The ends did not hold, so the window that they were narrowed from is searched.
    Widen,
    /// The old end moves back by a longer step. The new end stays, since the answer must explain it.
    StepBack,
    /// A stored pass of a flaky case may have been luck, so the window before it is searched.
    EarlierPass,
    /// The culprit may be a release, a merge or the move of a submodule, with commits of its own.
    Enter(Node),
}

/// Returns the length of a step back, after `taken` steps.
pub fn step_length(taken: u32, among_releases: bool) -> usize {
    let (first, growth): (usize, usize) = if among_releases { (1, 2) } else { (16, 4) };
    first.saturating_mul(growth.saturating_pow(taken))
}

impl CommitSearch {
    pub fn next_move(&self, ending: &Conclusion, source: Source, can_widen: bool) -> Option<Move> {
        use Conclusion::{FailsAtBothEnds, Found, NotReproduced};
        match (ending, source) {
            (Found { culprit, .. }, _) => Some(Move::Enter(*culprit)),
            (FailsAtBothEnds | NotReproduced, _) if can_widen => Some(Move::Widen),
            (FailsAtBothEnds, _) if self.goal == Goal::Fix => None,
            (FailsAtBothEnds, Source::Stored) => Some(Move::EarlierPass),
            (FailsAtBothEnds, Source::Steps) => Some(Move::StepBack),
            (_, Source::Steps) => self.is_open_ended(&ending.culprits()).then_some(Move::StepBack),
            _ => None,
        }
    }

    /// Returns true if `suspects` reach back to an old end that could not be tested.
    pub fn is_open_ended(&self, suspects: &[Node]) -> bool {
        let is_open = |end| self.graph.old_ends().contains(end) && self.tally(*end).runs() == 0;
        suspects.iter().any(|&suspect| self.graph.parents(suspect).iter().any(is_open))
    }
}
