//! Grows one tree depth first, dividing its rows as a [`Splitter`] directs.

use super::bins::Binned;
use super::masks::Rows;
use super::tree::{self, Node, Rule};

/// Fewer rows than this are not worth handing to another thread.
const TASK_ROWS: usize = 1 << 11;

pub enum Choice {
    Leaf(u32),
    Split(Rule),
    /// A split into these two leaves, whose rows need not be found.
    LastSplit(Rule, [u32; 2]),
}

pub trait Splitter: Sized + Send {
    /// What a node inherits from its parent.
    type State: Send;

    fn choose(&mut self, state: &mut Self::State, rows: &Rows) -> Choice;

    fn children(&mut self, parent: Self::State, rows: &[Rows; 2]) -> [Self::State; 2];

    /// A second splitter, if the tree is worth growing on several threads.
    fn fork(&self) -> Option<Self>;
}

pub fn grow<S: Splitter>(splitter: &mut S, x: &Binned, root: S::State, rows: Rows) -> Vec<Node> {
    let mut nodes = Vec::with_capacity(128);
    nodes.push(0);
    let mut growth = Growth { splitter, x, nodes };
    growth.fill(0, root, rows);
    growth.nodes
}

struct Growth<'a, S> {
    splitter: &'a mut S,
    x: &'a Binned,
    nodes: Vec<Node>,
}

impl<S: Splitter> Growth<'_, S> {
    fn fill(&mut self, at: usize, mut state: S::State, rows: Rows) {
        let rule = match self.splitter.choose(&mut state, &rows) {
            Choice::Leaf(value) => return self.nodes[at] = tree::leaf(value),
            Choice::LastSplit(rule, values) => {
                self.branch(at, rule, values.map(tree::leaf));
                return;
            }
            Choice::Split(rule) => rule,
        };
        let left = self.branch(at, rule, [0; 2]);
        let fork = self.splitter.fork().filter(|_| rows.count >= TASK_ROWS);
        let rows = rows.divide(rule, self.x.column(rule.feature.into()));
        let [left_state, right_state] = self.splitter.children(state, &rows);
        let [left_rows, right_rows] = rows;
        let Some(mut fork) = fork else {
            self.fill(left, left_state, left_rows);
            return self.fill(left + 1, right_state, right_rows);
        };
        let x = self.x;
        let ((), subtree) = rayon::join(
            || self.fill(left, left_state, left_rows),
            || grow(&mut fork, x, right_state, right_rows),
        );
        self.nodes[left + 1] = tree::moved(subtree[0], self.nodes.len() - (left + 2));
        self.nodes.extend(&subtree[1..]);
    }

    /// Returns the left child's place.
    fn branch(&mut self, at: usize, rule: Rule, children: [Node; 2]) -> usize {
        let left = self.nodes.len();
        self.nodes[at] = tree::branch(rule, left - at);
        self.nodes.extend(children);
        left
    }
}
