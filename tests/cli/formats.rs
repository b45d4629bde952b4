//! What an earlier release stored must open whole.

use std::path::Path;

use serde_json::json;

use crate::support::World;

#[test]
fn a_database_and_snapshots_of_version_1_open_whole() {
    let world = World::new();
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/version-1");
    for entry in walkdir::WalkDir::new(fixture.join("project")) {
        let path = entry.unwrap().into_path();
        if path.is_file() {
            world.write(
                path.strip_prefix(&fixture).unwrap().to_str().unwrap(),
                std::fs::read(&path).unwrap(),
            );
        }
    }
    world
        .write("project/.passwatch/results.db", std::fs::read(fixture.join("results.db")).unwrap());
    world.run(&["log"]).exits(0).prints("1..2  sum  native  wrong-output");
    let results = world.run(&["log", "sum", "--json"]).exits(0).json()["results"].clone();
    assert_eq!(
        json!([results[0]["outcome"], results[1]["outcome"]]),
        json!(["pass", "wrong-output"])
    );
    assert_eq!(world.query::<String>("SELECT report ->> 'passes' FROM bisections"), r#"["fold"]"#);
    let diff = world.run(&["diff", "sum", "1", "2"]).exits(0).prints("first differs after fold");
    assert!(diff.stdout.ends_with("-3\n+4\n"), "{}", diff.stdout);
    world.run(&["run"]).exits(0).prints("snapshots: 1 match");
    world.run(&["report", "--html", "report.html"]).exits(0);
    assert!(world.file_names("cache/builds").is_empty(), "something was built again");
}
