//! Runs the IR between the passes, to find the one after which it is wrong.
//!
//! Unlike a switch, this tells the pass that made a false fact from the one that trusted it.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use super::inquiry::Inquiry;
use super::judges::{Finding, Judge, ProgramRun, Ruling};
use super::listing;
use crate::dialect::Survey;
use crate::engine::{Engine, Probe};
use crate::error::Result;
use crate::model::{Product, Variant};
use crate::search::claim::Bearing::{Clears, Missing, Supports};
use crate::search::claim::{Claim, Claims, Fault, Hint, Source};
use crate::search::minimise::Boundary;

/// The whole module after each number of passes.
pub struct Modules<'a> {
    engine: &'a Engine,
    /// This is the compiler as it writes IR, with the passes that it then counts.
    writer: (Probe<'a>, Survey),
    pub survey: &'a Survey,
    /// So many of the usual runs come before the writer's first, as when rustc compiles its allocator.
    skipped: usize,
    known: RefCell<HashMap<usize, Rc<str>>>,
}

impl<'a> Modules<'a> {
    /// Returns nothing unless the compiler runs the same passes, up to `count`, when it writes IR.
    pub fn of(inquiry: &'a Inquiry<'a>, survey: &'a Survey, count: usize) -> Result<Option<Self>> {
        let Some(flags) = survey.optimiser.ir_flags() else { return Ok(None) };
        let (engine, flags) =
            (inquiry.engine, flags.iter().map(|flag| (*flag).to_owned()).collect());
        let probe = inquiry.probe.with(Variant {
            flags,
            product: Product::Output,
            ..inquiry.probe.variant.clone()
        });
        let (own, _) = listing::survey(engine, &probe, &survey.optimiser)?;
        let [usual, written] =
            [survey, &own].map(|it| Vec::from_iter(it.pipeline.runs.iter().map(|run| &run.name)));
        let skipped = (0..count).find(|&skipped| written.starts_with(&usual[skipped..count]));
        Ok(skipped.map(|skipped| Self {
            engine,
            writer: (probe, own),
            survey,
            skipped,
            known: RefCell::default(),
        }))
    }

    /// It is empty if the compiler wrote none.
    pub fn after(&self, count: usize) -> Result<Rc<str>> {
        let ((probe, survey), count) = (&self.writer, count.saturating_sub(self.skipped));
        if let Some(known) = self.known.borrow().get(&count) {
            return Ok(known.clone());
        }
        let variant = Variant { passes: survey.limited(count), ..probe.variant.clone() };
        let module = self.engine.observe(&probe.with(variant))?.outcome.evidence.product;
        Ok(self.known.borrow_mut().entry(count).or_insert(module.into()).clone())
    }
}

/// The failure shows after `count` runs. Returns the number of the run that a judge convicts.
pub fn gather(modules: &Modules, count: usize, claims: &mut Claims) -> Result<Option<usize>> {
    let first = modules.after(0)?;
    if first.is_empty() {
        return Ok(None);
    }
    let run = ProgramRun::of(&first)?;
    if run.ending == "undefined" {
        let text =
            format!("the IR is undefined before any pass, at `{}`: {}", run.instruction, run.why);
        let doubt = "the interpreter cannot tell a fault of the program from one of the front end";
        claims.add(
            Claim::outside_passes(Fault::FrontEnd).hinted([Hint::Named, Hint::DiffersFirst]).with(
                [Source::Judge.control(Supports, text), Source::Judge.control(Missing, doubt)],
            ),
        );
        return Ok(None);
    }
    for judge in Judge::all(&modules.engine.project, &run) {
        let name = judge.name();
        let remark = match judge.rule(&first, &modules.after(count)?)? {
            Ruling::NoFault => {
                let text = format!("{name} finds no fault in the IR at which it shows");
                if run.has_ended() {
                    suspect_back_end(modules.survey, &text, claims);
                }
                text
            }
            Ruling::CannotTell(why) => format!("the IR was not judged by {name}: {why}"),
            Ruling::Fault(finding) => {
                let judge = judge.focused_on(&finding);
                if !matches!(judge.rule(&first, &first)?, Ruling::NoFault) {
                    format!("{name} does not pass the first IR")
                } else if let Some(convicted) = convict(modules, &judge, count, claims)? {
                    return Ok(Some(convicted));
                } else {
                    format!("{name} finds the IR wrong, but cannot tell since which pass")
                }
            }
        };
        claims.note(Source::Judge.says(remark));
    }
    Ok(None)
}

/// A judge clears the passes only as far as its rules go, so this alone is a lead.
fn suspect_back_end(survey: &Survey, text: &str, claims: &mut Claims) {
    let is_known = claims.standing().any(|claim| claim.fault == Fault::BackEnd);
    if let Some(back_end) = survey.pipeline.back_end.as_ref().filter(|_| !is_known) {
        claims.add(Claim::new(Fault::BackEnd, [&back_end.name]).with([
            Source::Judge.control(Supports, text),
            Source::Judge.control(Missing, "no other instruction selector cures it"),
        ]));
    }
}

fn convict(
    modules: &Modules,
    judge: &Judge,
    count: usize,
    claims: &mut Claims,
) -> Result<Option<usize>> {
    let (first, mut rulings) = (modules.after(0)?, HashMap::new());
    let is_wrong = |count| {
        let module = modules.after(count)?;
        if !rulings.contains_key(&module) {
            let is_wrong = match judge.rule(&first, &module)? {
                Ruling::CannotTell(_) => None,
                ruling => Some(matches!(ruling, Ruling::Fault(_))),
            };
            rulings.insert(module.clone(), is_wrong);
        }
        Ok(rulings[&module])
    };
    let Some(turn) = Boundary { without: 0, with: count }.narrowed(is_wrong)?.exact() else {
        return Ok(None);
    };
    let runs = &modules.survey.pipeline.runs;
    let (pass, shows_at) = (&runs[turn - 1].name, &runs[count - 1].name);
    let Ruling::Fault(finding) = judge.rule(&modules.after(turn - 1)?, &modules.after(turn)?)?
    else {
        let name = judge.name();
        claims.add(
            Claim::of_pass(pass).with([
                Source::Judge
                    .control(Supports, format!("{name} first finds the IR wrong after {pass}")),
                Source::Judge.control(
                    Missing,
                    format!("{pass} may only trust a promise that {name} cannot check"),
                ),
            ]),
        );
        return Ok(None);
    };
    let text = format!("{} finds that {pass} makes the IR wrong: {}", judge.name(), finding.text);
    prove(pass, shows_at, &finding, &text, claims);
    Ok(Some(turn))
}

/// LLVM makes some mistakes that do no harm. So the pass at which the failure shows stays a rival,
/// unless something ties the finding to the failure.
fn prove(pass: &str, shows_at: &str, finding: &Finding, text: &str, claims: &mut Claims) {
    let is_needed = claims.standing().any(|claim| claim.names(pass));
    let is_tied = is_needed || finding.changes_result;
    claims.replace_those(|claim| claim.names(pass), Claims::default());
    let proof = [Source::Judge.control(Supports, text), Source::Runs.control(Clears, text)];
    let proof = proof.into_iter().take(if is_tied { 2 } else { 1 });
    claims.add(Claim::of_pass(pass).hinted([Hint::DiffersFirst]).with(proof));
    claims.single_out(pass, text, |claim| {
        claim.fault != Fault::Program && (is_tied || !claim.names(shows_at))
    });
}
