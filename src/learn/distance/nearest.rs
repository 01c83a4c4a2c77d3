//! Exact nearest neighbours: a k-d tree whose leaves are a few tiles.
//!
//! Queries that lie close together go down the tree as a group, so a leaf is fetched once for all
//! of them. With few features the boxes rule out most leaves; with many, this is a blocked scan.

use std::collections::BinaryHeap;
use std::ops::Range;

use super::{LANES, Tiles, point, squared_distances};
use crate::numeric::simd::vectorized;

const GROUP: usize = 256;
/// A box's distance is summed in another order than a point's, so it may round a little higher.
const SLACK: f32 = 0.999;

/// Ordered by distance, then by position, so the nearest are the same however they are found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Neighbor {
    /// The bits of a number that is not negative, which sort as it does.
    squared_distance: u32,
    pub position: u32,
}

impl Neighbor {
    pub fn squared_distance(self) -> f32 {
        f32::from_bits(self.squared_distance)
    }
}

pub struct KdTree {
    width: usize,
    /// The original position of each point of `tiles`.
    order: Vec<u32>,
    tiles: Tiles,
    /// The root comes last.
    nodes: Vec<Node>,
}

struct Node {
    points: Range<usize>,
    /// The least and the greatest value of each feature, padded with zeros.
    low: Vec<[f32; 8]>,
    high: Vec<[f32; 8]>,
    split: Option<Split>,
}

struct Split {
    feature: usize,
    value: f32,
    children: [usize; 2],
}

struct Query<'a> {
    point: &'a [f32],
    padded: Vec<[f32; 8]>,
    home: usize,
    found: BinaryHeap<Neighbor>,
    /// No point beyond this is among the nearest.
    reach: f32,
}

impl KdTree {
    /// There is at least one point.
    pub fn new(points: &[f32], width: usize) -> Self {
        let mut order: Vec<u32> = (0..(points.len() / width) as u32).collect();
        let mut nodes = Vec::new();
        grow(&mut nodes, &mut order, 0, points, width);
        let ordered = order.iter().map(|&at| point(points, width, at as usize));
        Self {
            width,
            tiles: Tiles::new(width, ordered),
            order,
            nodes,
        }
    }

    /// For each query, its `count` nearest points, nearest first.
    pub fn nearest(&self, queries: &[f32], count: usize) -> Vec<Vec<Neighbor>> {
        let homes = queries.chunks_exact(self.width).map(|q| self.home(q));
        let mut order: Vec<(usize, usize)> = homes.zip(0..).collect();
        order.sort_unstable();
        let groups = crate::learn::chunks::map(order.len(), GROUP, |group| {
            let query = |&(home, position): &(usize, usize)| Query {
                point: point(queries, self.width, position),
                padded: padded(point(queries, self.width, position)),
                home,
                found: BinaryHeap::with_capacity(count),
                reach: f32::MAX,
            };
            let mut group: Vec<Query> = order[group].iter().map(query).collect();
            vectorized(
                #[inline(always)]
                || self.search(&mut group, count),
            );
            let found = group.into_iter().map(|query| query.found.into_sorted_vec());
            found.collect::<Vec<_>>()
        });
        let mut nearest = vec![Vec::new(); order.len()];
        for (&(_, position), found) in order.iter().zip(groups.into_iter().flatten()) {
            nearest[position] = found;
        }
        nearest
    }

    fn home(&self, query: &[f32]) -> usize {
        let mut node = self.nodes.len() - 1;
        while let Some(split) = &self.nodes[node].split {
            node = split.children[usize::from(query[split.feature] >= split.value)];
        }
        node
    }

    #[inline(always)]
    fn search(&self, group: &mut [Query], count: usize) {
        for query in &mut *group {
            self.scan(&self.nodes[query.home], query, count);
        }
        // Each pending node has a range of `open`: the queries that reached its parent.
        let mut open: Vec<usize> = (0..group.len()).collect();
        let mut pending = vec![(self.nodes.len() - 1, 0..group.len())];
        while let Some((number, arrived)) = pending.pop() {
            let node = &self.nodes[number];
            open.truncate(arrived.end);
            for slot in arrived.clone() {
                let query = &mut group[open[slot]];
                if query.home != number && node.gap(&query.padded) * SLACK <= query.reach {
                    match node.split {
                        Some(_) => open.push(open[slot]),
                        None => self.scan(node, query, count),
                    }
                }
            }
            let reached = arrived.end..open.len();
            if let Some(split) = node.split.as_ref().filter(|_| !reached.is_empty()) {
                let middle = &group[open[reached.start + reached.len() / 2]];
                let near = usize::from(middle.point[split.feature] >= split.value);
                pending.push((split.children[1 - near], reached.clone()));
                pending.push((split.children[near], reached));
            }
        }
    }

    #[inline(always)]
    fn scan(&self, leaf: &Node, query: &mut Query, count: usize) {
        for start in leaf.points.clone().step_by(LANES) {
            let distances = squared_distances(self.tiles.tile(start / LANES), query.point);
            let mut within = 0_u64;
            for (lane, &distance) in distances.iter().enumerate() {
                within |= u64::from(distance <= query.reach) << lane;
            }
            while within != 0 {
                let lane = within.trailing_zeros() as usize;
                within &= within - 1;
                let neighbor = Neighbor {
                    squared_distance: distances[lane].to_bits(),
                    position: self.order[start + lane],
                };
                query.offer(neighbor, count);
            }
        }
    }
}

impl Query<'_> {
    #[inline(always)]
    fn offer(&mut self, neighbor: Neighbor, count: usize) {
        if self.found.len() < count {
            self.found.push(neighbor);
        } else if let Some(mut farthest) = self.found.peek_mut().filter(|far| neighbor < **far) {
            *farthest = neighbor;
        }
        if let Some(farthest) = self.found.peek().filter(|_| self.found.len() == count) {
            self.reach = farthest.squared_distance();
        }
    }
}

impl Node {
    /// The squared distance from a point to the box.
    #[inline(always)]
    fn gap(&self, point: &[[f32; 8]]) -> f32 {
        let mut sums = [0.0_f32; 8];
        for ((point, low), high) in point.iter().zip(&self.low).zip(&self.high) {
            for lane in 0..8 {
                let (value, low, high) = (point[lane], low[lane], high[lane]);
                let raised = if value > low { value } else { low };
                let gap = value - if raised < high { raised } else { high };
                sums[lane] = gap.mul_add(gap, sums[lane]);
            }
        }
        let [a, b, c, d, e, f, g, h] = sums;
        ((a + e) + (c + g)) + ((b + f) + (d + h))
    }
}

/// Adds the subtree over `order`, which starts at `start` of all points, and returns its root.
fn grow(
    nodes: &mut Vec<Node>,
    order: &mut [u32],
    start: usize,
    all: &[f32],
    width: usize,
) -> usize {
    let points = start..start + order.len();
    let at = |position: &u32| point(all, width, *position as usize);
    // Boxes rule out less as features are added, and then only cost time.
    let leaf = LANES * width.div_ceil(8).min(4);
    let ((low, high), split) = if order.len() <= leaf {
        (bounds(order.iter().map(at), width), None)
    } else {
        let (low, high) = bounds(order.iter().step_by(order.len() / 32).map(at), width);
        let spread = |j: usize| high.as_flattened()[j] - low.as_flattened()[j];
        let widest = (0..width).max_by(|&a, &b| spread(a).total_cmp(&spread(b)));
        let feature = widest.unwrap_or(0);
        let middle = (order.len() / 2).next_multiple_of(LANES);
        order.select_nth_unstable_by(middle, |a, b| at(a)[feature].total_cmp(&at(b)[feature]));
        let value = at(&order[middle])[feature];
        let (left, right) = order.split_at_mut(middle);
        let children = [(left, start), (right, start + middle)]
            .map(|(order, start)| grow(nodes, order, start, all, width));
        let corners = children
            .iter()
            .flat_map(|&c| [&nodes[c].low, &nodes[c].high]);
        let split = Split {
            feature,
            value,
            children,
        };
        let corners = corners.map(|corner| &corner.as_flattened()[..width]);
        (bounds(corners, width), Some(split))
    };
    nodes.push(Node {
        points,
        low,
        high,
        split,
    });
    nodes.len() - 1
}

type Corner = Vec<[f32; 8]>;

fn bounds<'a>(points: impl Iterator<Item = &'a [f32]>, width: usize) -> (Corner, Corner) {
    let (mut low, mut high) = (vec![f32::MAX; width], vec![f32::MIN; width]);
    for point in points {
        for ((low, high), &value) in low.iter_mut().zip(&mut high).zip(point) {
            (*low, *high) = (low.min(value), high.max(value));
        }
    }
    (padded(&low), padded(&high))
}

fn padded(point: &[f32]) -> Corner {
    let mut padded = vec![[0.0; 8]; point.len().div_ceil(8)];
    padded.as_flattened_mut()[..point.len()].copy_from_slice(point);
    padded
}
