//! Runs again, now, whatever an answer took from an earlier command.
//!
//! Stored runs steer a search, which is how an interrupted one resumes. They decide nothing.

use std::collections::BTreeSet;

use super::window_search::WindowSearch;
use crate::engine::{Engine, Memory, Probe};
use crate::error::Result;
use crate::oracle::JudgedRun;
use crate::search::commits::{Node, Verdict};

/// Returns true if every run that the conclusion rests on comes out now as the search took it.
pub fn still_holds(engine: &Engine, search: &mut WindowSearch) -> Result<bool> {
    let deciding = deciding_revisions(search);
    let (mut renewed, others): (Vec<_>, Vec<_>) = std::mem::take(&mut search.recalled)
        .into_iter()
        .partition(|recalled| deciding.contains(&recalled.node));
    search.recalled = others;
    // Going back to a revision may cost a build.
    renewed.sort_by_key(|recalled| recalled.node);
    let builds_before = engine.builds();
    let mut holds = true;
    for Recalled { node, sample, verdict } in renewed {
        let revision = search.revision(node)?;
        let probe = &Probe { sample, memory: Memory::ThisCommand, ..search.probe(&revision) };
        let observation = engine.observe(probe)?;
        search.ledger.cost.runs += usize::from(!observation.reused);
        let (outcome, place, baseline) =
            (&observation.outcome, search.place(node), &search.baseline);
        let run = JudgedRun { engine, probe, outcome, place, baseline };
        // Any failure is bad at the failing end, but the search has looked for the one that it recalled.
        let has_changed_form = node == search.commits.failing_end()
            && !baseline.forms.is_empty()
            && outcome.kind().is_failure()
            && !baseline.includes(&outcome.signature);
        let is_as_recalled = search.settings.oracle.judge(&run)? == verdict && !has_changed_form;
        search.builds.insert(node, observation.build);
        if !is_as_recalled {
            holds = false;
            break;
        }
    }
    search.ledger.cost.control_builds += engine.builds() - builds_before;
    Ok(holds)
}

/// A run that the search read from the store, with the verdict that it gave it.
pub struct Recalled {
    pub node: Node,
    pub sample: u32,
    pub verdict: Verdict,
}

/// An edge rests on its two sides, on the failing end, on the commits that hide it and on the later
/// changes that were tried. Any other conclusion rests on all that the search saw.
fn deciding_revisions(search: &WindowSearch) -> BTreeSet<Node> {
    let culprits = search.culprits();
    if culprits.is_empty() {
        return search.builds.keys().copied().collect();
    }
    let (bad, good) = search.commits.witnesses();
    let later = search.later_changes.values().flat_map(|later| later.chosen.iter().copied());
    let ends = [search.commits.failing_end()];
    [bad, good, culprits].into_iter().flatten().chain(later).chain(ends).collect()
}
