//! From a finished search to its answer: the commit, how sure that is, and what else was seen.

use super::controls::Control;
use super::remarks::NamedCommit;
use super::stored::later_stored_pass;
use super::window_search::WindowSearch;
use super::{
    Bisection, Bounds, Commit, Culprit, Episode, Goal, OtherFailure, Rate, Source, Status,
};
use crate::config::Incremental;
use crate::engine::Engine;
use crate::error::Result;
use crate::key::Key;
use crate::model::{Kind, Outcome};
use crate::oracle::{MeasuredChange, measure_in_turn};
use crate::search::commits::{Conclusion, EdgeEvidence, Node, Verdict, weigh_edge};
use crate::stats::Paired;
use crate::text::count;
use crate::workflow::blame::Blame;

struct Explainer<'a> {
    engine: &'a Engine,
    search: &'a WindowSearch<'a>,
    notes: Vec<String>,
}

pub fn explain(engine: &Engine, search: &WindowSearch, blame: Option<Blame>) -> Result<Bisection> {
    Explainer { engine, search, notes: search.ledger.notes.clone() }.bisection(blame)
}

impl Explainer<'_> {
    fn bisection(mut self, blame: Option<Blame>) -> Result<Bisection> {
        let (search, window, culprits) = (self.search, &self.search.window, self.search.culprits());
        let status = match search.conclusion {
            Some(Conclusion::Found { .. }) => Status::Found,
            Some(Conclusion::Range { .. }) => Status::Range,
            Some(Conclusion::FailsAtBothEnds | Conclusion::Random) => Status::NoCulprit,
            Some(Conclusion::NotReproduced) | None => Status::NotReproduced,
        };
        let certainty = weigh_edge(&self.evidence());
        let culprit = match culprits[..] {
            [node] if status == Status::Found => Some(Culprit {
                confirmed: certainty.confirmed,
                ..self.culprit(node, blame.as_ref())?
            }),
            _ => None,
        };
        self.note_ending()?;
        let suspects =
            culprits.iter().filter(|_| status == Status::Range).map(|&node| self.commit(node));
        let outcome = search.baseline.forms.first().cloned();
        let is_reproduced = search.commits.tally(search.commits.failing_end()).failures > 0;
        let patches: Vec<_> =
            self.engine.options().patches.iter().map(|patch| patch.key()).collect();
        let incremental = window
            .history()
            .git()
            .map(|_| self.engine.plan(&window.new))
            .transpose()?
            .map(|plan| plan.incremental);
        Ok(Bisection {
            case: search.request.subject.case.name.clone(),
            target: search.request.subject.target.name.clone(),
            compiler: window.new.compiler.clone(),
            goal: search.settings.goal,
            oracle: search.settings.oracle.name(),
            patches: (!patches.is_empty()).then(|| Key::of(&patches)),
            incremental,
            status,
            culprits: culprits.iter().map(|&node| window.id(node).to_owned()).collect(),
            confidence: certainty.confidence.map(|chance| (chance * 1e4).floor().min(9999.0) / 1e4),
            controls: self.controls(incremental),
            machine_changed: matches!(search.control, Control::MachineChanged(_)),
            revert: culprits.last().and_then(|node| search.reverts.get(node)).cloned(),
            earlier_episodes: self.earlier_episodes()?,
            fixed_since: self.fixed_since()?,
            passes: blame.as_ref().map(|blame| blame.passes.clone()).unwrap_or_default(),
            failure: if is_reproduced {
                search.settings.oracle.describe(outcome.as_ref())
            } else {
                "no failure".to_owned()
            },
            signature: outcome.as_ref().map(|outcome| outcome.signature.clone()),
            step: self.step()?,
            outcome,
            window: Bounds {
                old: Commit::from(&window.old),
                new: Commit::from(&window.new),
                size: window.graph.suspects().len(),
                releases: window.history().git().is_none(),
                source: search.request.source,
            },
            culprit,
            suspects: suspects.collect::<Result<_>>()?,
            blame,
            hint: search.ledger.hint.clone(),
            flaky: (search.commits.flakiness().filter(|tally| tally.is_flaky()))
                .map(|tally| Rate { failures: tally.failures, runs: tally.runs() }),
            other_failures: self.other_failures()?,
            probes: search.ledger.probes.clone(),
            experiments: search.ledger.experiments.clone(),
            cost: search.ledger.cost,
            notes: self.notes,
        })
    }

    fn commit(&self, node: Node) -> Result<Commit> {
        Ok(Commit::from(&self.search.window.revision(node)?))
    }

    /// Gathers what is known about the edge, and notes whatever speaks against it.
    fn evidence(&mut self) -> Vec<EdgeEvidence> {
        let search = self.search;
        let mut evidence = match &search.control {
            Control::Held => vec![EdgeEvidence::Switches, EdgeEvidence::FailsWithoutStaleObjects],
            Control::Contradicted(how) => {
                self.notes.push(format!("even clean builds do not repeat their results: {how}"));
                vec![EdgeEvidence::Contradicted]
            }
            Control::NotRun | Control::MachineChanged(_) => Vec::new(),
        };
        if search.rests_on_downloads() {
            self.notes.push(
                "this rests on downloads alone, and a change of the machine that made them would look the same\n\
                 to check it here, add --rebuild with the nearest ends".to_owned(),
            );
            evidence.push(EdgeEvidence::BuiltElsewhere);
        }
        match search.conclusion {
            Some(Conclusion::Found { culprit, confidence }) => {
                evidence.push(EdgeEvidence::Posterior(confidence));
                let revert = search.reverts.get(&culprit);
                if let Some(revert) = revert.filter(|it| it.verdict == Some(Verdict::Bad)) {
                    let patch =
                        if revert.patch.is_some() { "its revert" } else { "a patch that cures it" };
                    self.notes.push(format!(
                        "the bad end fails without this commit too, so it may have been cured on the way\n\
                         to find the later cause, search from it with {patch} as --patch"
                    ));
                    evidence.push(EdgeEvidence::RevertDoesNotCure);
                }
                let mut reverts =
                    search.later_changes.get(&culprit).into_iter().flat_map(|it| &it.reverts);
                if let Some(&node) = reverts.find(|&&node| search.commits.tally(node).runs() == 0) {
                    self.notes.push(format!(
                        "{:.10} takes it back and cannot be tested, so the failure may have gone and come back",
                        search.window.id(node)
                    ));
                    evidence.push(EdgeEvidence::LaterRevertUntested);
                }
                let parents = search.window.graph.parents(culprit);
                if parents.iter().any(|&parent| search.commits.tally(parent).runs() == 0) {
                    evidence.push(EdgeEvidence::ParentUntested);
                }
                evidence
                    .extend(parents.first().and_then(|&parent| self.objection(culprit, parent)));
            }
            Some(Conclusion::Range { confidence, .. }) => {
                evidence.push(EdgeEvidence::Posterior(confidence))
            }
            _ => {}
        }
        evidence
    }

    /// Looks at what the side without the failure does instead.
    fn objection(&mut self, node: Node, parent: Node) -> Option<EdgeEvidence> {
        let search = self.search;
        let (healthy, faulty, who) = match search.settings.goal {
            Goal::Regression => (parent, node, "its parent"),
            Goal::Fix => (node, parent, "it"),
        };
        let (rare, often) = (search.commits.tally(healthy), search.commits.tally(faulty));
        if search.commits.noise().background.is_some() || rare.failures > 0 {
            self.notes.push(format!(
                "it only changes how often the case fails: {who} fails {} of {} runs, against {} of {}",
                rare.failures, rare.runs(), often.failures, often.runs()
            ));
            return Some(EdgeEvidence::BothSidesFail);
        }
        let other = &search
            .others
            .get(&healthy)
            .filter(|it| search.settings.oracle.is_other_failure(it))?
            .signature;
        let may_hide = search.baseline.forms.iter().any(|form| !other.comes_after(&form.signature));
        let doubt =
            if may_hide { "; that may hide this failure, which could then be older" } else { "" };
        self.notes.push(format!("{who} fails too, in another way: {other}{doubt}"));
        may_hide.then_some(EdgeEvidence::MayBeHidden)
    }

    fn controls(&self, incremental: Option<Incremental>) -> Vec<String> {
        let search = self.search;
        let Some(last) = search.culprits().pop().filter(|_| search.control == Control::Held) else {
            return Vec::new();
        };
        let mut controls =
            vec!["going from one side to the other switches the failure on and off".to_owned()];
        let incremental = incremental.filter(|_| !search.rests_on_downloads());
        controls.extend(incremental.map(|incremental| match incremental {
            Incremental::Trusted => {
                "no clean build was made, since `incremental = \"trusted\"`".to_owned()
            }
            Incremental::Checked | Incremental::Never => {
                "the failure shows in a build that holds no stale object".to_owned()
            }
        }));
        if let Some(later) =
            search.later_changes.get(&last).filter(|it| it.chosen.len() + it.tried_on_culprit > 0)
        {
            let failing =
                later.chosen.iter().filter(|&&node| search.commits.shows_failure(node)).count();
            let untested = later.chosen.len() - failing + later.left_out;
            let rest = if untested > 0 {
                format!("; {untested} more went untested")
            } else {
                String::new()
            };
            controls.push(format!(
                "it is not cured by {} to the same files{rest}",
                count(failing + later.tried_on_culprit, "later change")
            ));
        }
        controls
    }

    /// Measures the edge afresh, since the runs that found it were chosen for being far apart.
    fn step(&self) -> Result<Option<MeasuredChange>> {
        let (engine, search) = (self.engine, self.search);
        let (bad, good) = search.commits.witnesses();
        let (Some(metric), Some(&bad), Some(&good)) =
            (search.settings.oracle.metric(), bad.first(), good.first())
        else {
            return Ok(None);
        };
        let (bad, good) = (search.revision(bad)?, search.revision(good)?);
        let sides = [(engine, &search.probe(&good)), (engine, &search.probe(&bad))];
        let series = measure_in_turn(sides, metric, |series| series.shift(0.0))?.ok();
        let oldest_first = |series: Paired| {
            if search.settings.goal == Goal::Fix { series.reversed() } else { series }
        };
        Ok(series.map(|series| MeasuredChange::of(metric, &oldest_first(series))))
    }

    fn earlier_episodes(&self) -> Result<Vec<Episode>> {
        let commits = &self.search.commits;
        // A flaky failure comes and goes by itself.
        if self.search.settings.goal == Goal::Fix
            || self.search.culprits().is_empty()
            || commits.flakiness().is_some()
        {
            return Ok(Vec::new());
        }
        let episode = |(first, end)| {
            Ok(Episode { fails_at: self.commit(first)?, passes_again_at: self.commit(end)? })
        };
        commits.earlier_episodes().into_iter().map(episode).collect()
    }

    fn fixed_since(&self) -> Result<Option<Commit>> {
        let WindowSearch { request, settings, commits, .. } = self.search;
        let is_listed = settings.oracle.judges_cases()
            && self.engine.options().patches.is_empty()
            && request.new.is_lasting();
        if !is_listed
            || settings.goal == Goal::Fix
            || self.search.culprits().is_empty()
            || commits.flakiness().is_some()
        {
            return Ok(None);
        }
        Ok(later_stored_pass(self.engine, request.subject, &request.new)?
            .as_ref()
            .map(Commit::from))
    }

    fn culprit(&mut self, node: Node, blame: Option<&Blame>) -> Result<Culprit> {
        let (search, window) = (self.search, &self.search.window);
        let (revision, parents) = (window.revision(node)?, window.graph.parents(node));
        let parent = parents.first().map(|&parent| window.revision(parent)).transpose()?;
        let commit = window.in_history(&revision)?;
        let git = window.history().git().filter(|_| commit.is_lasting());
        let change = git.map(|git| git.change(&commit)).transpose()?;
        let time = revision.time.and_then(|time| jiff::Timestamp::from_second(time).ok());
        let mut culprit = Culprit {
            commit: Commit::from(&revision),
            author: change.as_ref().map(|change| change.author.clone()),
            date: time.map(|time| time.strftime("%F").to_string()),
            parent: parent.as_ref().map(Commit::from),
            confirmed: false,
            switches: Vec::new(),
            missing_paths: Vec::new(),
        };
        self.notes.extend(search.settings.oracle.remark(
            self.engine,
            &search.probe(&revision),
            &search.probe(&window.new),
        )?);
        if let (Some(git), Some(change), Some(parent)) = (git, &change, &parent) {
            let mut named = NamedCommit {
                git,
                search,
                culprit: &revision,
                parent,
                change,
                notes: &mut self.notes,
            };
            culprit.missing_paths = named.check_build(self.engine)?;
            culprit.switches =
                blame.map(|blame| named.check_switch(blame)).transpose()?.unwrap_or_default();
            named.note_contents(parents.len())?;
        }
        Ok(culprit)
    }

    fn note_ending(&mut self) -> Result<()> {
        let (search, end) = (self.search, self.search.commits.failing_end());
        let failing_end = search.window.revision(end)?;
        let runs = count(search.commits.samples(end) as usize, "run");
        let note = match &search.conclusion {
            Some(Conclusion::NotReproduced) => match search.others.get(&end) {
                Some(other) if other.kind() == Kind::BuildFailed => {
                    format!("{failing_end} does not build:\n{}", other.evidence.stderr)
                }
                Some(other) => {
                    format!("{failing_end} {}", search.settings.oracle.why_skipped(other))
                }
                None => format!("nothing went wrong at {failing_end} in {runs}"),
            },
            Some(Conclusion::FailsAtBothEnds) => self.both_ends()?,
            Some(Conclusion::Random) => "it fails too seldom to be tied to a commit".to_owned(),
            Some(Conclusion::Range { suspects, .. }) => self.what_hides(suspects),
            _ => return Ok(()),
        };
        self.notes.push(note);
        Ok(())
    }

    fn both_ends(&self) -> Result<String> {
        let (search, window) = (self.search, &self.search.window);
        let node = search.failed_passing_end().unwrap_or(search.commits.passing_ends()[0]);
        let (end, old) = (window.revision(node)?, &window.old);
        if let Control::MachineChanged(witness) = search.control {
            return Ok(format!(
                "the machine changed: {} passed before, and now fails every run\n\
                 look at the host compiler, the environment, the build's configuration and the devices; \
                 this search's runs are withdrawn",
                window.revision(witness)?
            ));
        }
        Ok(match (search.settings.goal, search.request.source) {
            (Goal::Fix, _) => format!("it still fails at {end}"),
            _ if end.id != old.id => format!(
                "it fails at {end} too, the merge base of the ends; `--fix --bad {end} --good {old}` finds what cured it there"
            ),
            (_, Source::Steps) => format!("it fails at {end} too, and nothing comes before that"),
            _ => format!("it fails at {end} too; leave out --good to search further back"),
        })
    }

    fn what_hides(&self, suspects: &[Node]) -> String {
        let search = self.search;
        let parents = suspects.iter().flat_map(|&suspect| search.window.graph.parents(suspect));
        let met: Vec<&Outcome> = parents.filter_map(|parent| search.others.get(parent)).collect();
        let older = format!(
            "\n{} cannot be tested either, so the cause may be older still",
            search.window.old
        );
        format!(
            "{}{}",
            search.settings.oracle.what_hides(&met),
            if search.is_open_ended() { &older } else { "" }
        )
    }

    fn other_failures(&self) -> Result<Vec<OtherFailure>> {
        let (search, graph) = (self.search, &self.search.window.graph);
        let mut found: Vec<OtherFailure> = Vec::new();
        for (&node, Outcome { signature, .. }) in
            search.others.iter().filter(|(_, other)| search.settings.oracle.is_other_failure(other))
        {
            let commit = self.commit(node)?;
            if let Some(same) = found.iter_mut().find(|other| other.signature.matches(signature)) {
                same.last = commit;
                continue;
            }
            let ancestors = graph.ancestors(node);
            let is_free = |&earlier: &Node| {
                ancestors.contains(earlier)
                    && search.commits.tally(earlier).runs() > 0
                    && !search.others.contains_key(&earlier)
            };
            let after = (0..node).rev().find(is_free).map(|node| self.commit(node)).transpose()?;
            found.push(OtherFailure {
                signature: signature.clone(),
                after,
                first: commit.clone(),
                last: commit,
            });
        }
        Ok(found)
    }
}
