//! Programs written against a release keep working. Later releases may only add to its
//! flags, configuration keys and JSON keys.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use serde_json::Value;

use crate::formats::{copy_project, fixture};
use crate::support::{CRASH, FLAKY_FOLD, HEALTHY_FOLD, Ran, WRONG_FOLD, World};

/// Programs branch on the words under these keys, so the words are held as well as the type.
const ENUMERATIONS: [&str; 6] = ["effect", "goal", "outcome", "reason", "snapshots", "status"];

/// Setting this to a released binary checks that release's fixture, and fills in its transcript.
const RELEASED: &str = "PASSWATCH_RELEASED";

fn passwatch(world: &World, line: &str) -> Ran {
    let program = std::env::var_os(RELEASED).unwrap_or(env!("CARGO_BIN_EXE_passwatch").into());
    let path = format!("{}:{}", world.path("bin").display(), std::env::var("PATH").unwrap());
    let mut command = world.command(PathBuf::from(program));
    command.args(line.split(' ')).env("PATH", path).output().unwrap().into()
}

#[test]
#[cfg_attr(not(feature = "slow-tests"), ignore = "slow")]
fn every_released_command_takes_its_released_flags() {
    let world = World::new();
    // Words are read in order, so `--help` is reached only if all before it are understood.
    passwatch(&world, "run --no-such-flag --help").exits(2);
    passwatch(&world, "run --fresh --fresh --help").exits(2);
    for file in ["version-1/contract/flags.txt", "version-2/contract/flags.txt"] {
        for line in fs::read_to_string(fixture(file)).unwrap().lines().skip(1) {
            passwatch(&world, &format!("{line} --help")).exits(0);
        }
    }
    passwatch(&world, "--version").exits(0).prints("passwatch ");
}

#[test]
fn every_released_configuration_key_is_read() {
    let world = World::new();
    world.commit("End the era", &[]);
    copy_project(&world, "version-1/contract/every-key");
    let run = passwatch(&world, "run --no-snapshots --json").exits(0).json();
    let outcome = |case: &str, target: &str| {
        let mut results = run["results"].as_array().unwrap().iter();
        &results.find(|result| result["case"] == case && result["target"] == target).unwrap()["outcome"]
    };
    assert_eq!(outcome("all", "native"), "pass");
    assert_eq!(outcome("by-target", "listing"), "pass");
    assert_ne!(outcome("by-target", "reference"), "pass");
}

/// Each tag is a commit after `start`, which is the pin.
fn world_of_the_transcript() -> World {
    let world = World::with_case();
    world.configure("pin = \"main\"", "pin = \"start\"");
    world.case("known", "8 9", "known_failure = 'It prints one word.'");
    for (tag, fold) in [
        ("other-ir", r#"ir="$ir folded twice""#),
        ("wrong", WRONG_FOLD),
        ("fixed", HEALTHY_FOLD),
        ("unbuildable", HEALTHY_FOLD),
        ("crash", CRASH),
        ("wrong-again", WRONG_FOLD),
        ("cured", HEALTHY_FOLD),
        ("flaky", FLAKY_FOLD),
    ] {
        let _ = fs::remove_file(world.path("mine/src/broken"));
        if tag == "unbuildable" {
            world.write("mine/src/broken", "missing semicolon");
        }
        world.commit(tag, &[("src/fold", fold)]);
        world.git(&["tag", tag]);
    }
    world.write("inputs/one.c", "1");
    // It asks about two candidates, since a reducer that tries none is an error.
    let cvise = r#"for word; do test=$input input=$word; done; "$test" && "$test""#;
    for (program, script) in
        [("cvise", cvise), ("clang", r#"case " $* " in *" -O2 "*) kill -SEGV $$ ;; esac"#)]
    {
        let name = format!("bin/{program}");
        world.write(&name, format!("#!/bin/sh\n{script}\n"));
        fs::set_permissions(world.path(&name), fs::Permissions::from_mode(0o755)).unwrap();
    }
    world
}

/// Adds a line `PATH` for each key of a document, and `PATH TYPE` for each value but null.
fn describe(path: &str, value: &Value, facts: &mut BTreeSet<String>) {
    facts.insert(path.to_owned());
    let kind = match value {
        Value::Null => return,
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.is_f64() => "number",
        Value::Number(_) => "integer",
        Value::String(word) => {
            if path.rsplit('.').next().is_some_and(|key| ENUMERATIONS.contains(&key)) {
                facts.insert(format!("{path} string {word}"));
            }
            "string"
        }
        Value::Array(items) => {
            items.iter().for_each(|item| describe(&format!("{path}[]"), item, facts));
            "array"
        }
        Value::Object(map) => {
            map.iter().for_each(|(key, item)| describe(&format!("{path}.{key}"), item, facts));
            "object"
        }
    };
    facts.insert(format!("{path} {kind}"));
}

/// Leaves out each fact that a longer one implies, such as a key beside its type.
fn most_specific(facts: &BTreeSet<String>) -> impl Iterator<Item = &String> {
    facts.iter().filter(|fact| {
        let (path, kind) = fact.split_once(' ').unwrap_or((fact, ""));
        let longer = match kind {
            "object" => format!("{path}."),
            "array" => format!("{path}[]"),
            _ => format!("{fact} "),
        };
        !facts.iter().any(|other| other.starts_with(&longer))
    })
}

#[test]
#[cfg_attr(not(feature = "slow-tests"), ignore = "slow")]
fn every_command_of_release_0_1_keeps_its_exit_codes_and_json() {
    assert_transcript_holds("version-1/contract/transcript.txt");
}

#[test]
#[cfg_attr(not(feature = "slow-tests"), ignore = "slow")]
fn every_command_of_release_0_2_keeps_its_exit_codes_and_json() {
    assert_transcript_holds("version-2/contract/transcript.txt");
}

/// The transcript has a line `EXIT COMMAND` for each step. Indented under it are the facts of its
/// JSON that no earlier step of that command showed.
fn assert_transcript_holds(name: &str) {
    let (world, file) = (world_of_the_transcript(), fixture(name));
    let (mut facts, mut step) = (BTreeSet::new(), "");
    let (mut breaks, mut recorded) = (Vec::new(), String::new());
    let mut shown: BTreeMap<&str, BTreeSet<String>> = BTreeMap::new();
    let transcript = fs::read_to_string(&file).unwrap();
    for line in transcript.lines() {
        if let Some(fact) = line.strip_prefix("  ") {
            if !facts.contains(fact) {
                breaks.push(format!("`{step}` no longer gives {fact}"));
            }
            continue;
        }
        let exit;
        (exit, step) = line.split_once(' ').unwrap();
        let ran = passwatch(&world, step);
        if ran.code.to_string() != exit {
            breaks.push(format!("`{step}` exits {}, not {exit}:\n{}", ran.code, ran.stderr));
        }
        facts.clear();
        if step.contains("--json") {
            describe("", &ran.json(), &mut facts);
        }
        let earlier = shown.entry(step.split(' ').next().unwrap()).or_default();
        recorded += &format!("{} {step}\n", ran.code);
        let new = most_specific(&facts).filter(|fact| !earlier.contains(*fact));
        recorded.extend(new.map(|fact| format!("  {fact}\n")));
        earlier.extend(facts.iter().cloned());
    }
    if std::env::var_os(RELEASED).is_some() {
        fs::write(file, recorded).unwrap();
    }
    assert!(breaks.is_empty(), "{}", breaks.join("\n"));
}
