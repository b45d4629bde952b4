//! The commit and the pass behind each regression of a pull request.

use super::{Finding, Judged, drift, on_the_way, pairs};
use crate::config::Subject;
use crate::engine::{Engine, Probe};
use crate::error::Result;
use crate::model::Kind;
use crate::oracle::{self, Oracle};
use crate::workflow::bisect::{self, Request, Settings};

/// `judged` are those of one compiler. Searches with one oracle share their builds.
pub fn find_culprits(engine: &Engine, judged: &mut [Judged]) -> Result<()> {
    let may_cross_an_edit = |it: &&mut Judged| {
        it.table.on_the_way.is_none()
            && oracle_for(it).is_some()
            && it.finding != Finding::BuildFailure
    };
    // The IR of a case that was fixed on the way can be compared from the fix on.
    for it in judged.iter_mut().filter(|it| it.finding == Finding::ChangedIr) {
        if let Some(fix) = it.fix.as_ref().and_then(|found| found.culprit.as_ref()) {
            let fix = engine.history(&it.head.probe.revision.compiler)?.resolve(&fix.commit.id)?;
            let at_fix = drift::at_head(it, &Probe { revision: &fix, ..it.head.probe.clone() })?;
            it.passed_at = (!drift::is_same(&at_fix, &it.head.snapshots)).then_some(fix);
        }
    }
    on_the_way::look_back(engine, judged.iter_mut().filter(may_cross_an_edit).collect())?;
    let oracles: [&dyn Oracle; 3] = [&oracle::SameFailure, &oracle::ChangedIr, &oracle::NoBuild];
    for oracle in oracles {
        let is_its = |it: &&mut Judged| {
            pairs::can_run(engine, it.pair.head.subject())
                && oracle_for(it).is_some_and(|own| own.name() == oracle.name())
        };
        let mut chosen: Vec<&mut Judged> = judged.iter_mut().filter(is_its).collect();
        let requests = chosen.iter().map(|it| request(it)).collect();
        let bisections = bisect::bisect(engine, requests, Settings::new(oracle))?;
        for it in &mut chosen {
            // The first explains the head. Any other is about a failure that came and went before.
            let subject = it.head.probe.subject_name();
            it.bisection =
                bisections.iter().find(|found| (&*found.case, &*found.target) == subject).cloned();
        }
    }
    Ok(())
}

fn request<'a>(judged: &Judged<'a>) -> Request<'a> {
    let Probe { case, target, revision, .. } = judged.head.probe;
    let removed = judged.pair.removed.filter(|_| judged.finding == Finding::ChangedIr);
    let subject = removed.map_or(Subject { case, target }, |removed| removed.subject);
    let good = judged.passed_at.as_ref().unwrap_or(judged.pair.base.probe.revision);
    Request::new(subject, good.clone(), revision.clone())
}

/// Returns what to bisect by, if the two sides can tell a search anything.
fn oracle_for(judged: &Judged) -> Option<&'static dyn Oracle> {
    let (base, head) = (judged.pair.base.probe.revision, judged.head.probe.revision);
    match judged.finding {
        _ if judged.base.outcome.kind() == Kind::BuildFailed || base.id == head.id => None,
        _ if judged.changed_at.is_some() => None,
        Finding::NewFailure | Finding::ChangedFailure | Finding::HigherFailureRate => {
            Some(&oracle::SameFailure)
        }
        Finding::BuildFailure => Some(&oracle::NoBuild),
        Finding::ChangedIr if judged.base.outcome.passed() || judged.passed_at.is_some() => {
            Some(&oracle::ChangedIr)
        }
        _ => None,
    }
}
