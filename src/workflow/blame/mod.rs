//! Naming the pass behind a failure at one revision, from every kind of evidence at hand.
//!
//! Each gatherer runs experiments and returns evidence. Only [`weigh`] draws conclusions, and it is
//! also asked along the way whether more evidence is worth its runs.

mod answer;
mod checked_text;
pub mod command_line;
mod difference;
mod ending;
mod excerpt;
mod inquiry;
pub mod likeness;
pub mod lone_test;
mod miscount;
mod program;
pub mod reference;
mod remarks;
pub mod save;
mod slowness;
pub mod standalone;
pub mod stderr;
mod switching;
pub mod whole_build;
mod worse;

pub use self::answer::{Blame, Excerpt, FirstDifference, Recipe, on_unit};
use self::difference::GoodTrace;
use self::inquiry::Inquiry;
use self::switching::Searched;
pub use self::worse::{difference_past_spelling, worse_code};
use crate::engine::{Engine, Probe};
use crate::error::Result;
use crate::model::{Controls, Kind, Revision};
use crate::search::behind::Both;
use crate::search::passes::{Attribution, Evidence, Site, weigh};
pub use crate::search::passes::{Confidence, Fault};
use crate::stats::RUNS_TO_REPRODUCE;

/// What a gatherer can show, if its passes turn out to be the blamed ones.
#[derive(Clone, Default)]
struct Exhibit {
    passes: Vec<String>,
    ir: Option<Excerpt>,
    /// This is the index of the source file among those that the command compiles.
    file: Option<usize>,
    /// The passes changed these units too, and no experiment tells which change is the wrong one.
    other_units: Vec<String>,
    recipe: Recipe,
}

#[derive(Default)]
struct Gathered {
    evidence: Vec<Evidence>,
    exhibits: Vec<Exhibit>,
}

/// `good` is a revision at which the case succeeds, to compare the IR with.
pub fn blame(engine: &Engine, probe: &Probe, good: Option<&Revision>) -> Result<Blame> {
    blame_knowing(engine, probe, good, Vec::new())
}

/// Takes evidence that the caller has already, so that its runs are not made again.
fn blame_knowing(
    engine: &Engine,
    probe: &Probe,
    good: Option<&Revision>,
    known: Vec<Evidence>,
) -> Result<Blame> {
    let started = engine.runs();
    let blame = match Inquiry::reproduce(engine, probe)? {
        Some(inquiry) => investigate(&inquiry, good, known)?,
        None => describe(&[Evidence::NotReproduced(RUNS_TO_REPRODUCE)]),
    };
    Ok(Blame { runs: engine.runs() - started, ..blame })
}

fn investigate(inquiry: &Inquiry, good: Option<&Revision>, known: Vec<Evidence>) -> Result<Blame> {
    let mut found = Gathered { evidence: known, exhibits: Vec::new() };
    found.evidence.push(Evidence::Fails(inquiry.site()));
    if let Some(obstacle) = obstacle(inquiry) {
        found.evidence.push(Evidence::Obstacle(obstacle.to_owned()));
        return conclude(inquiry, &found.evidence, Exhibit::default());
    }
    let good_trace = good.map(|good| GoodTrace::compare(inquiry, good)).transpose()?;
    found.add(checked_text::gather(inquiry)?);
    found.add(ending::gather(inquiry)?);
    let mut searches = Vec::new();
    if is_worth_switching(inquiry, &weigh(&found.evidence), good_trace.as_ref()) {
        let steerings = inquiry.probe.target.dialects.steerings();
        if steerings.is_empty() {
            let reason = "the dialect has no `skip` or `limit` to try";
            found.evidence.push(Evidence::Obstacle(reason.to_owned()));
        }
        for steering in steerings {
            if !weigh(&found.evidence).is_firm() && !searches.iter().any(Searched::has_suspect) {
                let searched = Searched::run(inquiry, &steering)?;
                found.evidence.extend(searched.evidence());
                searches.push(searched);
            }
        }
    }
    if let Some(good_trace) = &good_trace {
        found.add(good_trace.gather(inquiry, &found.evidence, &searches)?);
    }
    found.evidence.extend(program::gather(inquiry, &found.evidence)?);
    let answer = weigh(&found.evidence);
    let ran_at_good = good_trace.as_ref().and_then(|it| it.ran(&answer.passes));
    found.evidence.extend(good_trace.as_ref().and_then(|it| it.lacks(&answer.passes)));
    let exhibit = match found.exhibits.into_iter().find(|it| it.passes == answer.passes) {
        Some(exhibit) => exhibit,
        None => match searches.iter().find(|searched| searched.names(&answer.passes)) {
            Some(searched) => searched.exhibit(inquiry, &answer)?,
            None => Exhibit::default(),
        },
    };
    let others = Some(exhibit.other_units.clone()).filter(|units| !units.is_empty());
    found.evidence.extend(others.map(Evidence::AlsoChanges));
    let first_difference = good_trace.and_then(|it| it.first_difference());
    let blame =
        Blame { ran_at_good, first_difference, ..conclude(inquiry, &found.evidence, exhibit)? };
    match good.filter(|_| found.evidence.iter().any(Evidence::may_want_optimisation)) {
        Some(good) => or_missed_optimisation(inquiry, good, blame),
        None => Ok(blame),
    }
}

/// Turning passes off misleads about a test that wants one, so a good revision has the last word.
fn or_missed_optimisation(inquiry: &Inquiry, good: &Revision, so_far: Blame) -> Result<Blame> {
    let Inquiry { engine, probe, failure, seen } = inquiry;
    let good = Probe { revision: good, ..(*probe).clone() };
    let is_settled = so_far.confidence == Confidence::Confirmed;
    if is_settled || seen.is_flaky() || !engine.observe(&good)?.outcome.passed() {
        return Ok(so_far);
    }
    let missed = worse::missed_optimisation(engine, Both { good: &good, bad: probe }, failure)?;
    let is_better = missed.confidence > so_far.confidence
        || missed.is_answer() && so_far.confidence == Confidence::Unconfirmed;
    if !is_better {
        return Ok(so_far);
    }
    let plain = conclude(inquiry, &[], Exhibit { ir: missed.ir.clone(), ..Exhibit::default() })?;
    let Blame { failure, outcome, repeat, file, .. } = plain;
    Ok(Blame { failure, outcome, repeat, file, ..missed })
}

fn obstacle(inquiry: &Inquiry) -> Option<&'static str> {
    if inquiry.failure.kind() == Kind::BuildFailed {
        Some("the compiler does not build, so no pass ran")
    } else if inquiry.failure.kind() == Kind::Unsupported {
        Some("the test is unsupported, so no pass ran")
    } else if inquiry.failure.kind() == Kind::NoReference {
        Some("the `same_as` target gives no output to compare with; make the case pass there first")
    } else if inquiry.probe.target.dialects.is_empty() {
        Some("the target has no `dialect`, so its passes are unknown")
    } else {
        None
    }
}

fn is_worth_switching(inquiry: &Inquiry, so_far: &Attribution, good: Option<&GoodTrace>) -> bool {
    // Outside the passes, switches would only move memory about, which hides some crashes by luck.
    let is_outside_passes = so_far.fault == Fault::NoPass
        && so_far.confidence > Confidence::Unconfirmed
        && (inquiry.site() == Site::Compiler || good.is_some_and(GoodTrace::is_same_so_far));
    let is_settled = !so_far.passes.is_empty() || so_far.fault == Fault::Slow;
    !is_settled && !is_outside_passes && !good.is_some_and(GoodTrace::is_same)
}

fn conclude(inquiry: &Inquiry, evidence: &[Evidence], exhibit: Exhibit) -> Result<Blame> {
    let Exhibit { ir, file, recipe, .. } = exhibit;
    let Inquiry { engine, probe, failure, .. } = inquiry;
    let build = engine.cached_build(probe.revision, probe.build_choice)?;
    let command = |controls: &Controls| {
        let build = build.as_ref()?;
        Some(engine.repeat_command(&inquiry.with(controls, 0), failure, &build.folder))
    };
    let place = ir.as_ref().map(|ir| inquiry.place_of(&ir.unit, file));
    let (file, function) = place.unwrap_or_default();
    Ok(Blame {
        failure: Some(failure.signature.clone()),
        outcome: Some(failure.clone()),
        repeat: command(&recipe.failing),
        repeat_cured: recipe.cured.as_ref().and_then(command),
        ir,
        file,
        function,
        recipe,
        ..describe(evidence)
    })
}

/// Returns the part of a blame that follows from the evidence alone.
fn describe(evidence: &[Evidence]) -> Blame {
    let Attribution { fault, passes, confidence } = weigh(evidence);
    Blame {
        shows_at: remarks::shows_at(evidence, &passes),
        needs: remarks::needs(evidence),
        evidence: remarks::remarks(evidence),
        warnings: remarks::warnings(evidence),
        fault,
        passes,
        confidence,
        ..Blame::default()
    }
}

impl Gathered {
    fn add(&mut self, more: Self) {
        self.evidence.extend(more.evidence);
        self.exhibits.extend(more.exhibits);
    }
}
