use fastrand::Rng;

use super::*;
use crate::search::trials::{Response, Trials};
use crate::stats::Tally;

const ROUNDS: u64 = 300;

/// Returns the answer and the number of trials.
fn play(
    count: usize,
    mut world: impl FnMut(&[usize]) -> Option<bool>,
) -> (Result<Vec<usize>, Doubt>, u32) {
    let mut trials = 0;
    let answer = smallest(count, 8, |set| {
        assert!(set.is_sorted() && set.iter().all(|item| *item < count), "{set:?}");
        trials += 1;
        Ok(world(set))
    });
    (answer.unwrap(), trials)
}

fn pick(random: &mut Rng, count: usize, size: usize) -> Vec<usize> {
    let mut set = random.choose_multiple(0..count, size);
    set.sort_unstable();
    set
}

fn holds(set: &[usize], needed: &[usize]) -> bool {
    needed.iter().all(|item| set.contains(item))
}

#[test]
fn items_that_only_act_together_are_found_in_one_halving_each() {
    for mut random in (0..ROUNDS).map(Rng::with_seed) {
        let (count, size) = (random.usize(1..300), random.usize(1..=3));
        let needed = pick(&mut random, count, size);
        let (answer, trials) = play(count, |set| Some(holds(set, &needed)));
        assert!(trials <= needed.len() as u32 * (count.next_power_of_two().ilog2() + 2));
        assert_eq!(answer, Ok(needed));
    }
    assert_eq!(play(20, |set| Some(set.len() == 20)).0, Err(Doubt::TooMany));
}

#[test]
fn in_any_steady_world_an_answer_has_the_effect_and_needs_each_member() {
    for seed in 0..ROUNDS {
        let world = |set: &[usize]| {
            let mask: u64 = set.iter().map(|item| 1 << item).sum();
            set.len() == 7 || !set.is_empty() && Rng::with_seed(seed << 8 | mask).bool()
        };
        let answer = play(7, |set| Some(world(set))).0.unwrap();
        assert!(world(&answer));
        assert!((0..answer.len()).all(|index| !world(&without_member(&answer, index))));
    }
}

#[test]
fn trials_with_no_verdict_are_gone_round_or_owned_up_to() {
    let mut found = 0;
    for mut random in (0..ROUNDS).map(Rng::with_seed) {
        let (culprit, broken) = (random.usize(..100), pick(&mut random, 99, 10));
        let is_broken = |set: &[usize]| broken.iter().any(|size| size + 2 == set.len());
        let answer = play(100, |set| (!is_broken(set)).then(|| set.contains(&culprit))).0;
        assert!([Ok(vec![culprit]), Err(Doubt::NoVerdict)].contains(&answer));
        found += u64::from(answer.is_ok());
    }
    assert!(found > ROUNDS * 7 / 10, "{found}");
}

#[test]
fn a_test_that_fails_at_random_seldom_names_anything() {
    let named = (0..ROUNDS).map(Rng::with_seed).filter_map(|mut random| {
        let mut trials = Trials::one_by_one(Vec::from_iter(0..50), Tally::FAILURE, |_, _| {
            Ok(if random.bool() { Response::Fails } else { Response::Cured })
        });
        trials.smallest(50, 8, Response::Fails, <[usize]>::to_vec).unwrap().ok()
    });
    assert!(named.count() <= ROUNDS as usize / 30);
}

#[test]
fn the_first_transformation_is_found_without_knowing_how_many_there_are() {
    let search = |first| {
        let has_effect = |count| Ok(Some(count >= first));
        Boundary::by_growing(has_effect).unwrap()?.narrowed(has_effect).unwrap().exact()
    };
    for mut random in (0..ROUNDS).map(Rng::with_seed) {
        let digits = random.u32(1..20);
        let first = random.usize(1..=1 << digits);
        assert_eq!(search(first), Some(first));
    }
    assert_eq!(search(usize::MAX), None);
}
