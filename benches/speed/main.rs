//! passwatch's speed and size beside its peers, in one run: `cargo bench --bench speed`.
//!
//! Arguments choose parts: `cases`, `history`, `trace`, `large-module`. The last two need clang-19.

mod cases;
mod history;
mod measure;
mod trace;

fn main() {
    let chosen: Vec<String> =
        std::env::args().skip(1).filter(|arg| !arg.starts_with('-')).collect();
    println!("| work | passwatch | peer | ratio | target |\n|---|---|---|---|---|");
    for (name, part) in [
        ("cases", cases::run as fn()),
        ("history", history::run),
        ("trace", trace::run),
        ("large-module", trace::run_large_module),
    ] {
        if chosen.is_empty() || chosen.iter().any(|arg| arg == name) {
            part();
        }
    }
}
