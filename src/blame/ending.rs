//! What the end of a trace says about a crash, a hang or broken IR.
//!
//! Switches mislead here: turning inlining off hides a crash in a later pass that has none.

use super::{Blame, Confidence, Fault, Inquiry, Source};
use crate::dialect::{Controls, Survey, View};
use crate::error::Result;
use crate::outcome::Kind;
use crate::search::passes::{Variation, Verdict};
use crate::store::Traced;
use crate::trace::{Effect, INPUT, Step};

/// A pass that runs on one unit this often is in a loop that does not settle.
const RESTLESS_RUNS: usize = 200;

impl Inquiry<'_> {
    /// Leaves `blame` without an answer if the trace does not end in the failure.
    pub(super) fn read_ending(&self, blame: &mut Blame) -> Result<()> {
        let traced = self.trace(&Controls {
            view: View::Listing,
            ..Controls::default()
        })?;
        if let Some(cycle) = traced
            .cycle
            .as_ref()
            .filter(|cycle| !cycle.passes.is_empty())
        {
            let text = format!(
                "the IR comes back to the same state every {} steps",
                cycle.period
            );
            blame.note(Source::Trace, text);
            blame.conclude(Fault::Cycle, cycle.passes.clone(), Confidence::Confirmed);
            blame.ir = self
                .changes_by(&traced, &cycle.passes, cycle.start)?
                .into_iter()
                .next();
            return Ok(());
        }
        let steps = self.outline(&traced)?;
        if traced.outcome.kind() != self.failure.kind() || traced.cycle.is_some() {
            blame.note(Source::Trace, "the trace does not show where it fails");
        } else if self.failure.kind() == Kind::Hang && is_restless(&steps) {
            return self.blame_restless(&traced, &steps, blame);
        } else if let Some(last) = self.last_running(&traced, &steps, blame) {
            self.blame_last(&traced, &steps, last, blame)?;
        }
        if let Some(named) = self.failure.signature.pass.clone() {
            let is_validator = self.failure.kind() == Kind::InvalidIr;
            let (source, place) = if is_validator {
                (Source::Validator, "after")
            } else {
                (Source::Trace, "in")
            };
            blame.note(
                source,
                format!("the compiler reports the failure {place} {named}"),
            );
            if !blame.is_answer() {
                let agrees = steps
                    .last()
                    .is_some_and(|last| last.pass.starts_with(&named));
                let confidence = if agrees {
                    Confidence::Confirmed
                } else {
                    Confidence::Likely
                };
                blame.shows_at = Some(named.clone());
                blame.conclude(Fault::Pass, vec![named], confidence);
            }
        }
        Ok(())
    }

    fn last_running<'s>(
        &self,
        traced: &Traced,
        steps: &'s [Step],
        blame: &mut Blame,
    ) -> Option<&'s Step> {
        let last = steps.last().filter(|last| last.pass != INPUT)?;
        // A validator may speak after the pass has been dumped.
        let is_validator = self.failure.kind() == Kind::InvalidIr;
        let backtrace = &traced.outcome.evidence.backtrace;
        let returned = self
            .question
            .target
            .dialects
            .had_returned(&last.pass, backtrace);
        if is_validator || last.effect == Effect::Unfinished && !returned {
            return Some(last);
        }
        blame.note(
            Source::Trace,
            format!("the last pass, {}, had ended when it failed", last.pass),
        );
        None
    }

    fn blame_last(
        &self,
        traced: &Traced,
        steps: &[Step],
        last: &Step,
        blame: &mut Blame,
    ) -> Result<()> {
        let place = if last.unit.is_empty() {
            String::new()
        } else {
            format!(" on {}", last.unit)
        };
        blame.note(
            Source::Trace,
            format!("the trace ends in {}{place}", last.pass),
        );
        let mut survey = None;
        if let Some(steering) = self.question.target.dialects.steerings().first() {
            survey = self
                .survey(steering, steps)?
                .filter(|survey| survey.ends_with(last));
        }
        let confidence = match survey {
            Some(survey) => match self.stop_before(&survey, last, blame)? {
                Verdict::Fails => return Ok(()),
                Verdict::Cured => Confidence::Confirmed,
                Verdict::Unknown => Confidence::Likely,
            },
            None => {
                blame.ir = Some(self.excerpt_of_ending(traced, last)?);
                self.corroborate(traced, last, blame)
            }
        };
        blame.shows_at = Some(last.pass.clone());
        blame.conclude(Fault::Pass, vec![last.pass.clone()], confidence);
        Ok(())
    }

    /// Stops the pipeline just before its last pass. The same run gives that pass's input.
    fn stop_before(&self, survey: &Survey, last: &Step, blame: &mut Blame) -> Result<Verdict> {
        let (file, count) = survey.end();
        let limited = |count| survey.controls(&Variation::Limit(count));
        let focused = |count| Controls {
            view: View::Unit(last.unit.clone()),
            ..limited(count)
        };
        let mut traced = self.trace(&focused(count - 1))?;
        let verdict = match traced.outcome.kind() {
            _ if !traced.is_cut_short() => Verdict::Cured,
            kind if kind == self.failure.kind() => self.judge(&traced.outcome),
            _ => Verdict::Unknown,
        };
        let result = match verdict {
            Verdict::Cured => "it compiles",
            Verdict::Fails => "it fails all the same",
            Verdict::Unknown => "it fails in another way",
        };
        blame.note(
            Source::Prefix,
            format!("stopped just before that pass, {result}"),
        );
        let mut limit = count - 1;
        if verdict != Verdict::Fails {
            blame.recipe.failing = limited(count);
            blame.recipe.cured = (verdict == Verdict::Cured).then(|| limited(count - 1));
            if self.failure.kind() == Kind::InvalidIr {
                (traced, limit) = (self.trace(&focused(count))?, count);
            }
            let earlier = survey.steps_before(file, count - 1, limit);
            blame.ir = Some(self.excerpt_of_run(&traced, earlier, last)?);
        }
        Ok(verdict)
    }

    fn corroborate(&self, traced: &Traced, last: &Step, blame: &mut Blame) -> Confidence {
        let squeezed = |name: &str| {
            name.to_lowercase()
                .replace(|c: char| !c.is_alphanumeric(), "")
        };
        let is_pass = |frame: &&String| squeezed(frame).contains(&squeezed(&last.pass));
        let frame = traced.outcome.evidence.backtrace.iter().find(is_pass);
        if let Some(frame) = frame {
            blame.note(Source::Trace, format!("the backtrace goes through {frame}"));
        }
        let named = self.failure.signature.pass.as_ref();
        if frame.is_some() || named.is_some_and(|named| last.pass.starts_with(named)) {
            Confidence::Confirmed
        } else {
            Confidence::Likely
        }
    }

    fn blame_restless(&self, traced: &Traced, steps: &[Step], blame: &mut Blame) -> Result<()> {
        let from = steps.len() - RESTLESS_RUNS;
        let mut passes = Vec::new();
        for step in steps[from..]
            .iter()
            .filter(|step| step.effect == Effect::Changed)
        {
            if !passes.contains(&step.pass) {
                passes.push(step.pass.clone());
            }
        }
        blame.note(
            Source::Trace,
            "the passes go round and round, and the IR never settles",
        );
        blame.ir = self.changes_by(traced, &passes, from)?.into_iter().next();
        if !passes.is_empty() {
            blame.conclude(Fault::Cycle, passes, Confidence::Likely);
        }
        Ok(())
    }
}

/// Then the pass in which the trace ends is only the one that the time limit fell on.
fn is_restless(steps: &[Step]) -> bool {
    let Some(last) = steps.last() else {
        return false;
    };
    let repeats = steps
        .iter()
        .filter(|step| step.pass == last.pass && step.unit == last.unit);
    let mut recent = steps.iter().rev().take(RESTLESS_RUNS);
    repeats.count() > RESTLESS_RUNS && recent.any(|step| step.effect == Effect::Changed)
}
