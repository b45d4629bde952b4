//! The lines that the scoreboard prints.

use crate::blame::Blamed;
use crate::class::{Answer, Class, Truth};

pub struct Row<'a> {
    pub name: &'a str,
    pub truth: &'a Truth,
    pub blamed: Blamed,
    pub peer: Option<Answer>,
}

pub fn heading() -> String {
    line(["bug", "class", "answer", "runs", "CPU s", "peer", "the peer's answer"])
}

fn line([name, class, answer, runs, cpu, peer_class, peer]: [&str; 7]) -> String {
    format!("{name:32} {class:17} {answer:44} {runs:>4} {cpu:>6}  {peer_class:8} {peer}")
        .trim_end()
        .to_owned()
}

impl Row<'_> {
    pub fn class(&self) -> Option<Class> {
        self.truth.classify(&self.blamed.answer)
    }

    fn peer_class(&self) -> Option<Class> {
        self.truth.classify(self.peer.as_ref()?)
    }

    pub fn line(&self) -> String {
        line([
            self.name,
            self.class().map_or("not scored", Class::label),
            &self.blamed.answer.to_string(),
            &self.blamed.runs.to_string(),
            &format!("{:.1}", self.blamed.cpu.as_secs_f64()),
            self.peer_class().map_or("-", peer_label),
            &self.peer.as_ref().map(Answer::to_string).unwrap_or_default(),
        ])
    }
}

/// The peer states no confidence, so it gives no leads.
fn peer_label(class: Class) -> &'static str {
    if class == Class::ConfidentlyWrong { "wrong" } else { class.label() }
}

pub fn print_totals(rows: &[Row]) {
    let with_peer = || rows.iter().filter(|row| row.peer.is_some());
    let labels = Class::BEST_FIRST.map(Class::label);
    println!("\n{:32} bugs  {}", "", labels.join("  "));
    print_counts("passwatch", rows.iter().filter_map(Row::class).collect());
    print_counts("passwatch, where the peer runs", with_peer().filter_map(Row::class).collect());
    print_counts("the peer", with_peer().filter_map(Row::peer_class).collect());
    let runs: u64 = rows.iter().map(|row| row.blamed.runs).sum();
    let cpu: f64 = rows.iter().map(|row| row.blamed.cpu.as_secs_f64()).sum();
    println!("\n`right` counts only confident answers. The peer gives no leads.");
    println!("passwatch made {runs} runs in {cpu:.0} s of CPU.");
    for Row { name, truth, .. } in rows.iter().filter(|row| row.class().is_none()) {
        println!("\nNot scored: {name} ({}). {}", truth.report(), truth.why);
    }
}

fn print_counts(title: &str, classes: Vec<Class>) {
    let cells = Class::BEST_FIRST.map(|class| {
        let count = classes.iter().filter(|other| **other == class).count();
        format!("{count:>width$}", width = class.label().len())
    });
    println!("{title:32} {:>4}  {}", classes.len(), cells.join("  "));
}
