use serde_json::json;

use super::options::{Exit, Global};
use crate::engine::{self, Engine};
use crate::error::Result;
use crate::report::table;
use crate::store::{BrokenBuild, Listed, Window};
use crate::workflow::log::{self, Log};

/// List a case's stored results over history; with no case, what regressed and where
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  passwatch log\n  passwatch log my-bug --target x86-64")]
pub struct Args {
    case: Option<String>,
    /// Only this target; may be repeated
    #[arg(long, value_name = "TARGET")]
    target: Vec<String>,
}

impl Args {
    pub fn execute(self, global: &Global) -> Result<Exit> {
        let engine = global.engine(engine::Options::default())?;
        let filter = global.filter(&self.target);
        engine.project.check_filter(&filter)?;
        engine.place_revisions()?;
        let is_chosen = |compiler: &str, target: &str| {
            filter.compiler.as_ref().is_none_or(|chosen| chosen == compiler)
                && (filter.targets.is_empty()
                    || filter.targets.iter().any(|chosen| chosen == target))
        };
        let Some(name) = &self.case else {
            let log = log::log(&engine, is_chosen)?;
            return global.print(&log, || Ok(log_text(&log))).map(|()| Exit::Clean);
        };
        // A case that was removed keeps its history.
        let mut results = engine.archive().results(name)?;
        if results.is_empty() {
            results = engine.archive().results(&engine.project.case(name)?.name)?;
        }
        results.retain(|result| is_chosen(&result.compiler, &result.target));
        global
            .print(&json!({"results": results}), || Ok(results_text(&engine, name, &results)))
            .map(|()| Exit::Clean)
    }
}

fn log_text(Log { regressions, changed_failures, broken_builds }: &Log) -> String {
    let since = |label: &Option<String>| {
        label.as_ref().map_or_else(String::new, |it| format!(" (fixed since, at {it})"))
    };
    let row = |window: &Window, remark: String| {
        let Window { case, target, good_label, bad_label, signature, .. } = window;
        vec![
            format!("{good_label}..{bad_label}"),
            case.clone(),
            target.clone(),
            format!("{signature}{remark}"),
        ]
    };
    let regressed = regressions.iter().map(|it| row(&it.window, since(&it.fixed_in_label)));
    let changed = changed_failures
        .iter()
        .map(|it| row(it, " (no regression: it has never passed)".to_owned()));
    let mut text = table(&regressed.chain(changed).collect::<Vec<_>>());
    for BrokenBuild { compiler, bad_label, fixed_in_label, .. } in broken_builds {
        text += &format!("{compiler} does not build at {bad_label}{}\n", since(fixed_in_label));
    }
    if text.is_empty() { "the stored results show no regression\n".to_owned() } else { text }
}

fn results_text(engine: &Engine, name: &str, results: &[Listed]) -> String {
    if results.is_empty() {
        return format!("nothing is stored for {name}; `passwatch run` stores results\n");
    }
    let case = engine.project.case(name).ok();
    let row = |result: &Listed| {
        let present = case.as_ref().zip(engine.project.target(&result.target).ok());
        let is_stale =
            present.is_some_and(|(case, target)| engine::setup_key(case, target) != result.setup);
        let stale = if is_stale { " (before the case or target was edited)" } else { "" };
        let flaky = if result.flaky { " (flaky)" } else { "" };
        let shared = if result.exact {
            String::new()
        } else {
            format!(" (shares the build of {:.10})", result.made_from)
        };
        let subject: String = result.subject.chars().take(50).collect();
        vec![
            format!("  {}", result.label),
            subject,
            format!("{}{flaky}{shared}{stale}", result.signature),
        ]
    };
    let of_target = |results: &[Listed]| {
        let Listed { case, target, .. } = &results[0];
        let compile_only = engine.project.target(target).is_ok_and(|target| target.compile_only);
        let title =
            format!("{case} on {target}{}\n", if compile_only { " (compile only)" } else { "" });
        title + &table(&results.iter().map(row).collect::<Vec<_>>())
    };
    results.chunk_by(|a, b| a.target == b.target).map(of_target).collect()
}
