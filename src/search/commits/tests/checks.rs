//! Whole searches in histories that mislead: stale builds, cures on the way, and ends that are too near.

use super::*;

/// Plays a search along `length` commits, and returns it with its conclusion.
fn search_line(length: usize, verdict: impl Fn(Node) -> Verdict) -> (CommitSearch, Conclusion) {
    let mut search = regression(length);
    let conclusion = play(&mut search, &SLOW_BUILDS, 1, verdict).conclusion;
    (search, conclusion)
}

#[test]
fn stale_builds_and_stored_runs_convict_no_commit_and_cost_two_restarts_at_most() {
    for seed in 0..300 {
        let rng = &mut Rng::with_seed(seed);
        // The failure seems to begin elsewhere in used builds, and elsewhere again in stored runs.
        let [culprit, in_used_builds, in_stored_runs] = [(); 3].map(|()| rng.usize(1..=4));
        let (search_was_clean, may_build_in_part) = (rng.bool(), rng.bool());
        let claim = Claim::Commit { were_checked: false, search_was_clean, may_build_in_part };
        let mut distrust = Distrust::default();
        let answer = (0..3).find_map(|_| {
            let are_comparable = distrust.includes(Shortcut::UsedBuilds);
            let now = if are_comparable { culprit } else { in_used_builds };
            let seen = if distrust.includes(Shortcut::StoredRuns) { now } else { in_stored_runs };
            let named = search_line(4, |node| fails_if(node >= seen)).1.culprits()[0];
            if named != now && distrust.add(Shortcut::StoredRuns) {
                return None;
            }
            let builds = Builds { are_new: vec![false; 2], are_comparable, ..Builds::default() };
            let mut tree_fails = rng.bool();
            let holds = plan_controls(claim, &builds).0.into_iter().all(|(side, build)| {
                tree_fails = match build {
                    Build::Reused | Build::ReusedIfClean => named - side >= now,
                    Build::Incremental if named != culprit && rng.bool() => tree_fails,
                    _ => named - side >= culprit,
                };
                tree_fails == (side == 0)
            });
            (holds || !distrust.add(Shortcut::UsedBuilds)).then_some((named, holds))
        });
        assert_eq!(answer, Some((culprit, true)), "seed {seed}");
    }
}

#[test]
fn both_sides_are_always_run_and_only_a_clean_build_rules_out_stale_objects() {
    for bits in 0..64 {
        let [
            were_checked,
            search_was_clean,
            may_build_in_part,
            are_comparable,
            are_releases,
            are_trusted,
        ] = [0, 1, 2, 3, 4, 5].map(|bit| bits >> bit & 1 == 1);
        let claim = Claim::Commit { were_checked, search_was_clean, may_build_in_part };
        let builds = Builds {
            are_new: vec![true; 2],
            are_comparable,
            are_releases,
            are_trusted,
            made_last: 1,
        };
        let (controls, shown) = plan_controls(claim, &builds);
        assert!([0, 1].iter().all(|side| controls.iter().any(|it| it.0 == *side)), "{bits}");
        let is_clean = are_comparable || controls.contains(&(0, Build::Clean));
        assert!(is_clean || !shown.contains(&EdgeEvidence::FailsWithoutStaleObjects), "{bits}");
    }
}

#[test]
fn a_revert_among_many_later_changes_is_met_with_few_builds() {
    for seed in 0..200 {
        let rng = &mut Rng::with_seed(seed);
        let (revert, again) = (rng.usize(11..40), rng.usize(40..=64));
        let mut search = regression(64);
        let all: BTreeSet<Node> = (11..64).filter(|&it| it == revert || rng.u8(..4) == 0).collect();
        let (changes, none) = (all.len(), BTreeSet::new());
        let successors = Successors { taking_back: [revert].into(), all, ..Successors::default() };
        let verdict = |node| fails_if((10..revert).contains(&node) || node >= again);
        let on_culprit = |node| Ok::<_, ()>(rng.bool().then(|| verdict(node)));
        let later = successors.choose(false, &search.availability, &none, on_culprit).unwrap();
        assert_eq!(later.chosen.len() + later.tried_on_culprit + later.left_out, changes);
        assert!(later.chosen.len() <= 7 && later.reverts == [revert], "seed {seed}");
        search.record(10, Verdict::Bad);
        search.challenge_with(&later.chosen);
        assert_eq!(play(&mut search, &SLOW_BUILDS, 1, verdict).conclusion.culprits(), [again]);
    }
}

#[test]
fn steps_back_pass_broken_ends_and_reach_the_culprit_in_few_windows() {
    for seed in 0..40 {
        let rng = &mut Rng::with_seed(seed);
        // These count back from the bad end. The second step lands on a commit that does not build.
        let (culprit, broken) = (rng.usize(..300), 16 + 64);
        let mut length = 0;
        let named = (0..4).find_map(|taken| {
            length += step_length(taken, false);
            let (search, ending) = search_line(length, |node| match length - node {
                age if age == broken => Verdict::Skip,
                age => fails_if(age <= culprit),
            });
            let goes_on = search.next_move(&ending, Source::Steps, false) == Some(Move::StepBack);
            (!goes_on).then(|| ending.culprits())
        });
        assert!(named.unwrap().contains(&(length - culprit)), "seed {seed}");
    }
}
