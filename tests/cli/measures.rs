//! Measures: taking them, finding their steps, and holding a pull request to a budget.

use serde_json::json;

use crate::bisect_support::sorted;
use crate::support::World;

/// Counts the words of the IR, which the compiler's output shows under `--dump`.
const WORDS: &str = r#"[metric.words]
command = 'sh "$BUILD/cc" --dump "$@" "$INPUT" -o "$EXE" 2>&1 | tail -n 1 | wc -w'
"#;

fn world_with(tables: &str) -> World {
    let world = World::with_case();
    world.configure("[dialect.mine]", &format!("{tables}\n[dialect.mine]"));
    world.configure("paths =", "incremental = 'trusted'\npaths =");
    world
}

fn padded(words: usize) -> String {
    format!(r#"ir="$ir folded{}""#, " more".repeat(words))
}

#[test]
#[cfg_attr(not(feature = "slow-tests"), ignore = "slow")]
fn every_step_is_found_with_its_size_and_so_is_an_improvement() {
    let world = world_with(WORDS);
    let [three, nine, one] = [3, 9, 1].map(padded);
    let ids =
        world.grow(7, &[(2, "src/fold", &three), (5, "src/fold", &nine), (7, "src/fold", &one)]);
    let ran = world
        .bisect(&format!("seven --metric words --good start --bad {} --json", ids[6]))
        .exits(0);
    assert_eq!(ran.culprits(), sorted([&ids[2], &ids[5]]));
    let first = &ran.json()["bisections"][0];
    assert_eq!(
        first["step"],
        json!({"metric": "words", "before": 3.0, "after": 6.0, "change": 1.0, "interval": null})
    );
    assert_eq!(json!([first["passes"], first["culprit"]["confirmed"]]), json!([["fold"], true]));
    let fix =
        world.bisect(&format!("seven --metric words --fix --bad {} --json", ids[5])).finds(&ids[7]);
    assert_eq!(fix["step"]["after"], 4.0);
}

#[test]
#[cfg_attr(not(feature = "slow-tests"), ignore = "slow")]
fn gradual_growth_and_noise_get_no_culprit() {
    let world = world_with(
        "[metric.age]\ncommand = 'cat \"$BUILD/age\"'\n[metric.jitter]\ncommand = 'echo >>\"$WORLD/runs\"; echo $((100 + $(wc -l <\"$WORLD/runs\") % 5))'",
    );
    let ages: Vec<String> = (100..=116).map(|age| age.to_string()).collect();
    let edits: Vec<_> =
        (1..).zip(&ages).map(|(number, age)| (number, "src/age", age.as_str())).collect();
    let ids = world.grow(17, &edits);
    world
        .bisect(&format!("seven --metric age --good {}", ids[1]))
        .exits(3)
        .prints("the change is gradual");
    world.bisect("seven --metric jitter --good start").exits(3).prints("only noise");
}

/// The measure is the sum of the numbers in the files `src/cost-*`.
fn world_with_costs() -> World {
    let sum = r#"cat "$BUILD"/cost-* | awk "{ sum += \$1 } END { print sum }""#;
    let world = world_with(&format!("[metric.cost]\ncommand = '{sum}'"));
    world.commit("Start counting", &[("src/cost-base", "100\n")]);
    world.git(&["tag", "--force", "start"]);
    world
}

fn add_cost(world: &World, name: &str, cost: i32) -> String {
    world.commit(name, &[(&format!("src/cost-{name}"), &format!("{cost}\n"))])
}

fn merge(world: &World, into: &str, branch: &str) -> String {
    world.git(&["checkout", "--quiet", into]);
    world.git(&["merge", "--quiet", "--no-ff", "--no-edit", branch]);
    world.git(&["rev-parse", "HEAD"])
}

const COSTS: &str = "seven --metric cost --good start --bad main --json";

#[test]
#[cfg_attr(not(feature = "slow-tests"), ignore = "slow")]
fn each_step_of_a_merged_branch_is_named_and_no_small_one_between_them() {
    let world = world_with_costs();
    let on_trunk = add_cost(&world, "trunk", 200);
    world.git(&["checkout", "--quiet", "-b", "side", "start"]);
    let first = add_cost(&world, "first", 49);
    merge(&world, "side", "main");
    add_cost(&world, "small", 2);
    let last = add_cost(&world, "last", 49);
    let whole = merge(&world, "main", "side");
    assert_eq!(world.bisect(COSTS).exits(0).culprits(), sorted([&on_trunk, &first, &last]));
    let after_trunk = COSTS.replace("start", &on_trunk);
    assert_eq!(world.bisect(&after_trunk).exits(0).culprits(), sorted([&first, &last]));
    world.bisect(&format!("{after_trunk} --first-parent")).finds(&whole);
}

#[test]
#[cfg_attr(not(feature = "slow-tests"), ignore = "slow")]
fn a_merge_is_named_for_its_own_step_and_not_for_a_branch_that_grows_gradually() {
    let world = world_with_costs();
    world.git(&["checkout", "--quiet", "-b", "side"]);
    (0..16).for_each(|number| drop(add_cost(&world, &number.to_string(), 1)));
    merge(&world, "main", "side");
    assert_eq!(world.bisect(COSTS).exits(3).json()["trends"][0]["growth"], "gradual");
    world.write("mine/src/cost-conflict", "50\n");
    world.git(&["add", "."]);
    world.git(&["commit", "--quiet", "--amend", "--no-edit"]);
    let ran = world.bisect(COSTS);
    assert_eq!(ran.culprits(), [world.git(&["rev-parse", "main"])]);
}

#[test]
fn a_metric_that_gives_no_number_is_an_error_that_says_why() {
    let world = world_with("[metric.spills]\ncommand = 'grep -o none \"$LOG\"'");
    world.grow(1, &[]);
    world.run(&["run"]).exits(2).complains("passwatch.toml:").complains("must print one number");
    world.bisect("seven --metric size --good start").exits(2).complains("no ELF file in $EXE");
    world.bisect("seven --metric sise --good start").exits(2).complains("did you mean `size`");
    world.bisect("seven --metric size").exits(2).complains("--metric needs --good");
}

#[test]
fn measures_are_stored_beside_outcomes() {
    let world = world_with(WORDS);
    world.configure("stream =", "instruction = '.'\nstream =");
    let ran = world.run(&["run", "--metric", "compile-time", "--json"]).json();
    let measures = &ran["results"][0]["measures"];
    assert_eq!(json!([measures["words"], measures["instructions"]]), json!([3.0, 1.0]));
    assert!(measures["compile-time"].as_f64() > Some(0.0));
    assert_eq!(world.query::<f64>("SELECT value FROM measurements WHERE metric = 'words'"), 3.0);
    assert_eq!(world.run(&["run", "--json", "--stored"]).json()["runs"], 0);
}

#[test]
#[cfg_attr(not(feature = "slow-tests"), ignore = "slow")]
fn the_gate_shows_what_was_hurt_and_fails_only_past_a_budget() {
    let world = world_with(WORDS);
    world.case("eight", "8", "");
    world.git(&["checkout", "--quiet", "-b", "pull"]);
    world.commit(
        "Pad",
        &[("src/fold", r#"case $ir in 7) ir="7 folded more" ;; *) ir="8 folded" ;; esac"#)],
    );
    let gate = ["gate", "--base", "main", "--markdown", "summary.md"];
    world.run(&gate).exits(0).prints("6 -> 7 (+16.67%)").prints("seven  3 -> 4 (+33.33%)  fold");
    assert!(world.read("project/summary.md").contains("| measure | target | worst case |"));
    let summary = &world.run(&["diff", "pull", "main", "--json"]).exits(0).json()["measures"][0];
    assert_eq!(
        json!([summary["helped"], summary["hurt"], summary["best"][0]["case"]]),
        json!([1, 0, "seven"])
    );
    let config = world.read("project/passwatch.toml");
    for (budget, code) in [("budget = 17", 0), ("budget = 16", 1), ("case_budget = 30", 1)] {
        world.write(
            "project/passwatch.toml",
            config.replace("[metric.words]", &format!("[metric.words]\n{budget}")),
        );
        let document = world.run(&["gate", "--base", "main", "--json"]).exits(code).json();
        assert_eq!(
            document["regressions"][0]["reason"],
            if code == 1 { json!("over-budget") } else { json!(null) }
        );
    }
}

#[test]
#[cfg_attr(not(feature = "slow-tests"), ignore = "slow")]
fn a_compiler_that_is_not_deterministic_hurts_no_case() {
    let world = World::with_case();
    world.configure("dump.args", "instruction = '.'\ndump.args");
    let now_and_then = r#"[ -z "$dump" ] || echo >>"$WORLD/dumps"
[ -z "$dump" ] || [ $(($(wc -l <"$WORLD/dumps") % 3)) != 1 ] || ir="$ir
spill""#;
    world.commit("Spill now and then", &[("src/idle", now_and_then)]);
    world.commit("Tidy", &[("src/notes", "tidy")]);
    let summary = &world.run(&["diff", "main~", "main", "--json"]).exits(0).json()["measures"][0];
    assert_eq!([&summary["compared"], &summary["hurt"], &summary["helped"]], [1, 0, 0]);
}

#[test]
#[cfg_attr(not(feature = "slow-tests"), ignore = "slow")]
fn a_rise_that_was_reverted_gives_way_to_the_one_that_lasts() {
    let world = World::with_case();
    world.configure("dump.args", "instruction = '.'\ndump.args");
    let spill = "ir=\"$ir \nspill\"";
    let ids =
        world.grow(16, &[(3, "src/idle", spill), (11, "src/idle", ":"), (14, "src/parse", spill)]);
    world.bisect("seven --metric instructions --good start --json").finds(&ids[14]);
}
