//! What the runs so far say: which revisions are old or new, and which suspects are left.

use super::graph::{Node, NodeSet};
use super::{CommitSearch, Goal};
use crate::stats::Noise;

/// One reading of a search's runs. It is made anew after each run, so no verdict is final.
pub(super) struct Reading<'a> {
    pub search: &'a CommitSearch,
    pub noise: Noise,
    /// Revisions that behave like the old end.
    pub old: Vec<Node>,
    /// Revisions that behave like the new end.
    pub new: Vec<Node>,
    /// Revisions that behave like the new end, and have a descendant that does not.
    pub superseded: Vec<Node>,
    /// The start of the latest stretch of `new`. The culprit is this commit or an ancestor.
    pub tip: Node,
    /// The ancestors of `tip` that no revision of `old` clears.
    pub suspects: NodeSet,
    /// Branches that left history where it already behaved like the new end. Runs there prove nothing.
    pub inherited: NodeSet,
}

impl CommitSearch {
    /// Returns the tested revisions that bound the answer: those that fail, and those that do not.
    pub fn sides(&self) -> (Vec<Node>, Vec<Node>) {
        Reading::of(self).sides()
    }

    pub fn suspects_left(&self) -> usize {
        Reading::of(self).suspects.count_ones(..)
    }

    /// Returns each stretch before the answer in which the new end's behaviour came and went: the
    /// first revision seen with it, and the first seen without it again.
    pub fn earlier_episodes(&self) -> Vec<(Node, Node)> {
        let reading = Reading::of(self);
        let ended_by = |&first: &Node| {
            Some((first, *reading.old.iter().find(|&&later| self.is_ancestor(first, later))?))
        };
        let mut episodes: Vec<_> = reading.superseded.iter().filter_map(ended_by).collect();
        episodes.dedup_by_key(|(_, end)| *end);
        episodes
    }
}

impl<'a> Reading<'a> {
    pub fn of(search: &'a CommitSearch) -> Self {
        let noise = search.noise();
        let tested = search.tested.iter().filter(|(_, tested)| tested.tally.runs() > 0);
        let is_new = |&node: &Node| {
            noise.shows_fault(search.tally(node)) == (search.goal == Goal::Regression)
        };
        let (mut new, mut old): (Vec<Node>, Vec<Node>) =
            tested.map(|(&node, _)| node).partition(is_new);
        let inherited = inherited(search, &new);
        old.retain(|&node| !inherited.contains(node));
        new.retain(|&node| !inherited.contains(node));
        let graph = &search.graph;
        new.retain(|node| graph.suspects().contains(node));
        let tip = latest_edge(search, &old, &new);
        old.retain(|&node| !search.is_ancestor(tip, node));
        let (superseded, new) = new.iter().partition(|&&node| {
            node != tip && old.iter().any(|&later| search.is_ancestor(node, later))
        });
        let mut suspects = match search.tested.get(&tip) {
            Some(seen) => seen.ancestors.clone(),
            None => graph.ancestors(tip),
        };
        suspects.remove_range(..graph.suspects().start);
        old.iter().for_each(|node| suspects.difference_with(&search.tested[node].ancestors));
        suspects.insert(tip);
        Self { search, noise, old, new, superseded, tip, suspects, inherited }
    }

    /// The old revisions that bound the suspects: those that no other old one descends from.
    pub fn frontier(&self) -> impl Iterator<Item = Node> + '_ {
        self.old.iter().copied().filter(|&node| {
            !self.old.iter().any(|&later| later != node && self.search.is_ancestor(node, later))
        })
    }

    pub fn sides(&self) -> (Vec<Node>, Vec<Node>) {
        let tip = Vec::from_iter(self.new.contains(&self.tip).then_some(self.tip));
        match self.search.goal {
            Goal::Regression => (tip, self.old_side()),
            Goal::Fix => (self.old_side(), tip),
        }
    }

    /// Returns the tested revisions on the old side of the answer, the nearest first.
    fn old_side(&self) -> Vec<Node> {
        let parents = self.search.graph.parents(self.tip).iter().copied();
        let tested: Vec<Node> = parents.clone().filter(|node| self.old.contains(node)).collect();
        if tested.len() == parents.len() && !tested.is_empty() {
            return tested;
        }
        let mut frontier: Vec<Node> = self.frontier().collect();
        frontier.reverse();
        frontier
    }

    /// Returns the challengers that seem to share the tip's behaviour.
    pub fn challengers(&self) -> impl Iterator<Item = Node> + '_ {
        let agrees = |node: &Node| {
            self.new.contains(node) && *node != self.tip && self.search.is_ancestor(self.tip, *node)
        };
        self.search.testable_challengers().filter(agrees)
    }

    pub fn is_untried(&self, node: Node) -> bool {
        !self.search.tested.contains_key(&node)
            && !self.search.broken.contains(node)
            && !self.inherited.contains(node)
    }

    /// Whether a run that was really made shows that `node` is from before the change.
    pub fn is_cleared(&self, node: Node) -> bool {
        let graph = &self.search.graph;
        let below_old_end = !graph.suspects().contains(&node)
            && graph.old_ends().iter().any(|end| self.old.contains(end));
        let below_old = self.old.iter().any(|&old| self.search.is_ancestor(node, old));
        (below_old_end || below_old) && !self.inherited.contains(node)
    }
}

/// Walks back from the new end for as long as revisions behave like it. What a later revision no
/// longer shows cannot explain the new end. Should that one only have been lucky, its repeats will tell.
fn latest_edge(search: &CommitSearch, old: &[Node], new: &[Node]) -> Node {
    let mut tip = search.graph.new_end();
    let leads_to = |earlier: Node, tip: Node| {
        let is_between =
            |&node: &Node| search.is_ancestor(earlier, node) && search.is_ancestor(node, tip);
        let is_parent = search.graph.parents(tip).contains(&earlier);
        earlier != tip
            && search.is_ancestor(earlier, tip)
            && (is_parent || !old.iter().any(is_between))
    };
    while let Some(&earlier) = new.iter().find(|&&earlier| leads_to(earlier, tip)) {
        tip = earlier;
    }
    tip
}

fn inherited(search: &CommitSearch, like_new_end: &[Node]) -> NodeSet {
    let graph = &search.graph;
    let outside = like_new_end.iter().copied().filter(|node| !graph.suspects().contains(node));
    let forks: Vec<Node> = outside.filter(|node| !graph.old_ends().contains(node)).collect();
    if forks.is_empty() {
        return NodeSet::with_capacity(graph.len());
    }
    let mut branches = graph.descendants(&forks);
    branches.difference_with(&graph.descendants(graph.old_ends()));
    branches
}
