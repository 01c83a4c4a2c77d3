//! A configuration's graph as SVG, with what each node computed and found in the cache.
//!
//! Nodes stand in layers by their longest path from a source. An edge that skips a layer gets a
//! lane of its own there, so that it passes behind no box.

use std::collections::HashMap;

use indexmap::IndexMap;
use maud::{Markup, html};

use crate::report::text::{self, shortened};
use crate::table::{Activity, NodeOutcome};

const WIDTH: usize = 132;
const BOX_HEIGHT: usize = 58;
const LAYER_GAP: usize = 32;
const ROW_GAP: usize = 14;

struct Layout {
    layers: Vec<usize>,
    /// The middle height of each node's box or lane, by layer and node.
    heights: HashMap<(usize, usize), usize>,
    bottom: usize,
}

pub fn draw(
    nodes: &IndexMap<&String, &NodeOutcome>,
    activity: &IndexMap<String, Activity>,
) -> Markup {
    let positions = |names: &[String]| {
        names
            .iter()
            .filter_map(|name| nodes.get_index_of(&name))
            .collect()
    };
    let inputs: Vec<Vec<usize>> = nodes.values().map(|node| positions(&node.inputs)).collect();
    let layout = Layout::new(&inputs);
    let width = layout
        .layers
        .iter()
        .max()
        .map_or(0, |&last| left(last) + WIDTH)
        + 2;
    html! {
        svg role="img" aria-label="Graph of nodes" width=(width) viewBox={ "0 0 " (width) " " (layout.bottom) } {
            @for (to, sources) in inputs.iter().enumerate() {
                @for &from in sources.iter().filter(|&&from| from < to) { path d=(layout.edge(from, to)) {} }
            }
            @for (position, (&name, node)) in nodes.iter().enumerate() {
                @let layer = layout.layers[position];
                @let top = layout.heights[&(layer, position)] - BOX_HEIGHT / 2;
                @let (state, time, tasks) = activity.get(name).map(describe).unwrap_or_default();
                g class=(state) transform={ "translate(" (left(layer)) " " (top) ")" } {
                    title { (name) " (" (node.kind) ") " (tasks) }
                    rect width=(WIDTH) height=(BOX_HEIGHT) rx="7" {}
                    @if !node.inputs.is_empty() { circle cy=(BOX_HEIGHT / 2) r="3" {} }
                    text.name x="10" y="19" { (shortened(name, 15)) }
                    text x="10" y="34" { (node.kind) }
                    text x=(WIDTH - 8) y="34" text-anchor="end" { (time) }
                    text x="10" y="49" { (shortened(&tasks, 22)) }
                }
            }
        }
    }
}

fn left(layer: usize) -> usize {
    1 + layer * (WIDTH + LAYER_GAP)
}

fn describe(activity: &Activity) -> (&'static str, String, String) {
    let counts = [
        (activity.failed, "failed"),
        (activity.ran, "ran"),
        (activity.cached, "cached"),
    ];
    let counts = counts.iter().filter(|(count, _)| *count > 0);
    let state = counts.clone().next().map_or("", |(_, state)| state);
    let time = match activity.seconds {
        _ if activity.ran == 0 => String::new(),
        seconds @ 1.0.. => format!("{seconds:.1} s"),
        seconds => format!("{} ms", (seconds * 1000.0).ceil()),
    };
    (
        state,
        time,
        text::join(counts.map(|(count, state)| format!("{count} {state}"))),
    )
}

impl Layout {
    /// `inputs` lists each node's, which come before it.
    fn new(inputs: &[Vec<usize>]) -> Self {
        let mut layers: Vec<usize> = Vec::new();
        let mut last_read = vec![0; inputs.len()];
        for sources in inputs {
            let layer = sources
                .iter()
                .filter_map(|&from| Some(layers.get(from)? + 1))
                .max()
                .unwrap_or(0);
            sources
                .iter()
                .for_each(|&from| last_read[from] = layer.max(last_read[from]));
            layers.push(layer);
        }
        let mut heights = HashMap::new();
        let mut bottom = 0;
        for layer in 0..=layers.iter().copied().max().unwrap_or(0) {
            let passes = |node: usize| layers[node] < layer && layer < last_read[node];
            let wish = |node: usize| {
                let sources = if passes(node) {
                    &[node][..]
                } else {
                    &inputs[node]
                };
                let before = sources
                    .iter()
                    .filter_map(|&from| heights.get(&(layer.wrapping_sub(1), from)));
                (before.copied().min().unwrap_or(0), passes(node), node)
            };
            let mut row: Vec<_> = (0..inputs.len())
                .filter(|&n| layers[n] == layer || passes(n))
                .map(wish)
                .collect();
            row.sort_unstable();
            let mut free = 1;
            for (wished, is_lane, node) in row {
                let half = if is_lane { 0 } else { BOX_HEIGHT / 2 };
                let middle = wished.max(free + half);
                heights.insert((layer, node), middle);
                bottom = bottom.max(middle + half + 2);
                free = middle + half + ROW_GAP;
            }
        }
        Self {
            layers,
            heights,
            bottom,
        }
    }

    fn edge(&self, from: usize, to: usize) -> String {
        let (first, last) = (self.layers[from], self.layers[to]);
        let mut height = self.heights[&(first, from)];
        let mut path = format!("M{} {height}", left(first) + WIDTH);
        for layer in first + 1..=last {
            let next = self.heights[&(layer, if layer == last { to } else { from })];
            let (x, bend) = (left(layer), left(layer) - LAYER_GAP / 2);
            path += &format!(
                "H{}C{bend} {height} {bend} {next} {x} {next}",
                x - LAYER_GAP
            );
            height = next;
        }
        path
    }
}
