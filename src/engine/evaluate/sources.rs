//! Reads a source: each part by its content, then each symbol from its pieces.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use anyhow::{Context as _, anyhow};
use futures::FutureExt;

use crate::engine::rows::rewrite_after;
use crate::engine::runtime::Runtime;
use crate::engine::tasks::{Fingerprint, Group, Handle, Origin, Role, Task, all, concurrently};
use crate::learn::TooFewRows;
use crate::nodes::lab::{Answer, Halt, Pending, Product};
use crate::nodes::{Part, Source, Work};
use crate::spec::{Declared, Step};
use crate::store::Hash;
use crate::table::{Findings, Panel};

/// With more parts than this, each is read back from the store when its symbol's turn comes.
const MOST_PARTS_IN_MEMORY: usize = 32;
const PICTURED_SYMBOLS: usize = 3;

/// The symbols of a source, and where their rows are.
pub struct Catalog(BTreeMap<Arc<str>, Vec<Piece>>);

struct Piece {
    part: String,
    content: Hash,
    read: Handle,
}

impl Catalog {
    pub fn symbols(&self) -> impl ExactSizeIterator<Item = &Arc<str>> {
        self.0.keys()
    }
}

fn source(node: &Declared) -> &dyn Source {
    match node.node.work() {
        Work::Source(source) => source,
        _ => unreachable!("a step without inputs is a source"),
    }
}

impl Runtime {
    pub fn catalog<'a>(&'a self, step: &'a Arc<Step>) -> Pending<'a, Rc<Catalog>> {
        self.catalogs
            .get(step.lineage, self.read_all(step))
            .boxed_local()
    }

    async fn read_all(&self, step: &Arc<Step>) -> Answer<Rc<Catalog>> {
        let origin = Origin::of(step, &Group::All);
        let fail = |error| self.tasks.fail(&origin, error);
        let (node, environment) = (step.declared.clone(), self.environment.clone());
        let list = move || {
            let mut findings = Findings::default();
            Ok((source(&node).parts(&environment, &mut findings)?, findings))
        };
        let (parts, findings) = self.tasks.spawn(list).await.map_err(fail)?;
        self.journal
            .borrow_mut()
            .page_mut(step)
            .note(&Group::All, &findings.notes);

        let keep = parts.len() <= MOST_PARTS_IN_MEMORY;
        let read = async |part: &Part| {
            self.read(step, part)
                .await
                .map(|read| if keep { read } else { read.unpinned() })
        };
        let reads = concurrently(self.width(), parts.iter().map(read)).await;
        let failures = reads.iter().filter_map(|read| match read {
            Err(Halt::Failed(failure)) => Some(failure.clone()),
            _ => None,
        });
        self.journal.borrow_mut().failures.extend(failures);

        let mut pieces: BTreeMap<Arc<str>, Vec<Piece>> = BTreeMap::new();
        for (part, read) in parts.iter().zip(all(reads)?) {
            for (symbol, content) in &read.entry().symbols {
                let piece = Piece {
                    part: part.name.clone(),
                    content: *content,
                    read: read.clone(),
                };
                pieces
                    .entry(symbol.as_str().into())
                    .or_default()
                    .push(piece);
            }
        }
        let found = pieces.keys().map(|symbol| symbol.to_string()).collect();
        let chosen = source(&step.declared).choose(found).map_err(fail)?;
        let chosen: BTreeMap<_, _> = chosen
            .iter()
            .filter_map(|symbol| pieces.remove_entry(symbol.as_str()))
            .collect();
        if chosen.is_empty() {
            return Err(fail(anyhow!("it has no rows")));
        }
        self.pictured
            .borrow_mut()
            .extend(chosen.keys().take(PICTURED_SYMBOLS).cloned());
        Ok(Rc::new(Catalog(chosen)))
    }

    async fn read(&self, step: &Arc<Step>, part: &Part) -> Answer<Handle> {
        let origin = Origin::of(step, &Group::All);
        let file = part.file.clone();
        let content = self
            .tasks
            .spawn(|| Fingerprint::of(file))
            .await
            .map_err(|error| self.tasks.fail(&origin, error))?;
        let recipe = ("read", step.declared.recipe, &part.name, content.hash);
        let (node, own) = (step.declared.clone(), part.clone());
        let task = Task::new(origin.clone(), recipe, Vec::new(), move |_, context| {
            let frames = source(&node).read(&own, context);
            content.ensure_unchanged()?;
            Ok(Product::Panel(frames?.into_iter().collect()))
        });
        let seed = if step.traits.seeded {
            Hash::of(&(step.settings().seed, &part.name)).to_seed()
        } else {
            0
        };
        let handle = self
            .tasks
            .request(Task {
                role: Role::Read,
                seed,
                ..task.stored()
            })
            .await?;
        self.observe(step, &origin, false, &handle).await?;
        Ok(handle)
    }

    /// One symbol's rows. A symbol that has none is skipped.
    pub(super) async fn assemble(&self, step: &Arc<Step>, symbol: &Arc<str>) -> Answer<Handle> {
        let group = Group::One(symbol.clone());
        let origin = Origin::of(step, &group);
        let catalog = self.catalog(step).await?;
        let files = self.fingerprint(step).await?;
        let pieces = catalog.0.get(symbol).map_or(&[][..], Vec::as_slice);
        let contents: Vec<_> = pieces
            .iter()
            .map(|piece| (&piece.part, piece.content))
            .collect();
        let recipe = (
            "assemble",
            step.declared.recipe,
            files.hash,
            symbol,
            contents,
        );
        let names: Vec<_> = pieces.iter().map(|piece| piece.part.clone()).collect();
        let reads = pieces.iter().map(|piece| piece.read.clone()).collect();
        let (node, own) = (step.declared.clone(), symbol.clone());
        let task = Task::new(origin.clone(), recipe, reads, move |parts, context| {
            let piece = |(name, part): (&String, &Arc<Product>)| {
                Some((name.clone(), part.panel().get(&own)?.clone()))
            };
            let pieces: Vec<_> = names.iter().zip(parts).filter_map(piece).collect();
            let frame = (!pieces.is_empty())
                .then(|| source(&node).assemble(pieces, context))
                .transpose()?;
            files.ensure_unchanged()?;
            Ok(Product::Panel(Panel::from(
                frame
                    .filter(|frame| !frame.is_empty())
                    .context(TooFewRows)?,
            )))
        });
        let assembled = self
            .tasks
            .request(Task {
                role: Role::Read,
                inputs_in_recipe: true,
                ..task
            })
            .await;
        if assembled.as_ref().is_err_and(|halt| *halt == Halt::Skipped) {
            self.warn(
                step,
                &group,
                1,
                "no rows, so the symbol is skipped".to_owned(),
            );
        }
        let handle = assembled?;
        self.observe(step, &origin, true, &handle).await?;
        self.bars
            .borrow_mut()
            .entry(step.lineage)
            .or_default()
            .insert(symbol.clone(), (handle.hash(), handle.entry().rows));

        let Some(cut) = self.rewrite_after else {
            return Ok(handle);
        };
        let seed = Hash::of(&(cut, symbol)).to_seed();
        let rewrite = Task::new(origin, ("rewrite", cut), vec![handle], move |bars, _| {
            Ok(Product::Panel(rewrite_after(bars[0].panel(), cut, seed)))
        });
        self.tasks.request(rewrite).await
    }
}
