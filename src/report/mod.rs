//! What people and programs read. Findings go to stdout, progress to stderr.

pub mod bisect;
pub mod blame;
pub mod failure;
pub mod gate;
pub mod html;
pub mod progress;
pub mod run;

use std::borrow::Cow;
use std::io::{self, Write};

use serde::Serialize;

use crate::error::{Context, Result};

/// Writes findings. A reader that has gone, like `head`, is no error.
pub fn print(text: &str) -> Result<()> {
    write_stdout(printable(text).as_bytes())
}

pub fn print_json(value: &impl Serialize) -> Result<()> {
    let mut json = serde_json::to_vec_pretty(value).doing("write JSON")?;
    json.push(b'\n');
    write_stdout(&json)
}

fn write_stdout(bytes: &[u8]) -> Result<()> {
    let write = || {
        let mut stdout = io::stdout().lock();
        stdout.write_all(bytes).and_then(|()| stdout.flush())
    };
    match progress::suspended(write) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        other => other.doing("write to stdout"),
    }
}

/// A compiler's output and a commit's subject must not be able to drive the terminal.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_unsafe = |letter: char| letter.is_control() && letter != '\n' && letter != '\t';
    if !text.contains(is_unsafe) {
        return text.into();
    }
    let shown = |letter: char| {
        if is_unsafe(letter) { letter.escape_default().collect() } else { letter.to_string() }
    };
    text.chars().map(shown).collect::<String>().into()
}

/// `1 build`, `2 builds`, `3 passes`.
pub fn count(number: usize, thing: &str) -> String {
    let ending = match number {
        1 => "",
        _ if thing.ends_with(['s', 'x']) => "es",
        _ => "s",
    };
    format!("{number} {thing}{ending}")
}

/// The first `most` lines of `text`, saying how many more there are.
pub fn first_lines(text: &str, most: usize) -> String {
    let mut lines: Vec<Cow<str>> = text.lines().take(most).map(shortened).collect();
    let more = text.lines().count() - lines.len();
    if more > 0 {
        lines.push(format!("... {}", count(more, "more line")).into());
    }
    lines.join("\n")
}

pub fn last_lines(text: &str, most: usize) -> String {
    let left_out = text.lines().count().saturating_sub(most);
    let note = (left_out > 0).then(|| format!("... {}", count(left_out, "earlier line")).into());
    note.into_iter()
        .chain(text.lines().skip(left_out).map(shortened))
        .collect::<Vec<_>>()
        .join("\n")
}

fn shortened(line: &str) -> Cow<'_, str> {
    const MOST_CHARACTERS: usize = 240;
    line.char_indices()
        .nth(MOST_CHARACTERS)
        .map_or(line.into(), |(end, _)| format!("{}...", &line[..end]).into())
}

/// Cuts `text` to about `most` bytes, and says so.
pub fn within_bytes(text: &str, most: usize) -> String {
    if text.len() <= most {
        return text.to_owned();
    }
    let end = (0..=most).rfind(|&end| text.is_char_boundary(end)).unwrap_or(0);
    format!("{}... (cut)", &text[..end])
}

/// An indented line with a label. Further lines of `text` line up under its first.
pub fn field(label: &str, text: &str) -> String {
    let mut lines = text.lines();
    let first = format!("  {label:<9} {}\n", lines.next().unwrap_or_default());
    lines.fold(first, |all, line| all + format!("{:12}{line}", "").trim_end() + "\n")
}

/// Rows with their columns lined up.
pub fn table(rows: &[Vec<String>]) -> String {
    let columns = rows.iter().map(Vec::len).max().unwrap_or(0);
    let width = |column| {
        rows.iter()
            .filter_map(|row| row.get(column))
            .map(|cell: &String| cell.chars().count())
            .max()
    };
    let widths: Vec<usize> = (0..columns).filter_map(width).collect();
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths).map(|(cell, width)| format!("{cell:<width$}  "));
        cells.collect::<String>().trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}

/// A Markdown block. Its fence is longer than any run of backquotes in `text`, which so stays text.
pub fn fenced(text: &str) -> String {
    let longest = text.split(|letter| letter != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(3.max(longest + 1));
    format!("{fence}\n{}\n{fence}\n", text.trim_end())
}
