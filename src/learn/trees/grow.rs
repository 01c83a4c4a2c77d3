//! Grows one tree depth first, dividing its rows as a [`Splitter`] directs.

use super::masks::Rows;
use super::rule::Rule;
use super::tree::{self, Leaf, Node};

/// Fewer rows than this are not worth handing to another thread.
const TASK_ROWS: usize = 1 << 11;

pub enum Choice {
    Leaf(Leaf),
    Split(Rule),
    /// A split into these two leaves, whose rows need not be found.
    LastSplit(Rule, [Leaf; 2]),
}

pub trait Splitter: Sized + Send {
    /// What a node inherits from its parent.
    type State: Send;

    fn choose(&mut self, state: &mut Self::State, rows: &Rows) -> Choice;

    /// The left child's rows and the right child's.
    fn divide(&self, rows: Rows, rule: &Rule) -> [Rows; 2];

    fn children(&mut self, parent: Self::State, rows: &[Rows; 2]) -> [Self::State; 2];

    /// A second splitter, if the tree is worth growing on several threads.
    fn fork(&self) -> Option<Self>;
}

pub fn grow<S: Splitter>(splitter: &mut S, root: S::State, rows: Rows) -> Vec<Node> {
    let mut nodes = Vec::with_capacity(128);
    nodes.push(0);
    let mut growth = Growth { splitter, nodes };
    growth.fill(0, root, rows);
    growth.nodes
}

struct Growth<'a, S> {
    splitter: &'a mut S,
    nodes: Vec<Node>,
}

impl<S: Splitter> Growth<'_, S> {
    fn fill(&mut self, at: usize, mut state: S::State, rows: Rows) {
        let rule = match self.splitter.choose(&mut state, &rows) {
            Choice::Leaf(leaf) => return self.nodes[at] = leaf.node(),
            Choice::LastSplit(rule, leaves) => {
                tree::branch(&mut self.nodes, at, &rule, leaves.map(Leaf::node));
                return;
            }
            Choice::Split(rule) => rule,
        };
        let left = tree::branch(&mut self.nodes, at, &rule, [0; 2]);
        let fork = self.splitter.fork().filter(|_| rows.count >= TASK_ROWS);
        let rows = self.splitter.divide(rows, &rule);
        let [left_state, right_state] = self.splitter.children(state, &rows);
        let [left_rows, right_rows] = rows;
        let Some(mut fork) = fork else {
            self.fill(left, left_state, left_rows);
            return self.fill(left + 1, right_state, right_rows);
        };
        let ((), subtree) = rayon::join(
            || self.fill(left, left_state, left_rows),
            || grow(&mut fork, right_state, right_rows),
        );
        self.nodes[left + 1] = tree::moved(subtree[0], self.nodes.len() - (left + 2));
        self.nodes.extend(&subtree[1..]);
    }
}
