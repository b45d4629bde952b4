//! Answering questions in batches, one revision at a time.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use super::attempt::Attempt;
use super::{Answer, Availability, Engine, Question};
use crate::build::{Build, Plan, Record};
use crate::config::Target;
use crate::dialect::Controls;
use crate::error::{Error, Result};
use crate::history::Revision;
use crate::key::Key;
use crate::outcome::{Kind, Outcome, STAGE_BUILD};
use crate::parallel::{self, lock};
use crate::report::progress;
use crate::store::{NewResult, NewRun, Run};

/// A commit for each run would cost more than a quick run. This is what `kill -9` can lose.
const SAVE_EVERY: Duration = Duration::from_millis(100);

/// A question, with all that its key needs except the build.
struct Asked<'a> {
    question: &'a Question<'a>,
    setup: Key,
    /// The outcome on the case's `same_as` target.
    reference: Option<Outcome>,
}

impl<'a> Asked<'a> {
    fn new(question: &'a Question<'a>, reference: Option<Outcome>) -> Self {
        Self { question, setup: question.setup_key(), reference }
    }

    fn key(&self, build: &Record) -> Key {
        let reference =
            self.reference.as_ref().map(|it| (it.kind(), it.evidence.exit, &it.evidence.stdout));
        Key::of(&(build.key, self.setup, &self.question.controls, reference))
    }
}

impl Engine {
    pub fn answer(&self, question: &Question) -> Result<Answer> {
        let answer = self.answers(std::slice::from_ref(question))?.pop();
        answer.ok_or_else(|| Error::machine("a question went unanswered"))
    }

    /// In the order of the questions. Each revision is built once, and its cases run in parallel.
    pub fn answers(&self, questions: &[Question]) -> Result<Vec<Answer>> {
        let mut batch_of = HashMap::new();
        let mut batches: Vec<Vec<usize>> = Vec::new();
        for (index, Question { revision, sharing, .. }) in questions.iter().enumerate() {
            let batch = *batch_of
                .entry((&revision.compiler, &revision.id, sharing))
                .or_insert(batches.len());
            batches.resize_with(batches.len().max(batch + 1), Vec::new);
            batches[batch].push(index);
        }
        let answered = parallel::map(&batches, self.options.build.parallel, |batch| {
            self.answer_batch(&batch.iter().map(|&index| &questions[index]).collect::<Vec<_>>())
        })?;
        let mut answers: Vec<_> =
            batches.into_iter().flatten().zip(answered.into_iter().flatten()).collect();
        answers.sort_by_key(|(index, _)| *index);
        Ok(answers.into_iter().map(|(_, answer)| answer).collect())
    }

    /// The answer if the store has it. This builds and runs nothing.
    pub fn stored_answer(&self, question: &Question) -> Result<Option<Answer>> {
        let mut reference = None;
        if let Some((target, revision)) = self.reference_of(question)? {
            let Some(answer) = self.stored_answer(&question.asked_of(target, &revision))? else {
                return Ok(None);
            };
            reference = Some(answer.outcome);
        }
        let plan = self.plan(question.revision)?;
        let mut answers = [None];
        for build in self.known_builds(question.revision, &plan, question.sharing)? {
            self.look_up(&[Asked::new(question, reference.clone())], &plan, &build, &mut answers)?;
        }
        Ok(answers[0].take())
    }

    pub fn availability(&self, question: &Question) -> Result<Availability> {
        Ok(if self.stored_answer(question)?.is_some() {
            Availability::Stored
        } else if self.cached_build(question.revision, question.sharing)?.is_some() {
            Availability::Built
        } else {
            Availability::Unbuilt
        })
    }

    /// All of `questions` are about one revision.
    fn answer_batch(&self, questions: &[&Question]) -> Result<Vec<Answer>> {
        let Some(&&Question { revision, sharing, .. }) = questions.first() else {
            return Ok(Vec::new());
        };
        let asked = self.with_references(questions)?;
        let plan = self.plan(revision)?;
        let mut answers = vec![None; asked.len()];
        for build in self.known_builds(revision, &plan, sharing)? {
            self.look_up(&asked, &plan, &build, &mut answers)?;
        }
        self.pass_over_stale(&mut answers);
        if answers.iter().any(Option::is_none) {
            let build = self.obtain(revision, &plan, sharing)?;
            if revision.is_lasting()
                && self.pin(&revision.compiler).is_ok_and(|pin| pin.id == revision.id)
            {
                self.protect_pin(&revision.compiler)?;
            }
            // Another process may have done the work while this one waited for the build.
            if !self.options.fresh {
                self.look_up(&asked, &plan, &build.record, &mut answers)?;
            }
            self.run_missing(&asked, &plan, &build, &mut answers)?;
        }
        let answers: Vec<Answer> = answers.into_iter().flatten().collect();
        if revision.is_lasting() && self.options.patches.is_empty() {
            self.store.save_results(revision, &results(&asked, &answers))?;
        }
        Ok(answers)
    }

    fn look_up(
        &self,
        asked: &[Asked],
        plan: &Plan,
        build: &Record,
        answers: &mut [Option<Answer>],
    ) -> Result<()> {
        let open: Vec<usize> = (0..asked.len()).filter(|&index| answers[index].is_none()).collect();
        let samples: Vec<_> = open
            .iter()
            .map(|&index| (asked[index].key(build), asked[index].question.sample))
            .collect();
        for ((index, (key, _)), run) in
            open.into_iter().zip(&samples).zip(self.store.runs(&samples)?)
        {
            answers[index] =
                run.map(|run| Answer { reused: true, ..answer(run, *key, plan, build) });
        }
        Ok(())
    }

    fn pass_over_stale(&self, answers: &mut [Option<Answer>]) {
        for slot in answers {
            slot.take_if(|answer| self.wants_fresh(answer.question));
        }
    }

    fn run_missing(
        &self,
        asked: &[Asked],
        plan: &Plan,
        build: &Build,
        answers: &mut [Option<Answer>],
    ) -> Result<()> {
        let open: Vec<usize> = (0..asked.len()).filter(|&index| answers[index].is_none()).collect();

        let bar = progress::Count::start(
            &format!("running at {}", asked[0].question.revision),
            open.len(),
        );
        let unsaved = Mutex::new(Vec::new());
        let run_one = |&index: &usize| {
            let _slot = self.running.take();
            let (asked, started) = (&asked[index], Instant::now());
            let outcome = match &build.record.failure {
                Some(log_end) => build_failure(log_end),
                None => {
                    Attempt::new(self, asked.question, build).verdict(asked.reference.as_ref())?
                }
            };
            let (question, run) = (
                asked.key(&build.record),
                Run { outcome, seconds: started.elapsed().as_secs_f64() },
            );
            self.wants_fresh(question);
            let (subject, sample) = (asked.question.subject_name(), asked.question.sample);
            lock(&unsaved).push(NewRun {
                subject,
                question,
                sample,
                run: run.clone(),
                displaces: self.options.fresh,
            });
            bar.advance();
            Ok(answer(run, question, plan, &build.record))
        };
        let save = || {
            let runs = std::mem::take(&mut *lock(&unsaved));
            if runs.is_empty() { Ok(()) } else { self.store.save_runs(&build.record, &runs) }
        };
        let ran = while_saving(|| parallel::map(&open, self.options.jobs, run_one), save)?;
        for (index, answer) in open.into_iter().zip(ran) {
            answers[index] = Some(answer);
        }
        Ok(())
    }

    /// Answers the `same_as` targets first, since their output is the expectation.
    fn with_references<'a>(&self, questions: &[&'a Question<'a>]) -> Result<Vec<Asked<'a>>> {
        let references = questions
            .iter()
            .map(|question| self.reference_of(question))
            .collect::<Result<Vec<_>>>()?;
        let to_ask: Vec<Question> = (questions.iter().zip(&references))
            .filter_map(|(question, reference)| {
                reference.as_ref().map(|(target, revision)| question.asked_of(target, revision))
            })
            .collect();
        // Several targets can share one reference, which must then run only once.
        let mut place_of = HashMap::new();
        let mut distinct = Vec::new();
        for question in &to_ask {
            place_of.entry((question.subject_name(), question.sample)).or_insert_with(|| {
                distinct.push(question.clone());
                distinct.len() - 1
            });
        }
        let answers = self.answers(&distinct)?;
        let asked = questions.iter().zip(&references).map(|(question, reference)| {
            let place = reference.as_ref().map(|(target, _)| {
                place_of[&((&*question.case.name, &*target.name), question.sample)]
            });
            Asked::new(question, place.map(|place| answers[place].outcome.clone()))
        });
        Ok(asked.collect())
    }

    /// A reference on another compiler is taken at that compiler's pin.
    fn reference_of(&self, question: &Question) -> Result<Option<(&Target, Revision)>> {
        let reference = question.case.reference_for(&question.target.name);
        let Some(name) = reference.filter(|_| !question.target.compile_only) else {
            return Ok(None);
        };
        let target = self.project.target(name)?;
        let same_compiler = target.compiler == question.target.compiler;
        Ok(Some((
            target,
            if same_compiler { question.revision.clone() } else { self.pin(&target.compiler)? },
        )))
    }
}

impl<'a> Question<'a> {
    fn asked_of(&self, target: &'a Target, revision: &'a Revision) -> Self {
        Self { target, revision, controls: Controls::default(), ..self.clone() }
    }
}

/// Calls `save` now and then while `work` runs, and once more however that ends.
fn while_saving<T: Send>(
    work: impl FnOnce() -> Result<T> + Send,
    save: impl Fn() -> Result<()>,
) -> Result<T> {
    let (finished, outcome) = mpsc::channel();
    std::thread::scope(|scope| {
        scope.spawn(move || finished.send(work()));
        let mut saved = Ok(());
        loop {
            let received = outcome.recv_timeout(SAVE_EVERY);
            saved = saved.and_then(|()| save());
            match received {
                Ok(worked) => return saved.and(worked),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return Err(Error::machine("a worker died")),
            }
        }
    })
}

fn answer(Run { outcome, seconds }: Run, question: Key, plan: &Plan, build: &Record) -> Answer {
    Answer {
        outcome,
        build: build.clone(),
        exact: build.key == plan.key,
        reused: false,
        seconds,
        question,
    }
}

pub(super) fn build_failure(log_end: &str) -> Outcome {
    let mut outcome = Outcome::new(Kind::BuildFailed, STAGE_BUILD);
    log_end.clone_into(&mut outcome.evidence.stderr);
    outcome
}

fn results<'a>(asked: &[Asked<'a>], answers: &[Answer]) -> Vec<NewResult<'a>> {
    let is_plain = |question: &Question| {
        question.sample == 0
            && question.controls == Controls::default()
            && question.case.is_in_corpus
    };
    let plain = asked.iter().zip(answers).filter(|(asked, _)| is_plain(asked.question));
    plain
        .map(|(asked, answer)| NewResult {
            subject: asked.question.subject_name(),
            question: answer.question,
            setup: asked.setup,
            kind: answer.outcome.kind(),
            exact: answer.exact,
        })
        .collect()
}
