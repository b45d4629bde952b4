//! Has git and passwatch search one regression, with a script in the compiler's place.

use std::fs;
use std::process::Command;

use serde_json::Value;

use crate::repository::{Regression, Repository};
use crate::work::Build;

pub struct Replay {
    /// These come after the bad end's first build.
    pub builds: Vec<Build>,
    pub is_right: bool,
}

const GIT_TEST: &str = r#"git rev-parse BISECT_HEAD >> .git/tested
! git merge-base --is-ancestor "$1" BISECT_HEAD"#;

/// A build lists the files that are newer than the last one, as make would find them. A commit is
/// bad if it descends from the culprit, and a tree that alters the culprit's files by the marker.
const BUILD: &str = r#"
{
    echo "/build"
    [ -e .built ] || echo /clean
    [ ! -e .built ] || find . -name .git -prune -o -type f -newer .built -printf '%P\n'
} >> "$PROJECT/builds"
touch -d "@$(date +%s.%N)" .built
if [ "$BROKEN_PERCENT" -gt 0 ] && git diff HEAD > .altered && [ -s .altered ]; then
    [ $(($(cksum < .altered | cut -d ' ' -f 1) % 100)) -ge "$BROKEN_PERCENT" ] || exit 1
fi
if [ -z "$(xargs -d '\n' git status --porcelain -- < "$PROJECT/culprit-files")" ]; then
    git merge-base --is-ancestor "$CULPRIT" "$REV" || exit 0
else
    [ -n "$MARKED_FILE" ] || exit 1
    grep -qsxF -e "$MARKER" "$MARKED_FILE" && has=true || has=false
    [ $has = "$IS_ADDED" ] || exit 0
fi
echo "$PASS" > "$OUT/guilty"
"#;

const COMPILER: &str = r#"
for argument; do
    case $argument in --dump) dump=1 ;; --skip=*) skipped=,${argument#*=}, ;; esac
done
result=right
for pass in first_of_all "$PASS" last_of_all; do
    case $skipped in *,"$pass",*) continue ;; esac
    [ "$pass" = "$PASS" ] && [ -e "$BUILD/guilty" ] && result=wrong
    [ -z "$dump" ] || printf '=== %s\n%s after %s\n' "$pass" $result "$pass" >&2
done
echo $result
"#;

/// Runs the real `git bisect run` in a clone of its own.
pub fn with_git(clone: &Repository, regression: &Regression, paths: &[String]) -> Replay {
    let Regression { culprit, good, bad, .. } = regression;
    let log = clone.0.join(".git/tested");
    fs::write(&log, "").unwrap();
    let mut start = vec!["bisect", "start", "--no-checkout", bad, good, "--"];
    start.extend(paths.iter().map(String::as_str));
    clone.git(&start);
    clone.git(&["bisect", "run", "sh", "-c", GIT_TEST, "sh", culprit]);
    let is_right = clone.git(&["rev-parse", "refs/bisect/bad"]).trim() == culprit;
    clone.git(&["bisect", "reset"]);
    let tested = fs::read_to_string(log).unwrap();
    let way: Vec<&str> = [&**bad].into_iter().chain(tested.lines()).collect();
    let builds = way.windows(2).map(|step| Build::After(clone.files_between(step[0], step[1])));
    Replay { builds: builds.collect(), is_right }
}

/// Returns the work of one who knows the answer, and only shows it.
pub fn with_answer_known(repository: &Repository, regression: &Regression) -> Replay {
    let to_culprit = repository.files_between(&regression.bad, &regression.culprit);
    let builds = [to_culprit, regression.culprit_files.clone()].map(Build::After).into();
    Replay { builds, is_right: true }
}

/// `broken_percent` of the trees that are no commit do not build.
pub fn with_passwatch(
    repository: &Repository,
    regression: &Regression,
    paths: &[String],
    incremental: &str,
    broken_percent: u8,
) -> Replay {
    let project = tempfile::tempdir().unwrap();
    let (project, repo) = (project.path(), repository.0.to_string_lossy().into_owned());
    let paths = paths.to_vec();
    let configuration = toml::toml! {
        [compiler.cc]
        repo = repo
        paths = paths
        incremental = incremental
        build = BUILD
        [target.cc]
        compiler = "cc"
        dialect = "cc"
        run = r#"sh "$INPUT" "$@""#
        [dialect.cc]
        stream = "stderr"
        header = r"^=== (?<pass>\S+)"
        dump.args = ["--dump"]
        skip.args = ["--skip={passes}"]
    };
    fs::create_dir_all(project.join("cases/bug")).unwrap();
    for (name, text) in [
        ("passwatch.toml", &*configuration.to_string()),
        ("culprit-files", &regression.culprit_files.join("\n")),
        ("cases/bug/input", COMPILER),
        ("cases/bug/case.toml", "input = 'input'\ntargets = ['cc']\nexpect.stdout = \"right\\n\""),
    ] {
        fs::write(project.join(name), text).unwrap();
    }
    let mut bisect = Command::new(
        std::env::var("PASSWATCH").as_deref().unwrap_or(env!("CARGO_BIN_EXE_passwatch")),
    );
    bisect
        .args(["bisect", "bug", "--json", "--good", &regression.good, "--bad", &regression.bad])
        // The stand-in reads no source, so a watched build would look fresh at no cost.
        .args(["--launcher", "env"])
        .current_dir(project)
        .env("PASSWATCH_CACHE", project.join("cache"))
        .envs([("CULPRIT", &*regression.culprit), ("PASS", regression.pass())])
        .env("BROKEN_PERCENT", broken_percent.to_string());
    if let Some(marker) = repository.marker(regression) {
        let is_added = marker.is_added.to_string();
        bisect.envs([
            ("MARKED_FILE", marker.file),
            ("MARKER", marker.line),
            ("IS_ADDED", is_added),
        ]);
    }
    let output = bisect.output().unwrap();
    let progress = String::from_utf8_lossy(&output.stderr);
    let json: Value = serde_json::from_slice(&output.stdout).expect(&progress);
    if std::env::var_os("SHOW_PROGRESS").is_some() {
        eprintln!("{progress}");
    }
    let answer = &json["bisections"][0]["culprit"];
    let log = fs::read_to_string(project.join("builds")).unwrap();
    let build = |listed: &str| match listed {
        "/clean\n" => Build::Clean,
        _ => Build::After(listed.lines().map(str::to_owned).collect()),
    };
    Replay {
        builds: log.split("/build\n").skip(2).map(build).collect(),
        is_right: answer["id"] == *regression.culprit && answer["confirmed"] == true,
    }
}
