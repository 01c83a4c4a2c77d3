//! Runs a function across symbols, on every cross-section.

use rayon::prelude::*;

use super::layout::{Block, Layout};
use crate::signal::formula::graph::TermId;
use crate::signal::formula::section::{Compare, Section, Workspace};

/// Each thread takes this many stretches of time, so that all end together.
const STRETCHES: usize = 8;

pub struct Comparison {
    pub compare: Compare,
    pub parameters: Vec<f64>,
    pub group: Option<TermId>,
    /// Whether anything reads its values outside the universe.
    pub serves_outsiders: bool,
}

/// Memory that one block leaves to the next.
#[derive(Default)]
struct Buffers {
    inputs: Vec<Vec<f64>>,
    results: Vec<f64>,
    workspace: Workspace,
}

impl Comparison {
    /// Each input, like the result, is a column for each symbol.
    pub(super) fn run(&self, layout: &Layout, inputs: &[Vec<&[f64]>]) -> Vec<Vec<f64>> {
        let blank = |column: &&[f64]| vec![0.0; column.len()];
        let mut results: Vec<Vec<f64>> = inputs[0].par_iter().map(blank).collect();
        let mut rest = Vec::from_iter(results.iter_mut().map(Vec::as_mut_slice));
        let length = (layout.blocks.len()).div_ceil(STRETCHES * rayon::current_num_threads());
        let mut stretches = Vec::new();
        for blocks in layout.blocks.chunks(length.max(1)) {
            let ends = blocks[0].rows.iter().zip(&blocks[blocks.len() - 1].rows);
            let own = rest.iter_mut().zip(ends).map(|(rest, (first, last))| {
                let rows = (last.end - first.start) as usize;
                rest.split_off_mut(..rows).unwrap_or_default()
            });
            stretches.push((blocks, Vec::from_iter(own)));
        }
        let stretches = stretches.into_par_iter();
        stretches.for_each_init(Buffers::default, |buffers, (blocks, mut results)| {
            for block in blocks {
                self.block(block, inputs, buffers);
                block.scatter(&buffers.results, &mut results);
            }
        });
        results
    }

    fn block(&self, block: &Block, columns: &[Vec<&[f64]>], buffers: &mut Buffers) {
        buffers.inputs.resize(columns.len(), Vec::new());
        for (columns, cells) in columns.iter().zip(&mut buffers.inputs) {
            block.gather(columns, cells);
        }
        if !self.serves_outsiders {
            for (x, &is_member) in buffers.inputs[0].iter_mut().zip(&block.is_member) {
                *x = if is_member { *x } else { f64::NAN };
            }
        }
        buffers.results.resize(block.is_member.len(), 0.0);
        buffers.results.push(f64::NAN);
        let mut inputs = Vec::new();
        for cells in &block.sections {
            inputs.clear();
            inputs.extend(buffers.inputs.iter().map(|input| &input[cells.clone()]));
            let mut section = Section {
                inputs: &inputs,
                is_member: &block.is_member[cells.clone()],
                workspace: &mut buffers.workspace,
            };
            (self.compare)(
                &mut buffers.results[cells.clone()],
                &mut section,
                &self.parameters,
            );
        }
    }
}
