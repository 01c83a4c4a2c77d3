//! Grows one tree depth first, dividing its list of rows as a [`Splitter`] directs.
//!
//! A node's rows are one stretch of a list. Dividing them writes the same stretch of a spare list,
//! the left child's from the front and the right child's from the back; then the lists swap roles.

use super::bins::Binned;
use super::tree::{self, Node, Rule};

/// Fewer rows than this are not worth handing to another thread.
const TASK_ROWS: usize = 1 << 13;

pub enum Choice {
    Leaf(u32),
    Split(Rule),
    /// A split into these two leaves, whose rows need not be found.
    LastSplit(Rule, [u32; 2]),
}

pub trait Splitter: Sized + Send {
    /// What a node inherits from its parent.
    type State: Send;

    fn choose(&mut self, state: &mut Self::State, rows: &[u32]) -> Choice;

    fn children(&self, parent: Self::State, rows: [&[u32]; 2]) -> [Self::State; 2];

    /// A second splitter, if the tree is worth growing on several threads.
    fn fork(&self) -> Option<Self>;
}

/// Leaves `rows` and `spare`, which is as long, in disorder.
pub fn grow<S: Splitter>(
    splitter: &mut S,
    x: &Binned,
    root: S::State,
    rows: &mut [u32],
    spare: &mut [u32],
) -> Vec<Node> {
    let mut nodes = Vec::with_capacity(128);
    nodes.push(0);
    let mut growth = Growth { splitter, x, nodes };
    growth.fill(0, root, rows, spare);
    growth.nodes
}

struct Growth<'a, S> {
    splitter: &'a mut S,
    x: &'a Binned,
    nodes: Vec<Node>,
}

impl<S: Splitter> Growth<'_, S> {
    fn fill(&mut self, at: usize, mut state: S::State, rows: &mut [u32], spare: &mut [u32]) {
        let rule = match self.splitter.choose(&mut state, rows) {
            Choice::Leaf(value) => return self.nodes[at] = tree::leaf(value),
            Choice::LastSplit(rule, values) => {
                self.branch(at, rule, values.map(tree::leaf));
                return;
            }
            Choice::Split(rule) => rule,
        };
        let left = self.branch(at, rule, [0; 2]);
        let fork = self.splitter.fork().filter(|_| rows.len() >= TASK_ROWS);
        let column = self.x.column(rule.feature.into());
        let count = match fork {
            Some(_) => divide_in_parallel(rule, column, rows, spare),
            None => divide(rule, column, rows, spare),
        };
        let (left_rows, right_rows) = spare.split_at_mut(count);
        let (left_spare, right_spare) = rows.split_at_mut(count);
        let [left_state, right_state] = self.splitter.children(state, [left_rows, right_rows]);
        let Some(mut fork) = fork else {
            self.fill(left, left_state, left_rows, left_spare);
            return self.fill(left + 1, right_state, right_rows, right_spare);
        };
        let x = self.x;
        let ((), subtree) = rayon::join(
            || self.fill(left, left_state, left_rows, left_spare),
            || grow(&mut fork, x, right_state, right_rows, right_spare),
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

/// Writes each row to both ends and moves on at one, so nothing branches on the data.
/// Returns how many go left.
fn divide(rule: Rule, column: &[u8], rows: &[u32], divided: &mut [u32]) -> usize {
    let (mut front, mut back) = (0, rows.len().wrapping_sub(1));
    for &row in rows {
        let right = usize::from(rule.goes_right(column[row as usize]));
        divided[front] = row;
        divided[back] = row;
        front += 1 - right;
        back = back.wrapping_sub(right);
    }
    front
}

/// Divides each half, then trades the first half's right rows for the second half's left ones.
fn divide_in_parallel(rule: Rule, column: &[u8], rows: &[u32], divided: &mut [u32]) -> usize {
    if rows.len() < 8 * TASK_ROWS {
        return divide(rule, column, rows, divided);
    }
    let half = rows.len() / 2;
    let (first, second) = divided.split_at_mut(half);
    let (first_left, second_left) = rayon::join(
        || divide_in_parallel(rule, column, &rows[..half], first),
        || divide_in_parallel(rule, column, &rows[half..], second),
    );
    let traded = second_left.min(half - first_left);
    first[first_left..][..traded].swap_with_slice(&mut second[second_left - traded..second_left]);
    first_left + second_left
}
