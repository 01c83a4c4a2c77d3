//! One node's output: its rows, the rows of one fold, or one of its tables.

use std::sync::Arc;

use anyhow::Result;
use futures::executor::block_on;
use indexmap::IndexSet;

use super::{Engine, explained};
use crate::engine::evaluate::{Demand, Site};
use crate::engine::rows::unify;
use crate::engine::runtime::{Runtime, WantedDetails};
use crate::engine::sweep::folds_of;
use crate::engine::tasks::{Group, all, concurrently};
use crate::nodes::Edge;
use crate::nodes::lab::{Answer, Halt};
use crate::spec::{self, Configuration, SpecError, Step};
use crate::store::results::Access;
use crate::table::{Cell, Class, Column, Panel, ResultTable, Role};

/// The default is the test rows of all folds, or all rows of a node that has no folds.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// All that this fold sees, with a column `part`; or this fold's rows of a table.
    pub fold: Option<usize>,
    /// Such as `trades`, `history` or `trials`.
    pub table: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Shown {
    pub table: Table,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug)]
pub enum Table {
    Rows(Panel),
    Result(ResultTable),
}

impl Engine {
    /// Runs what the node needs.
    pub fn show(
        &self,
        configuration: &Configuration,
        node: &str,
        selection: &Selection,
    ) -> Result<Shown> {
        let step = configuration.step(node)?;
        self.ensure_allowed([step])?;
        let mut runtime = self.runtime(self.cache(), Access::ReadWrite)?;
        let table = block_on(async {
            Ok::<_, anyhow::Error>(match selection.fold {
                _ if selection.table.is_some() || step.output == Edge::Findings => {
                    Table::Result(table(&mut runtime, step, selection).await?)
                }
                Some(fold) => Table::Rows(fold_rows(&runtime, step, fold).await?),
                None => Table::Rows(
                    runtime
                        .panel(step, &runtime.outputs(std::slice::from_ref(step)).await?)
                        .await?,
                ),
            })
        });
        let warnings = runtime.journal.borrow().warnings();
        Ok(Shown {
            table: table?,
            warnings,
        })
    }
}

async fn fold_rows(runtime: &Runtime, step: &Arc<Step>, number: usize) -> Result<Panel> {
    if step.is_evaluator() {
        let error = SpecError::new(format!(
            "`{}` covers all folds at once, so it takes no `--fold`",
            step.name()
        ));
        return Err(error.into());
    }
    let most = std::cell::Cell::new(0);
    let one = async |group: Group| -> Answer<Panel> {
        let site = Site::new(runtime, group);
        let folds = folds_of(&site, step).await?;
        most.set(most.get().max(folds.len()));
        let fold = folds.get(number).ok_or(Halt::Skipped)?;
        let site = site.in_fold(fold, false);
        let mut rows = match step.output {
            Edge::Labels => site.labels_as_seen(step).await?,
            _ => runtime
                .tasks
                .value(&site.output(step, &Demand::Window(0)).await?)
                .await?
                .panel()
                .clone(),
        };
        for frame in &mut rows.frames {
            let parts: Vec<_> = frame
                .index
                .known
                .iter()
                .map(|&known| f64::from(fold.tests(known)))
                .collect();
            frame.columns.insert(
                0,
                Column::new("part", parts)
                    .with_role(Role::Class(Class::list(&[("train", 0), ("test", 0)]))),
            );
        }
        Ok(rows)
    };
    let groups = explained(step, runtime.groups(step).await)?;
    let mut panels = concurrently(runtime.width(), groups.into_iter().map(one)).await;
    panels.retain(|panel| !matches!(panel, Err(Halt::Skipped)));
    if panels.is_empty() && (1..=number).contains(&most.get()) {
        return Err(SpecError::new(format!(
            "there is no fold {number}; they go from 0 to {}",
            most.get() - 1
        ))
        .into());
    }
    Ok(unify(&explained(
        step,
        if panels.is_empty() {
            Err(Halt::Skipped)
        } else {
            all(panels)
        },
    )?))
}

/// A table that a conclusion holds stands alone; others are joined over symbols and folds.
async fn table(
    runtime: &mut Runtime,
    step: &Arc<Step>,
    selection: &Selection,
) -> Result<ResultTable> {
    let steps: Vec<_> = spec::scoring(step)
        .into_iter()
        .chain([step.clone()])
        .collect();
    runtime.wanted = WantedDetails {
        lineages: steps.iter().map(|step| step.lineage).collect(),
        everywhere: true,
    };
    let outputs = runtime.outputs(&steps).await?;
    for evaluator in steps.iter().filter(|step| step.is_evaluator()) {
        explained(evaluator, runtime.conclude(evaluator, &outputs).await)?;
    }

    let journal = runtime.journal.borrow();
    let places = steps
        .iter()
        .filter_map(|step| journal.page(step))
        .flat_map(|page| &page.details);
    let tables: Vec<_> = places
        .flat_map(|(place, all)| {
            all.iter()
                .flat_map(|d| &d.tables)
                .map(move |table| (place, table))
        })
        .collect();
    let names: IndexSet<_> = tables
        .iter()
        .map(|(_, table)| table.name.as_str())
        .collect();
    let wanted = selection
        .table
        .as_deref()
        .or(names.first().copied())
        .unwrap_or_default();
    if !names.contains(wanted) {
        let error = SpecError::new(format!("`{}` has no table `{wanted}`", step.name()));
        return Err(if names.is_empty() {
            error
        } else {
            error.among(wanted, names)
        }
        .into());
    }

    let mut columns: IndexSet<String> = IndexSet::new();
    let mut rows = Vec::new();
    for ((group, fold), table) in tables.into_iter().filter(|(_, table)| table.name == wanted) {
        if selection
            .fold
            .zip(*fold)
            .is_some_and(|(wanted, own)| wanted != own)
        {
            continue;
        }
        let place = [
            ("symbol", group.symbol().map(Cell::from)),
            ("fold", fold.map(Cell::from)),
        ];
        let lacks = |name: &str| table.columns.iter().all(|own| own != name);
        let place: Vec<_> = place
            .into_iter()
            .filter_map(|(name, cell)| cell.filter(|_| lacks(name)).map(|cell| (name, cell)))
            .collect();
        let names = place
            .iter()
            .map(|(name, _)| *name)
            .chain(table.columns.iter().map(String::as_str));
        let positions: Vec<_> = names
            .map(|name| columns.insert_full(name.to_owned()).0)
            .collect();
        for cells in &table.rows {
            let mut row = vec![Cell::Number(f64::NAN); columns.len()];
            for (position, cell) in positions
                .iter()
                .zip(place.iter().map(|(_, cell)| cell).chain(cells))
            {
                row[*position] = cell.clone();
            }
            rows.push(row);
        }
    }
    if let Some(fold) = selection.fold.filter(|_| columns.is_empty()) {
        return Err(SpecError::new(format!("the table `{wanted}` has no fold {fold}")).into());
    }
    rows.iter_mut()
        .for_each(|row| row.resize(columns.len(), Cell::Number(f64::NAN)));
    Ok(ResultTable {
        rows,
        ..ResultTable::new(wanted, columns)
    })
}
