//! A large trace of real clang, beside clang writing it to a file.

use crate::measure::{DATABASE, Measured, Project, print_times};

const FUNCTIONS: usize = 150;
/// Two releases that are the same clang, and so give the same IR from different builds.
const CONFIG: &str = r#"
[compiler.clang]
releases = ["a", "b"]
pin = "a"
build = 'ln -s "$(command -v clang-19)" "$OUT/cc"'
[target.object]
compiler = "clang"
dialect = "llvm"
compile = '"$BUILD/cc" "$@" -c *.c'
"#;
const CASE: &str = "input = '0.c'\ntargets = ['object']\nflags = ['-O2']\ntimeout = 300\npasses = ['LoopVectorizePass']\n";
const PEER: &str = "clang-19 -O2 -mllvm -print-after-all -c cases/loops/0.c -o peer.o 2>dumps";

pub fn run() {
    let project = project(1, FUNCTIONS);
    let (ours, clang) = (trace(&project), project.shell(PEER));
    let dumps = std::fs::read_to_string(project.path("dumps")).unwrap();
    let (bytes, count) = (dumps.len() as f64, dumps.matches("*** IR Dump").count());
    print_times(
        &format!("A {:.0} MB trace of {count} dumps", bytes / 1e6),
        ours,
        ("clang, to a file", clang),
        "1.2",
    );
    println!("| Memory for that | {:.0} MiB | | | 150 MiB |", ours.peak_mib);
    let stored = project.size(DATABASE);
    let zstd = zstd::encode_all(dumps.as_bytes(), 3).unwrap().len() as f64;
    println!(
        "| The whole database | {:.0} KB | zstd -3: 1/{:.0} | 1/{:.0} | 1/50 |",
        stored / 1e3,
        bytes / zstd,
        bytes / stored
    );
    project.passwatch("run --rev b", 1);
    println!(
        "| More, for the same IR at another revision | {:.0} KB | | | 20 KB |",
        (project.size(DATABASE) - stored) / 1e3
    );
    print_tenfold("ten files", &self::project(10, FUNCTIONS), ours);
}

/// A part of its own, since clang takes longer over each dump as its module grows.
pub fn run_large_module() {
    let usual = trace(&project(1, FUNCTIONS));
    print_tenfold("one file", &project(1, 10 * FUNCTIONS), usual);
}

fn print_tenfold(source: &str, project: &Project, usual: Measured) {
    let tenfold = trace(project);
    let work = format!("Ten times the trace, from {source}");
    print_times(&work, tenfold, ("the usual size", usual), "12");
    println!(
        "| Memory for that | {:.0} MiB | the usual size: {:.0} MiB | {:.2} | no growth |",
        tenfold.peak_mib,
        usual.peak_mib,
        tenfold.peak_mib / usual.peak_mib
    );
}

/// Times the trace run with its storing and its snapshot. The verdict run is made before.
fn trace(project: &Project) -> Measured {
    project.forget_results();
    project.passwatch("run --no-snapshots", 0);
    project.passwatch("run --stored", 1)
}

fn project(files: usize, functions: usize) -> Project {
    let function = |n: usize| {
        format!(
            "int f{n}(const int *b, int count) {{ int s = {n}; \
             for (int i = 0; i < count; i++) s += b[i] * {}; return s; }}\n",
            n + 3
        )
    };
    let project = Project::new(CONFIG);
    let more: Vec<String> = (1..files).map(|file| format!("{file}.c")).collect();
    project.write("cases/loops/case.toml", &format!("{CASE}files = {more:?}\n"));
    for file in 0..files {
        let source: String = (file * functions..(file + 1) * functions).map(function).collect();
        project.write(&format!("cases/loops/{file}.c"), &source);
    }
    project
}
