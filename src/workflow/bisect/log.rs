//! What one answer took. It is handed on when a search continues in another window.

use super::window::Window;
use super::{Cost, Experiment, ProbeSource, TestedRevision};
use crate::search::commits::{Costs, Verdict};

/// The clock cannot tell quicker runs apart.
const QUICKEST_RUN: f64 = 0.001;

#[derive(Clone, Default)]
pub struct SearchLog {
    pub probes: Vec<TestedRevision>,
    pub experiments: Vec<Experiment>,
    pub cost: Cost,
    pub hint: Option<String>,
    pub notes: Vec<String>,
    /// The commit that was last said to be the likely one.
    pub likely: Option<String>,
    /// How many windows there have been, with this one.
    pub windows: u32,
    good_seconds: Option<f64>,
    bad_seconds: Option<f64>,
}

impl SearchLog {
    pub fn enter(&mut self, window: &Window) {
        self.windows += 1;
        for probe in &mut self.probes {
            probe.position = window.node(&probe.revision).map(|node| window.position(node));
        }
    }

    /// Folds the runs of one revision into one entry. Returns true if its verdict is new.
    pub fn add(&mut self, probe: TestedRevision) -> bool {
        let Some(place) = self.probes.iter().position(|it| it.revision == probe.revision) else {
            let is_reused = matches!(probe.source, ProbeSource::Cached | ProbeSource::Stored);
            self.cost.reused += usize::from(is_reused);
            self.probes.push(probe);
            return true;
        };
        let earlier = &mut self.probes[place];
        if earlier.verdict == probe.verdict {
            (earlier.runs, earlier.failures) = (probe.runs, probe.failures);
            return false;
        }
        let source = self.probes.remove(place).source;
        self.probes.push(TestedRevision { source, ..probe });
        true
    }

    /// Keeps the quickest run of each verdict, since load only ever slows a run down.
    pub fn time_run(&mut self, verdict: Verdict, seconds: f64) {
        let quickest = match verdict {
            Verdict::Good => &mut self.good_seconds,
            Verdict::Bad => &mut self.bad_seconds,
            Verdict::Skip => return,
        };
        *quickest = Some(quickest.unwrap_or(f64::MAX).min(seconds).max(QUICKEST_RUN));
    }

    pub fn costs(&self, build: f64) -> Costs {
        let failing_run = self.bad_seconds.or(self.good_seconds).unwrap_or(QUICKEST_RUN);
        Costs { build, passing_run: self.good_seconds.unwrap_or(failing_run), failing_run }
    }
}
