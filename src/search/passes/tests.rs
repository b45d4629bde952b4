use super::*;

const PASSES: usize = 40;
/// Each pass runs this many times, round and round.
const ROUNDS: usize = 10;

fn pipeline(role: impl Fn(usize) -> Role) -> Pipeline {
    let name = |pass| format!("p{pass}");
    let run = |run| PassRun { name: name(run % PASSES), role: role(run % PASSES) };
    let switch = |pass| Switch {
        name: name(pass),
        family: name(pass),
        role: role(pass),
        position: pass,
        active: true,
        fragile: false,
    };
    Pipeline {
        runs: (0..PASSES * ROUNDS).map(run).collect(),
        switches: (0..PASSES).map(switch).collect(),
        back_end: Some(BackEnd {
            name: "isel".to_owned(),
            position: PASSES * ROUNDS,
            feeder: None,
        }),
    }
}

fn plain() -> Pipeline {
    pipeline(|_| Role::Transforms)
}

/// Whether the counted run with this index happens.
fn happens(variation: &Variation, run: usize) -> bool {
    match variation {
        Variation::Limit(limit) | Variation::PlainBackEnd(limit) => run < *limit,
        Variation::Without(switches) => !switches.contains(&(run % PASSES)),
    }
}

fn fails_if(condition: bool) -> Response {
    if condition { Response::Fails } else { Response::Cured }
}

fn names(passes: &[usize]) -> Vec<String> {
    passes.iter().map(|pass| format!("p{pass}")).collect()
}

struct Played {
    found: Experiments,
    answer: Attribution,
    runs: u32,
}

/// The switches all take effect, and a second compiler meets the test.
fn play(pipeline: Pipeline, mut compiler: impl FnMut(&Variation) -> Response) -> Played {
    let mut search = Search::new(pipeline);
    search.record(Variation::UNCHANGED, Response::Fails);
    for runs in 1..5000 {
        match search.experiments() {
            Ok(found) => {
                let second = Evidence::Unoptimised(Reference::Second("cc".into()), Response::Cured);
                let answer = weigh(&[Evidence::Switched(found.clone()), second]);
                return Played { found, answer, runs };
            }
            Err(Request::Verify(variation)) => search.record_effect(variation, true),
            Err(Request::Run { variation, .. }) => {
                let response = compiler(&variation);
                search.record(variation, response);
            }
        }
    }
    panic!("the search does not end");
}

fn needs(found: &Experiments) -> Vec<Vec<String>> {
    found.cures.iter().map(|cure| cure.passes.clone()).collect()
}

#[test]
fn a_lone_faulty_run_is_confirmed_in_few_runs() {
    for faulty in 0..PASSES * ROUNDS {
        let Played { found, answer, runs } = play(plain(), |it| fails_if(happens(it, faulty)));
        assert_eq!(found.prefix.unwrap().failing, faulty + 1);
        assert_eq!(answer.passes, names(&[faulty % PASSES]));
        assert_eq!(answer.confidence, Confidence::Confirmed);
        assert_eq!(needs(&found), [answer.passes]);
        assert!(runs <= 18, "{runs} runs");
    }
}

#[test]
fn the_pass_that_only_exposes_a_fault_is_not_the_answer() {
    let role = |pass| match pass {
        2 => Role::Enables,
        30.. => Role::Exposes,
        _ => Role::Transforms,
    };
    let Played { found, answer, runs } = play(pipeline(role), |variation| {
        let exposed = (30..35).any(|run| happens(variation, run));
        fails_if(happens(variation, 2) && happens(variation, 12) && exposed)
    });
    assert_eq!(found.prefix.map(|it| (it.cured, it.failing)), Some((Some(30), 31)));
    assert_eq!(answer.passes, names(&[12]));
    assert!(runs <= 32, "{runs} runs");
}

#[test]
fn two_passes_that_make_the_same_mistake_are_both_named() {
    let compiler =
        |variation: &Variation| fails_if(happens(variation, 7) || happens(variation, 33));
    for pipeline in [plain(), Pipeline { runs: Vec::new(), ..plain() }] {
        assert_eq!(play(pipeline, compiler).answer.passes, names(&[7, 33]));
    }
}

#[test]
fn two_passes_that_each_cure_it_are_both_named() {
    let compiler =
        |variation: &Variation| fails_if(happens(variation, 7) && happens(variation, 33));
    for pipeline in [pipeline(|_| Role::Exposes), Pipeline { runs: Vec::new(), ..plain() }] {
        let answer = play(pipeline, compiler).answer;
        assert_eq!((answer.passes, answer.confidence), (names(&[7, 33]), Confidence::Likely));
    }
}

#[test]
fn a_clean_up_that_prepares_a_shared_mistake_does_not_take_the_blame() {
    let role = |pass| {
        if pass == 3 { Role::Exposes } else { Role::Transforms }
    };
    let Played { found, answer, .. } = play(pipeline(role), |variation| {
        fails_if(happens(variation, 3) && (happens(variation, 7) || happens(variation, 33)))
    });
    assert_eq!(answer.passes, names(&[7, 33]));
    assert_eq!(needs(&found), [names(&[7, 33]), names(&[3])]);
}

#[test]
fn a_failure_with_everything_off_is_in_no_optional_pass() {
    for pipeline in [plain(), Pipeline { runs: Vec::new(), ..plain() }] {
        assert_eq!(play(pipeline, |_| Response::Fails).answer.fault, Fault::NoOptionalPass);
    }
}

#[test]
fn a_pass_that_only_feeds_a_faulty_back_end_is_never_a_confident_answer() {
    let compiler = |variation: &Variation| {
        fails_if(happens(variation, 3) && !matches!(variation, Variation::PlainBackEnd(_)))
    };
    for role in [Role::Transforms, Role::Exposes, Role::Enables] {
        assert_eq!(play(pipeline(|_| role), compiler).answer.fault, Fault::BackEnd);
    }
    let answer = play(Pipeline { back_end: None, ..pipeline(|_| Role::Enables) }, compiler).answer;
    assert_eq!((answer.passes, answer.confidence), (names(&[3]), Confidence::Unconfirmed));
}

#[test]
fn a_run_that_breaks_in_another_way_is_no_verdict() {
    for faulty in 0..PASSES {
        let played = play(plain(), |variation| match variation {
            Variation::Limit(0 | 10..=20 | 200) => Response::Unclear,
            Variation::Without(switches) if switches.contains(&((faulty + 1) % PASSES)) => {
                Response::Unclear
            }
            _ => fails_if(happens(variation, faulty)),
        });
        assert_eq!(played.answer.passes, names(&[faulty]), "{:?}", played.found);
    }
}

#[test]
#[cfg_attr(not(feature = "slow-tests"), ignore = "slow")]
fn luck_is_seldom_taken_for_a_cure() {
    let mut random = fastrand::Rng::with_seed(1);
    for rate in [0.2, 0.5, 0.9] {
        let mut confidently_wrong = 0;
        for _ in 0..100 {
            let faulty = random.usize(..PASSES * ROUNDS);
            let compiler = |it: &Variation| fails_if(happens(it, faulty) && random.f64() < rate);
            let answer = play(plain(), compiler).answer;
            let is_wrong = answer.passes != names(&[faulty % PASSES]);
            confidently_wrong += u32::from(is_wrong && answer.confidence > Confidence::Unconfirmed);
        }
        assert!(confidently_wrong <= 2, "{confidently_wrong} in 100 at rate {rate}");
    }
}
