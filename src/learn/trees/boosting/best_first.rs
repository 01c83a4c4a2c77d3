//! Grows a tree to a number of leaves, always splitting the leaf that gains the most.

use super::split::{GradientSplitter, Split, State};
use crate::learn::trees::grow::{Choice, Splitter};
use crate::learn::trees::masks::Rows;
use crate::learn::trees::tree::{self, Leaf, Node};

/// A leaf that may yet be split.
struct Open {
    at: usize,
    state: State,
    rows: Rows,
    split: Option<Split>,
}

pub fn grow(splitter: &mut GradientSplitter, root: State, rows: Rows, most: usize) -> Vec<Node> {
    let open = |splitter: &GradientSplitter, at, state, rows| Open {
        split: splitter.best_split(&state),
        at,
        state,
        rows,
    };
    let (mut nodes, mut leaves) = (vec![0], 1);
    // By rising gain. Of equal gains, the older is split first.
    let mut waiting = vec![open(splitter, 0, root, rows)];
    while let Some(mut own) = waiting.pop() {
        let split = own.split.filter(|_| leaves < most);
        leaves += usize::from(split.is_some());
        match splitter.settle(&mut own.state, &own.rows, split, leaves == most) {
            Choice::Leaf(leaf) => nodes[own.at] = leaf.node(),
            Choice::LastSplit(rule, children) => {
                tree::branch(&mut nodes, own.at, &rule, children.map(Leaf::node));
            }
            Choice::Split(rule) => {
                let left = tree::branch(&mut nodes, own.at, &rule, [0; 2]);
                let rows = splitter.divide(own.rows, &rule);
                let states = splitter.children(own.state, &rows);
                for ((state, rows), at) in states.into_iter().zip(rows).zip(left..) {
                    let child = open(splitter, at, state, rows);
                    let place = waiting.partition_point(|other| other.gain() < child.gain());
                    waiting.insert(place, child);
                }
            }
        }
    }
    nodes
}

impl Open {
    /// One that cannot be split comes first, which frees its histogram.
    fn gain(&self) -> f64 {
        self.split
            .as_ref()
            .map_or(f64::INFINITY, |split| split.gain)
    }
}
