//! A fitted tree as one flat array, and the way that rows find their leaves.
//!
//! A node is eight bytes. Parents come before their children, siblings lie side by side, and a
//! parent holds the distance to them, so a subtree can be moved without changes. A split on
//! categories keeps its set of bins in the four words after its children.

use std::hint::select_unpredictable;

use super::BLOCK;
use super::bins::Binned;
use super::rule::{BinSet, Rule, Test, Threshold};
use crate::table::Buffer;

/// A branch has its rule in the low half, and the distance to its left child in the high half.
/// A leaf has its cover and its value there.
pub type Node = u64;

pub type Tree = Buffer<Node>;

const LEAF: Node = 1 << 31;
const AMONG: Node = 1 << 25;

#[derive(Clone, Copy)]
pub struct Leaf {
    /// Each ensemble gives these bits its own meaning.
    pub value: u32,
    /// The weight of the training rows that reached it. Not negative.
    pub cover: f32,
}

pub enum Content {
    Leaf(Leaf),
    /// With the place of its left child.
    Branch(Rule, usize),
}

impl Leaf {
    pub fn node(self) -> Node {
        u64::from(self.value) << 32 | LEAF | u64::from(self.cover.to_bits())
    }
}

/// Makes `nodes[at]` a branch with these new children, and returns the left one's place.
pub fn branch(nodes: &mut Vec<Node>, at: usize, rule: &Rule, children: [Node; 2]) -> usize {
    let left = nodes.len();
    nodes.extend(children);
    let test = match rule.test {
        Test::Threshold(own) => u64::from(own.missing_right) << 24 | u64::from(own.last_left) << 16,
        Test::Among(set) => {
            nodes.extend(set.0);
            AMONG
        }
    };
    nodes[at] = ((left - at) as u64) << 32 | test | u64::from(rule.feature);
    left
}

pub fn content(tree: &[Node], at: usize) -> Content {
    let node = tree[at];
    if is_leaf(node) {
        return Content::Leaf(Leaf {
            value: payload(node),
            cover: f32::from_bits((node & !LEAF) as u32),
        });
    }
    let test = match node & AMONG {
        0 => Test::Threshold(threshold(node)),
        _ => Test::Among(set(tree, at)),
    };
    let feature = node as u16;
    Content::Branch(Rule { feature, test }, at + payload(node) as usize)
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
fn threshold(node: Node) -> Threshold {
    Threshold {
        last_left: (node >> 16) as u8,
        missing_right: node >> 24 & 1 == 1,
    }
}

#[inline(always)]
fn set(tree: &[Node], at: usize) -> BinSet {
    let words = tree[at + payload(tree[at]) as usize + 2..].first_chunk();
    BinSet(*words.expect("the set follows the children"))
}

/// Finds the leaves of one tree for blocks of rows.
pub struct Router<'a> {
    tree: &'a [Node],
    /// Where a byte can number the nodes: each branch, its left child and its rule, parents first.
    branches: Option<Vec<(u8, u8, Rule)>>,
}

impl<'a> Router<'a> {
    pub fn new(tree: &'a Tree) -> Self {
        let branches = (tree.len() <= 256).then(|| {
            let (mut branches, mut open) = (Vec::with_capacity(tree.len() / 2), vec![0]);
            while let Some(at) = open.pop() {
                if let Content::Branch(rule, left) = content(tree, at) {
                    branches.push((at as u8, left as u8, rule));
                    open.extend([left, left + 1]);
                }
            }
            branches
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
    for &(branch, left, ref rule) in branches {
        let bins = x.block(rule.feature.into(), block);
        // Each kind of test gets a loop of its own, so that a threshold's is in vectors.
        match rule.test {
            Test::Threshold(own) => {
                descend(&mut places, bins, [branch, left], |bin| own.goes_right(bin))
            }
            Test::Among(set) => descend(&mut places, bins, [branch, left], |bin| set.contains(bin)),
        }
    }
    places
}

#[inline(always)]
fn descend(
    places: &mut [u8; BLOCK],
    bins: &[u8; BLOCK],
    [branch, left]: [u8; 2],
    goes_right: impl Fn(u8) -> bool,
) {
    for (at, &bin) in places.iter_mut().zip(bins) {
        let child = left.wrapping_add(goes_right(bin).into());
        *at = select_unpredictable(*at == branch, child, *at);
    }
}

const WALKERS: usize = 8;

/// Follows several rows down in step, so that their loads overlap.
#[inline(always)]
fn walk(tree: &[Node], x: &Binned, first_row: usize) -> [u32; WALKERS] {
    let mut places = [0; WALKERS];
    loop {
        let mut all = LEAF;
        for (at, row) in places.iter_mut().zip(first_row..) {
            all &= tree[*at];
            // A row that has arrived takes a step of 0 by a rule that sends nothing right.
            let node = select_unpredictable(is_leaf(tree[*at]), 0xff << 16, tree[*at]);
            let bin = x.get(usize::from(node as u16), row);
            let right = match node & AMONG {
                0 => threshold(node).goes_right(bin),
                _ => set(tree, *at).contains(bin),
            };
            *at += payload(node) as usize + usize::from(right);
        }
        if is_leaf(all) {
            return places.map(|at| payload(tree[at]));
        }
    }
}
