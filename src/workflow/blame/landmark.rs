//! Whether a failure has a cause that is known from another input, at a fraction of a blame's runs.

use super::answer::Landmark;
use super::inquiry::Inquiry;
use crate::dialect::Survey;
use crate::engine::{Engine, Probe};
use crate::error::Result;
use crate::search::minimise::Boundary;
use crate::search::passes::Variation;
use crate::search::trials::Response;

impl Landmark {
    pub(super) fn of(survey: &Survey, run: usize, selector: Option<usize>) -> Self {
        let (dialect, pass) =
            (survey.optimiser.name().to_owned(), survey.pipeline.runs[run].name.clone());
        Self { dialect, pass, neighbours: neighbours(survey, run), selector }
    }

    /// Returns true if the probe succeeds just before a run of this pass, and fails just after it.
    pub fn is_where_it_shows(&self, engine: &Engine, probe: &Probe) -> Result<bool> {
        let optimiser =
            probe.target.dialects.optimisers().into_iter().find(|it| it.name() == self.dialect);
        let Some((optimiser, inquiry)) = optimiser.zip(Inquiry::reproduce(engine, probe)?) else {
            return Ok(false);
        };
        let (survey, _) = inquiry.survey(&optimiser)?;
        let response = |count, selector| {
            inquiry.response(
                survey.choice(&Variation { selector, ..Variation::limited(count) }).into(),
            )
        };
        let runs = self.runs_in(&survey);
        let fails_after =
            |number: usize| Ok(response(runs[number - 1] + 1, None)?.is(Response::Fails));
        let first = Boundary { without: 0, with: runs.len() + 1 }.narrowed(fails_after)?.exact();
        let Some(&run) = first.and_then(|number| runs.get(number - 1)) else { return Ok(false) };
        Ok(response(run, None)? == Response::Cured
            && (self.selector.is_none() || response(run + 1, self.selector)? == Response::Cured))
    }

    /// Returns the runs of the pass that stand between the same neighbours, or else all of them.
    fn runs_in(&self, survey: &Survey) -> Vec<usize> {
        let runs = &survey.pipeline.runs;
        let all = (0..runs.len()).filter(|&run| runs[run].name == self.pass);
        let alike: Vec<_> =
            all.clone().filter(|&run| neighbours(survey, run) == self.neighbours).collect();
        if alike.is_empty() { all.collect() } else { alike }
    }
}

fn neighbours(survey: &Survey, run: usize) -> [Option<String>; 2] {
    [run.checked_sub(1), Some(run + 1)]
        .map(|run| Some(survey.pipeline.runs.get(run?)?.name.clone()))
}
