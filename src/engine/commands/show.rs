//! One node's output: its rows, the rows of one fold, or one of its tables.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::sync::Arc;

use arrow_array::RecordBatch;
use indexmap::IndexSet;

use super::Engine;
use crate::disk;
use crate::engine::Result;
use crate::engine::evaluate::{Demand, EvalContext, groups, plan_memory};
use crate::engine::runtime::{Runtime, WantedDetails};
use crate::engine::schedule::{Outputs, conclude, explained, folds_of};
use crate::engine::splits::unify;
use crate::nodes::Edge;
use crate::sources::export;
use crate::spec::{self, Configuration, SpecError, Step};
use crate::table::{Cell, Class, Column, Panel, ResultTable, Role};
use crate::tasks::{Group, Halt, TaskResult, all, concurrently};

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

impl Table {
    /// Whether a path ends in `.csv` or `.parquet`, so that [`Table::write`] will take it.
    pub fn check_path(path: &Path) -> Result<(), SpecError> {
        match has_extension(path, "csv") || has_extension(path, "parquet") {
            true => Ok(()),
            false => Err(SpecError::new(
                "`show` writes CSV, or with `--to` a .csv or .parquet file",
            )),
        }
    }

    /// Writes a `.csv` or `.parquet` file.
    pub fn write(&self, path: &Path) -> Result<()> {
        Self::check_path(path)?;
        let write = |file: File| match self {
            _ if has_extension(path, "csv") => self.csv(file),
            Table::Rows(panel) => export::write_parquet(panel, file),
            Table::Result(table) => export::write_table_parquet(table, file),
        };
        Ok(disk::replace(path, write)?)
    }

    /// At least one batch, all with the same columns.
    pub fn to_arrow(&self) -> Result<Vec<RecordBatch>> {
        Ok(match self {
            Table::Rows(panel) => export::batches(panel)?,
            Table::Result(table) => vec![table.to_arrow()?],
        })
    }

    pub fn write_csv(&self, out: impl Write) -> Result<()> {
        Ok(self.csv(out)?)
    }

    fn csv(&self, out: impl Write) -> anyhow::Result<()> {
        let mut out = BufWriter::with_capacity(1 << 16, out);
        match self {
            Table::Rows(panel) => export::write_csv(panel, &mut out)?,
            Table::Result(table) => export::write_table_csv(table, &mut out)?,
        }
        Ok(out.flush()?)
    }
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension()
        .is_some_and(|own| own.eq_ignore_ascii_case(extension))
}

impl Engine {
    /// Runs what the node needs. Showing a backtest or a model counts as a trial.
    pub fn show(
        &self,
        configuration: &Configuration,
        node: &str,
        selection: &Selection,
    ) -> Result<Shown> {
        let step = configuration.step(node)?;
        self.ensure_runnable([step])?;
        let call = self.call();
        let mut runtime = self.runtime(&call)?;
        let has_rows =
            step.output != Edge::Findings || step.traits.shows_rows && selection.fold.is_none();
        let table = call.wait(async {
            Ok(match selection.fold {
                _ if selection.table.is_some() || !has_rows => {
                    Table::Result(result_table(&mut runtime, step, selection).await?)
                }
                Some(fold) => Table::Rows(fold_rows(&runtime, step, fold).await?),
                None => {
                    let outputs = Outputs::of(&runtime, std::slice::from_ref(step)).await?;
                    Table::Rows(outputs.panel(&runtime, step).await?)
                }
            })
        })?;
        let mut warnings = runtime.collector.borrow().warnings();
        // One fold's rows hold no score, and counting them would fit every other fold.
        if selection.fold.is_none() || selection.table.is_some() {
            let seen = [(configuration, step)];
            warnings.extend(self.note_seen(&call, &runtime, &seen)?);
        }
        Ok(Shown { table, warnings })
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
    plan_memory(runtime, std::slice::from_ref(step)).await;
    let most = std::cell::Cell::new(0);
    let one = async |group: Group| -> TaskResult<Panel> {
        let at = EvalContext::new(runtime, group);
        let folds = folds_of(&at, step).await?;
        most.set(most.get().max(folds.len()));
        let fold = folds.get(number).ok_or(Halt::Skipped)?;
        let at = at.in_fold(fold, false);
        let mut rows = match step.output {
            Edge::Labels => at.labels_as_seen(step).await?,
            _ => runtime
                .tasks
                .value(&at.output(step, &Demand::Window(0)).await?)
                .await?
                .panel()
                .loaded(),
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
    let groups = explained(step, groups(runtime, step).await)?;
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
async fn result_table(
    runtime: &mut Runtime,
    step: &Arc<Step>,
    selection: &Selection,
) -> Result<ResultTable> {
    let steps: Vec<_> = spec::scoring(step)
        .into_iter()
        .chain([step.clone()])
        .collect();
    runtime.wanted = WantedDetails {
        steps: steps.iter().map(|step| step.key).collect(),
        everywhere: true,
        table: selection.table.clone(),
    };
    let outputs = Outputs::of(runtime, &steps).await?;
    for evaluator in steps.iter().filter(|step| step.is_evaluator()) {
        explained(evaluator, conclude(runtime, evaluator, &outputs).await)?;
    }

    let collector = runtime.collector.borrow();
    let places = steps
        .iter()
        .filter_map(|step| collector.of(step))
        .flat_map(|found| &found.details);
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
