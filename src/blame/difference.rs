//! What a good revision's trace adds to the other evidence.

use std::collections::HashSet;

use super::{Blame, Confidence, Excerpt, Fault, FirstDifference, Inquiry, Source};
use crate::dialect::Controls;
use crate::engine::Question;
use crate::error::Result;
use crate::history::{Origin, Revision};
use crate::search::passes::{Variation, Verdict};
use crate::store::Traced;
use crate::trace::{Comparison, Difference, INPUT};

pub(super) struct Compared {
    good: Traced,
    label: String,
    /// Absent if either side dumped nothing.
    comparison: Option<Comparison>,
    /// So much changes between releases that the first difference is seldom the fault.
    is_distant: bool,
    /// The failing run dumped no more than a part of what the good one did.
    ends_early: bool,
}

impl Compared {
    /// Every pass ran, and left the IR that it leaves at the good revision.
    pub fn is_healthy(&self) -> bool {
        self.comparison == Some(Comparison::Same) && !self.ends_early
    }
}

impl Inquiry<'_> {
    pub(super) fn compare_with(&self, revision: &Revision) -> Result<Compared> {
        let good = self.engine.trace(&Question {
            revision,
            ..self.question.clone()
        })?;
        let bad = self.trace(&Controls::default())?;
        let has_steps = good.trace.steps > 0 && bad.trace.steps > 0;
        Ok(Compared {
            comparison: has_steps
                .then(|| self.engine.compare(&good, &bad))
                .transpose()?,
            label: revision.label.clone(),
            is_distant: matches!(revision.origin, Origin::Release),
            ends_early: bad.is_cut_short() && bad.trace.steps < good.trace.steps,
            good,
        })
    }

    pub(super) fn weigh(&self, compared: &Compared, blame: &mut Blame) -> Result<()> {
        let label = &compared.label;
        match &compared.comparison {
            None => return Ok(()),
            Some(Comparison::Same) => {
                let extent = if compared.ends_early {
                    ", as far as it gets"
                } else {
                    ""
                };
                blame.note(
                    Source::Difference,
                    format!("the IR is the same as at {label}{extent}"),
                );
                if matches!(blame.fault, Fault::Unknown | Fault::NoOptionalPass) {
                    let sure = compared.is_healthy();
                    let confidence = if sure {
                        Confidence::Confirmed
                    } else {
                        Confidence::Likely
                    };
                    blame.conclude(Fault::NoPass, Vec::new(), confidence);
                }
            }
            Some(Comparison::Differs(difference)) => {
                let Difference { pass, unit, .. } = difference.clone();
                let place = if pass == INPUT {
                    "before any pass".to_owned()
                } else {
                    format!("after {pass}")
                };
                blame.note(
                    Source::Difference,
                    format!("the IR first differs from {label}'s {place}"),
                );
                if blame.passes.contains(&pass) {
                    blame.confidence = Confidence::Confirmed;
                } else if pass != INPUT && !compared.is_distant {
                    self.consider(difference, blame)?;
                }
                blame.first_difference = Some(FirstDifference {
                    pass,
                    unit,
                    diff: difference.diff(),
                });
            }
        }
        if !blame.passes.is_empty() {
            let ran: HashSet<_> = self
                .outline(&compared.good)?
                .into_iter()
                .map(|s| s.pass)
                .collect();
            let absent = blame
                .passes
                .iter()
                .find(|pass| !ran.contains(*pass))
                .cloned();
            blame.ran_at_good = Some(absent.is_none());
            if let Some(pass) = absent {
                blame.note(Source::Difference, format!("{pass} did not run at {label}"));
            }
        }
        Ok(())
    }

    /// The pass that first acts differently takes the blame from one with weaker evidence.
    fn consider(&self, difference: &Difference, blame: &mut Blame) -> Result<()> {
        let is_named = !blame.passes.is_empty() && blame.confidence > Confidence::Unconfirmed;
        if is_named && (blame.confidence == Confidence::Confirmed || self.stops_the_compiler()) {
            return Ok(());
        }
        let Difference {
            pass,
            unit,
            before,
            new,
            ..
        } = difference.clone();
        let cure = self.removal_that_cures(&pass)?;
        if is_named && cure.is_none() {
            return Ok(());
        }
        let confidence = if cure.is_some() {
            Confidence::Confirmed
        } else {
            Confidence::Likely
        };
        if cure.is_some() && !blame.needs.contains(&pass) {
            blame.note(Source::Removal, format!("it passes without {pass}"));
            blame.needs.push(pass.clone());
        }
        blame.conclude(Fault::Pass, vec![pass.clone()], confidence);
        blame.ir = Some(Excerpt {
            pass,
            unit,
            before,
            after: Some(new),
        });
        (blame.recipe.failing, blame.recipe.cured) = (Controls::default(), cure);
        Ok(())
    }

    fn removal_that_cures(&self, pass: &str) -> Result<Option<Controls>> {
        const SAMPLES: u32 = 3;
        for steering in self.question.target.dialects.steerings() {
            let listing = self.outline(&self.trace(&steering.listing())?)?;
            let Some(survey) = self.survey(&steering, &listing)? else {
                continue;
            };
            let switches = &survey.pipeline.switches;
            let Some(switch) = switches.iter().position(|it| it.name == pass) else {
                continue;
            };
            let controls = survey.controls(&Variation::Without(vec![switch]));
            for sample in 0..SAMPLES * (1 + self.lucky) {
                if self.verdict(&controls, sample)? != Verdict::Cured {
                    return Ok(None);
                }
            }
            return Ok(Some(controls));
        }
        Ok(None)
    }
}
