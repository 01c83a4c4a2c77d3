//! A fitted tree as one flat array, and the way that rows find their leaves.
//!
//! A node is eight bytes. Parents come before their children, siblings lie side by side, and a
//! parent holds the distance to them, so a subtree can be moved without changes.

use std::hint::select_unpredictable;

use super::BLOCK;
use super::bins::Binned;
use crate::table::Buffer;

/// The test at a node: rows in bins `1..=last_left` go left, and missing ones as told.
#[derive(Clone, Copy, Debug)]
pub struct Rule {
    pub feature: u16,
    pub last_left: u8,
    pub missing_right: bool,
}

impl Rule {
    /// Subtracting one wraps the missing values' bin round to the highest.
    #[inline(always)]
    pub fn goes_right(self, bin: u8) -> bool {
        let shift = u8::from(self.missing_right);
        bin.wrapping_sub(shift) > self.last_left.wrapping_sub(shift)
    }
}

/// A rule in the low half, and in the high half the distance to the left child or a leaf's value.
pub type Node = u64;

const LEAF: Node = 1 << 31;

pub fn leaf(value: u32) -> Node {
    u64::from(value) << 32 | LEAF
}

pub fn branch(rule: Rule, distance: usize) -> Node {
    (distance as u64) << 32
        | u64::from(rule.missing_right) << 24
        | u64::from(rule.last_left) << 16
        | u64::from(rule.feature)
}

/// The same node, with its children `further` places further away.
pub fn moved(node: Node, further: usize) -> Node {
    match is_leaf(node) {
        true => node,
        false => node + ((further as u64) << 32),
    }
}

#[inline(always)]
fn is_leaf(node: Node) -> bool {
    node & LEAF != 0
}

#[inline(always)]
fn payload(node: Node) -> u32 {
    (node >> 32) as u32
}

#[inline(always)]
fn rule(node: Node) -> Rule {
    Rule {
        feature: node as u16,
        last_left: (node >> 16) as u8,
        missing_right: node >> 24 & 1 == 1,
    }
}

pub type Tree = Buffer<Node>;

/// Finds the leaves of one tree for blocks of rows.
pub struct Router<'a> {
    tree: &'a [Node],
    /// Where a byte can number the nodes: each branch, its left child and its rule.
    branches: Option<Vec<(u8, u8, Rule)>>,
}

impl<'a> Router<'a> {
    pub fn new(tree: &'a Tree) -> Self {
        let branches = (tree.len() <= 256).then(|| {
            let branches = tree.iter().zip(0..).filter(|(node, _)| !is_leaf(**node));
            let describe = |(&node, at)| (at as u8, (at + payload(node)) as u8, rule(node));
            branches.map(describe).collect()
        });
        Self { tree, branches }
    }

    /// The value of each row's leaf.
    #[inline(always)]
    pub fn leaves(&self, x: &Binned, block: usize) -> [u32; BLOCK] {
        let mut values = [0; BLOCK];
        match &self.branches {
            Some(branches) => {
                for (value, at) in values.iter_mut().zip(sweep(branches, x, block)) {
                    *value = payload(self.tree[usize::from(at)]);
                }
            }
            None => {
                for (part, values) in values.as_chunks_mut().0.iter_mut().enumerate() {
                    *values = walk(self.tree, x, block * BLOCK + part * WALKERS);
                }
            }
        }
        values
    }
}

/// Puts every branch's test to every row. A vector tests dozens of rows at once, so for a small
/// tree this beats following each row's own path.
#[inline(always)]
fn sweep(branches: &[(u8, u8, Rule)], x: &Binned, block: usize) -> [u8; BLOCK] {
    let mut places = [0; BLOCK];
    for &(branch, left, rule) in branches {
        let bins = x.block(rule.feature.into(), block);
        for (at, &bin) in places.iter_mut().zip(bins) {
            let child = left.wrapping_add(rule.goes_right(bin).into());
            *at = select_unpredictable(*at == branch, child, *at);
        }
    }
    places
}

const WALKERS: usize = 8;

/// Follows several rows down in step, so that their loads overlap.
#[inline(always)]
fn walk(tree: &[Node], x: &Binned, first_row: usize) -> [u32; WALKERS] {
    let mut places = [0; WALKERS];
    loop {
        let mut all = LEAF;
        for (at, row) in places.iter_mut().zip(first_row..) {
            let node = tree[*at];
            let right = rule(node).goes_right(x.get(rule(node).feature.into(), row));
            let step = payload(node) as usize + usize::from(right);
            *at += select_unpredictable(is_leaf(node), 0, step);
            all &= node;
        }
        if is_leaf(all) {
            return places.map(|at| payload(tree[at]));
        }
    }
}
