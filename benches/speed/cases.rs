//! Many trivial cases, beside `xargs` running the same command and storing nothing.

use crate::measure::{Measured, Project, medians, print_times};

const CASES: usize = 2000;

pub fn run() {
    let [first, stored, xargs] = measure(CASES, "cat \"$INPUT\"", 5);
    print_times("2,000 cases that run `cat`, two jobs", first, ("`xargs -P2 sh -c`", xargs), "1.5");
    print_times("The same with `--stored`", stored, ("the first run", first), "0.2");
    let [tenfold, ..] = measure(10 * CASES, "cat \"$INPUT\"", 1);
    print_times("20,000 cases", tenfold, ("2,000", first), "12");
    let [first, _, xargs] = measure(CASES, ":", 5);
    print_times(
        "2,000 cases that start no program at all",
        first,
        ("`xargs -P2 sh -c`", xargs),
        "1.5",
    );
}

fn measure(cases: usize, command: &str, rounds: usize) -> [Measured; 3] {
    let project = Project::new(&format!(
        "[compiler.none]\nreleases = ['1']\nbuild = ':'\n[target.trivial]\ncompiler = 'none'\nrun = '{command}'\n"
    ));
    let inputs: Vec<String> = (0..cases).map(|number| format!("cases/{number}/input")).collect();
    for (number, input) in inputs.iter().enumerate() {
        project.write(input, &number.to_string());
        project.write(
            &format!("cases/{number}/case.toml"),
            "input = 'input'\ntargets = ['trivial']\n",
        );
    }
    project.write("inputs", &inputs.join("\n"));
    medians(rounds, || {
        project.forget_results();
        let peer = format!("xargs -P2 -n1 sh -c 'INPUT=$0; {command}' <inputs");
        [
            project.passwatch("run -j2", 0),
            project.passwatch("run -j2 --stored", 0),
            project.shell(&peer),
        ]
    })
}
