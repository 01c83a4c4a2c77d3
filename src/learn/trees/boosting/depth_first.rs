//! Grows a tree until no node gains by a split, one subtree after the other or side by side.

use super::masks::Rows;
use super::split::{Choice, GradientSplitter, State};
use crate::learn::trees::tree::{self, Leaf, Node};

/// Fewer rows than this are not worth handing to another thread.
const TASK_ROWS: usize = 1 << 8;

pub fn grow(splitter: &mut GradientSplitter, root: State, rows: Rows) -> Vec<Node> {
    let mut nodes = Vec::with_capacity(128);
    nodes.push(0);
    fill(splitter, &mut nodes, 0, root, rows);
    nodes
}

fn fill(
    splitter: &mut GradientSplitter,
    nodes: &mut Vec<Node>,
    at: usize,
    mut state: State,
    rows: Rows,
) {
    let split = match splitter.settle(&mut state, &rows, false) {
        Choice::Leaf(leaf) => return nodes[at] = leaf.node(),
        Choice::LastSplit(rule, leaves) => {
            tree::branch(nodes, at, &rule, leaves.map(Leaf::node));
            return;
        }
        Choice::Split(split) => split,
    };
    let left = tree::branch(nodes, at, &split.rule, [0; 2]);
    let is_small = rows.count < TASK_ROWS || !splitter.is_large();
    let [(left_state, left_rows), (right_state, right_rows)] =
        splitter.children(state, rows, &split);
    if is_small {
        fill(splitter, nodes, left, left_state, left_rows);
        return fill(splitter, nodes, left + 1, right_state, right_rows);
    }
    let subtree = splitter.join(
        |own| fill(own, nodes, left, left_state, left_rows),
        |own| grow(own, right_state, right_rows),
    );
    nodes[left + 1] = tree::moved(subtree[0], nodes.len() - (left + 2));
    nodes.extend(&subtree[1..]);
}
