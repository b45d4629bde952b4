//! Which builds are made and run to check an answer, and what is still believed if they contradict it.

use super::certainty::EdgeEvidence;

const BAD: usize = 0;
const GOOD: usize = 1;

/// What an edge says of its sides. The bad side comes first, then the good one, then any others.
#[derive(Clone, Copy, Debug)]
pub enum Claim {
    /// There is one side, and it behaves as it was seen to.
    End,
    /// The sides differ by their source, and not by the machine that built them.
    Difference,
    /// The commits between the sides switch the failure on, and no stale object does.
    Commit {
        /// An earlier command has held these very builds against new ones.
        were_checked: bool,
        /// No build of the whole search could hold stale objects.
        search_was_clean: bool,
        /// A build could follow one of the commit's changes and miss another.
        may_build_in_part: bool,
    },
}

/// What is known of the builds on which the sides were judged.
#[derive(Clone, Debug, Default)]
pub struct Builds {
    /// For each side, whether this command made its build.
    pub are_new: Vec<bool>,
    /// One command made them all, and none can hold stale objects.
    pub are_comparable: bool,
    pub are_releases: bool,
    pub are_trusted: bool,
    /// The work tree has just built so many of these: the good side, and then the bad one.
    pub made_last: usize,
}

/// The build that a control runs on. The last three are made for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Build {
    Reused,
    ReusedIfClean,
    Clean,
    Fresh,
    Incremental,
}

/// The sides to run in turn, and what it shows if each comes out as it did before.
pub type Plan = (Vec<(usize, Build)>, Vec<EdgeEvidence>);

pub fn plan_controls(claim: Claim, builds: &Builds) -> Plan {
    use EdgeEvidence::*;
    let sides = 0..builds.are_new.len();
    let to_and_fro = |build| {
        let way = [GOOD, BAD].into_iter().chain(GOOD..sides.end);
        way.map(|side| (side, build)).collect::<Vec<_>>()
    };
    match claim {
        Claim::End if builds.are_comparable && builds.are_new[0] => Plan::default(),
        Claim::End => (vec![(0, Build::ReusedIfClean)], Vec::new()),
        Claim::Difference => {
            let build = if builds.are_trusted { Build::Incremental } else { Build::Clean };
            let older = sides.filter(|&side| !builds.are_new[side] && !builds.are_releases);
            (older.map(|side| (side, build)).collect(), Vec::new())
        }
        _ if builds.are_releases => (to_and_fro(Build::ReusedIfClean), vec![Switches, Releases]),
        _ if builds.are_comparable => {
            (to_and_fro(Build::ReusedIfClean), vec![Switches, FailsWithoutStaleObjects])
        }
        Claim::Commit { were_checked: true, .. } => {
            let shown = [Switches, BuildsCheckedEarlier].into_iter();
            let trusted = builds.are_trusted.then_some(BuildsTrusted);
            (to_and_fro(Build::Reused), shown.chain(trusted).collect())
        }
        _ if builds.are_trusted => {
            let mut controls = to_and_fro(Build::Incremental);
            controls[..builds.made_last].iter_mut().for_each(|(_, build)| *build = Build::Reused);
            (controls, vec![Switches, BuildsTrusted])
        }
        // Only the machine is in doubt, so each side is made again from nothing older.
        Claim::Commit { search_was_clean: true, .. } => {
            let build = |side| if side == BAD { Build::Clean } else { Build::Fresh };
            let controls = sides.map(|side| (side, build(side)));
            (controls.collect(), vec![Switches, FailsWithoutStaleObjects])
        }
        // The tree starts as a clean build of the bad side, so no older object has a part in either.
        Claim::Commit { may_build_in_part, .. } => {
            let last = if may_build_in_part { Build::Clean } else { Build::Incremental };
            let way = [(BAD, Build::Clean), (GOOD, Build::Incremental), (BAD, Build::Incremental)];
            let controls = way.into_iter().chain((GOOD..sides.end).map(|side| (side, last)));
            (controls.collect(), vec![Switches, FailsWithoutStaleObjects])
        }
    }
}

/// What a search takes on trust, to save work.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shortcut {
    StoredRuns,
    /// Builds of earlier commands, and builds in a used tree.
    UsedBuilds,
}

/// The shortcuts that have misled a search.
#[derive(Default)]
pub struct Distrust(Vec<Shortcut>);

impl Distrust {
    pub fn includes(&self, shortcut: Shortcut) -> bool {
        self.0.contains(&shortcut)
    }

    /// Returns true if the search must start over, which it does once for each shortcut.
    pub fn add(&mut self, shortcut: Shortcut) -> bool {
        let is_new = !self.includes(shortcut);
        self.0.push(shortcut);
        is_new
    }
}
