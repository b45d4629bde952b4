//! Checks that a regression is the pull request's, and not the machine's.
//!
//! A side that an earlier command built may have had another host compiler, environment or network.

use super::pairs::Side;
use super::{Finding, Judged, drift};
use crate::build::{BuildChoice, Start};
use crate::config::Incremental;
use crate::engine::{ControlBuild, Observation, Probe};
use crate::error::Result;
use crate::model::Revision;
use crate::workflow::corpus::Snapshots;

/// Builds such a side again, now. Returns its revision if a steady regression then comes out otherwise.
pub fn contradicted_side<'a>(judged: &[Judged<'a>]) -> Result<Option<&'a Revision>> {
    let is_doubtful = |it: &&Judged| {
        let (base, head) = (&it.base.build, &it.head.observation.build);
        let were_built_together = base.session.is_some() && base.session == head.session;
        it.finding.is_regression()
            && it.rates.is_none()
            && (!were_built_together || head.failure.is_some())
    };
    let doubtful: Vec<&Judged> = judged.iter().filter(is_doubtful).collect();
    let Some(first) = doubtful.first() else { return Ok(None) };
    let (base, head) = (&first.pair.base, &first.pair.head);
    if let Some(build) = build_again(head, &first.head.observation)? {
        for it in doubtful.iter().filter(|it| it.pair.head.configured_by == head.configured_by) {
            if !shows_regression(it, &it.pair.head, build.build_choice(), drift::at_head)? {
                return Ok(Some(head.probe.revision));
            }
        }
    }
    let had_sound_base = |it: &&&Judged| {
        it.pair.base.configured_by == base.configured_by && it.base.outcome.kind().is_verdict()
    };
    let comparable: Vec<_> = doubtful.iter().filter(had_sound_base).collect();
    if let Some(build) =
        comparable.first().map(|it| build_again(base, &it.base)).transpose()?.flatten()
    {
        for it in comparable {
            if shows_regression(it, &it.pair.base, build.build_choice(), drift::at_base)? {
                return Ok(Some(base.probe.revision));
            }
        }
    }
    Ok(None)
}

/// Returns nothing if this command has made the side's build already, or if that is a release.
fn build_again<'a>(side: &Side<'a>, seen: &Observation) -> Result<Option<ControlBuild<'a>>> {
    let Side { engine, probe: Probe { revision, .. }, .. } = *side;
    if engine.has_just_built(&seen.build) || engine.history(&revision.compiler)?.git().is_none() {
        return Ok(None);
    }
    let is_trusted = engine.plan(revision)?.incremental == Incremental::Trusted;
    engine
        .control_build(revision, if is_trusted { Start::Incremental } else { Start::Clean })
        .map(Some)
}

fn shows_regression(
    judged: &Judged,
    side: &Side,
    build_choice: BuildChoice,
    snapshots: fn(&Judged, &Probe) -> Result<Snapshots>,
) -> Result<bool> {
    let probe = side.probe.clone().with_build_choice(build_choice).now();
    if judged.finding == Finding::ChangedIr {
        return Ok(drift::is_same(&judged.head.snapshots, &snapshots(judged, &probe)?));
    }
    Ok(side
        .engine
        .observe(&probe)?
        .outcome
        .signature
        .matches(&judged.head.observation.outcome.signature))
}
