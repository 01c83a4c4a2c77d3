//! Grows a tree to a number of leaves, always splitting the leaf that gains the most.

use super::masks::Rows;
use super::split::{Choice, GradientSplitter, State};
use crate::learn::trees::tree::{self, Leaf, Node};

/// A leaf that may yet be split.
struct Open {
    at: usize,
    state: State,
    rows: Rows,
}

pub fn grow(splitter: &mut GradientSplitter, root: State, rows: Rows, most: usize) -> Vec<Node> {
    let (mut nodes, mut leaves) = (vec![0], 1);
    // By rising gain. Of equal gains, the older is split first.
    let mut waiting = vec![Open {
        at: 0,
        state: root,
        rows,
    }];
    while let Some(mut own) = waiting.pop() {
        own.state.split.take_if(|_| leaves == most);
        leaves += usize::from(own.state.split.is_some());
        match splitter.settle(&mut own.state, &own.rows, leaves == most) {
            Choice::Leaf(leaf) => nodes[own.at] = leaf.node(),
            Choice::LastSplit(rule, children) => {
                tree::branch(&mut nodes, own.at, &rule, children.map(Leaf::node));
            }
            Choice::Split(split) => {
                let left = tree::branch(&mut nodes, own.at, &split.rule, [0; 2]);
                let children = splitter.children(own.state, own.rows, &split);
                for ((state, rows), at) in children.into_iter().zip(left..) {
                    let child = Open { at, state, rows };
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
        self.state
            .split
            .as_ref()
            .map_or(f64::INFINITY, |split| split.gain)
    }
}
