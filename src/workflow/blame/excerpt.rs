//! Finding one pass's work in a trace.

use std::collections::HashMap;

use super::answer::Excerpt;
use crate::engine::Engine;
use crate::error::Result;
use crate::model::trace::{Effect, Step};
use crate::store::Traced;

/// Reads a trace, and remembers each unit's latest IR.
struct Replay<Steps> {
    steps: Steps,
    latest: HashMap<String, String>,
}

impl<Steps: Iterator<Item = Result<Step>>> Replay<Steps> {
    fn new(steps: Steps) -> Self {
        Self { steps, latest: HashMap::new() }
    }

    /// Returns the next step, with the IR before it if it changed that.
    fn next(&mut self) -> Result<Option<Excerpt>> {
        let Some(Step { pass, unit, effect, ir, .. }) = self.steps.next().transpose()? else {
            return Ok(None);
        };
        let after = (effect == Effect::Changed).then_some(ir);
        let before = after.clone().and_then(|ir| self.latest.insert(unit.clone(), ir));
        Ok(Some(Excerpt { pass, unit, before: before.unwrap_or_default(), after }))
    }

    /// Reads until `runs` have gone by, and says whether they all did. The trace may hold other
    /// steps between them.
    fn pass_over<'s>(&mut self, runs: impl Iterator<Item = &'s Step>) -> Result<bool> {
        for run in runs {
            loop {
                match self.next()? {
                    None => return Ok(false),
                    Some(step) if is_run(&step, run) => break,
                    Some(_) => {}
                }
            }
        }
        Ok(true)
    }

    /// A part of a unit, such as `loop in f`, may have no IR but that of the whole.
    fn given_to(&self, run: &Step) -> Excerpt {
        let whole = || self.latest.get(run.unit.rsplit(' ').next()?);
        let before = self.latest.get(&run.unit).or_else(whole).cloned().unwrap_or_default();
        Excerpt { pass: run.pass.clone(), unit: run.unit.clone(), before, after: None }
    }
}

/// Returns what `run` did, or only what it was given, if it changed nothing or never happened.
pub fn of_run<'s>(
    engine: &Engine,
    traced: &Traced,
    earlier: impl Iterator<Item = &'s Step>,
    run: &Step,
) -> Result<Excerpt> {
    let mut replay = Replay::new(engine.steps(traced));
    if !replay.pass_over(earlier)? {
        return of_last_run(engine, traced, run);
    }
    let given = replay.given_to(run);
    // A pass on a module or a loop makes a step for each function that it changed.
    let mut reached = false;
    while let Some(step) = replay.next()?.filter(|step| !reached || step.pass == run.pass) {
        if step.pass == run.pass && step.after.is_some() {
            return Ok(step);
        }
        reached |= is_run(&step, run);
    }
    Ok(given)
}

/// Serves a trace that lacks some earlier run. Its pipeline stops at `run`, so that is the last.
fn of_last_run(engine: &Engine, traced: &Traced, run: &Step) -> Result<Excerpt> {
    let mut replay = Replay::new(engine.steps(traced));
    let mut last = replay.given_to(run);
    while let Some(step) = replay.next()? {
        if is_run(&step, run) {
            last = if step.after.is_some() { step } else { replay.given_to(run) };
        }
    }
    Ok(last)
}

/// Returns the first change that one of `passes` makes to each unit, from the step `from` on.
pub fn changes_by(
    engine: &Engine,
    traced: &Traced,
    passes: &[String],
    from: usize,
) -> Result<Vec<Excerpt>> {
    const MOST_UNITS: usize = 16;
    let mut replay = Replay::new(engine.steps(traced));
    for _ in 0..from {
        replay.next()?;
    }
    let mut changes: Vec<Excerpt> = Vec::new();
    while let Some(step) = replay.next()?.filter(|_| changes.len() < MOST_UNITS) {
        let is_new = changes.iter().all(|change| change.unit != step.unit);
        if is_new && step.after.is_some() && passes.contains(&step.pass) {
            changes.push(step);
        }
    }
    Ok(changes)
}

/// Returns what the pass in which the trace ends was given.
pub fn of_ending(engine: &Engine, traced: &Traced, last: &Step) -> Result<Excerpt> {
    let mut replay = Replay::new(engine.steps(traced));
    while replay.next()?.is_some() {}
    Ok(replay.given_to(last))
}

/// Returns the last change to `unit` that raised its `count`.
pub fn last_rise(
    engine: &Engine,
    traced: &Traced,
    unit: &str,
    count: impl Fn(&str) -> usize,
) -> Result<Option<Excerpt>> {
    let (mut replay, mut last) = (Replay::new(engine.steps(traced)), None);
    while let Some(step) = replay.next()? {
        let rises = step.after.as_ref().is_some_and(|after| count(after) > count(&step.before));
        if step.unit == unit && rises {
            last = Some(step);
        }
    }
    Ok(last)
}

fn is_run(step: &Excerpt, run: &Step) -> bool {
    step.pass == run.pass && step.unit == run.unit
}
