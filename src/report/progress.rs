//! Progress, on stderr. A terminal gets live lines, and a log gets one line for each event.

use std::io::{IsTerminal, Write};
use std::sync::LazyLock;
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

use super::printable;

static LINES: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);
static IS_LIVE: LazyLock<bool> = LazyLock::new(|| std::io::stderr().is_terminal());

/// One line that stays.
pub fn note(text: &str) {
    // With stderr closed there is no one to tell.
    let _ = suspended(|| writeln!(std::io::stderr(), "{}", printable(text)));
}

pub fn warn(text: &str) {
    note(&format!("warning: {text}"));
}

/// Takes the live lines off the screen while `print` writes.
pub(super) fn suspended<T>(print: impl FnOnce() -> T) -> T {
    LINES.suspend(print)
}

fn live_line(bar: ProgressBar, template: &str, title: &str) -> ProgressBar {
    let style =
        ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = LINES.add(
        bar.with_style(style.progress_chars("=> ")).with_prefix(printable(title).into_owned()),
    );
    bar.enable_steady_tick(Duration::from_millis(200));
    bar
}

/// Work of unknown length, such as a build.
pub struct Task(Option<ProgressBar>);

impl Task {
    pub fn start(title: String) -> Self {
        if !*IS_LIVE {
            note(&title);
        }
        let template = "{spinner} {prefix} {elapsed}  {wide_msg:.dim}";
        Self(IS_LIVE.then(|| live_line(ProgressBar::no_length(), template, &title)))
    }

    pub fn show_output(&self, bytes: &[u8]) {
        let Some(bar) = &self.0 else { return };
        if let Some(line) =
            bytes.rsplit(|byte| b"\r\n".contains(byte)).find(|line| !line.is_empty())
        {
            bar.set_message(printable(&String::from_utf8_lossy(line)).into_owned());
        }
    }

    pub fn finish(self, text: &str) {
        drop(self);
        note(text);
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        self.0.iter().for_each(ProgressBar::finish_and_clear);
    }
}

/// Work of known length. Only a terminal shows it.
pub struct Count(Task);

impl Count {
    pub fn start(title: &str, total: usize) -> Self {
        let template = "{prefix} [{bar:30}] {pos}/{len} {elapsed}";
        Self(Task(IS_LIVE.then(|| live_line(ProgressBar::new(total as u64), template, title))))
    }

    pub fn advance(&self) {
        self.0.0.iter().for_each(|bar| bar.inc(1));
    }
}
