//! What one port hands a node as one panel: a step's output, or several joined.

use std::sync::Arc;

use futures::future::join_all;

use super::{Demand, Site};
use crate::engine::rows::{Joined, join};
use crate::engine::tasks::{Group, Handle, Task, all};
use crate::nodes::Reads;
use crate::nodes::lab::{Answer, Product};
use crate::spec::Step;
use crate::store::Hash;

#[derive(Clone)]
pub struct Feed {
    pub port: &'static str,
    pub reads: Reads,
    pub steps: Vec<Arc<Step>>,
}

impl Feed {
    pub fn of(step: &Arc<Step>) -> Self {
        Self {
            port: "input",
            reads: Reads::Features,
            steps: vec![step.clone()],
        }
    }

    /// The feeds of a step, `input` first.
    pub fn all_of(step: &Step) -> Vec<Feed> {
        let feeds = step.inputs.iter().flat_map(|input| {
            let together = if input.reads == Reads::Features {
                input.steps.len()
            } else {
                1
            };
            input.steps.chunks(together).map(|steps| Feed {
                port: input.port,
                reads: input.reads,
                steps: steps.to_vec(),
            })
        });
        feeds.collect()
    }

    pub fn first(&self) -> &Arc<Step> {
        &self.steps[0]
    }

    pub fn is_folded(&self) -> bool {
        self.steps.iter().any(|step| step.folded)
    }

    pub fn lineage(&self) -> Hash {
        match &self.steps[..] {
            [only] => only.lineage,
            steps => Hash::of(&Vec::from_iter(
                steps.iter().map(|step| (step.lineage, step.name())),
            )),
        }
    }
}

impl Site<'_> {
    pub async fn feed(&self, feed: &Feed, demand: &Demand) -> Answer<Handle> {
        if let [only] = &feed.steps[..] {
            return self.output(only, demand).await;
        }
        let joined_on = match demand {
            _ if !feed.is_folded() => Demand::Whole,
            Demand::Test(_) => self.window(0),
            _ => demand.clone(),
        };
        let altered = feed.steps.iter().any(|step| step.altered);
        let joined = self
            .once(
                feed.lineage(),
                &joined_on,
                altered,
                self.join(feed, &joined_on),
            )
            .await?;
        if joined_on == *demand {
            return Ok(joined);
        }
        self.once(
            feed.lineage(),
            demand,
            altered,
            self.cut(feed.first(), joined, self.cut_for(demand)),
        )
        .await
    }

    /// The site of the symbols in `step` that go with this one's, and whether its only symbol serves all.
    pub async fn counterpart(&self, reader: &Arc<Step>, step: &Arc<Step>) -> Answer<(Self, bool)> {
        if reader.source().lineage == step.source().lineage {
            return Ok((self.clone(), false));
        }
        let catalog = self.runtime.catalog(step.source()).await?;
        let only = catalog
            .symbols()
            .next()
            .filter(|_| catalog.symbols().len() == 1);
        Ok(match only {
            Some(symbol) if self.group != Group::All => {
                (self.for_group(Group::One(symbol.clone())), true)
            }
            _ => (self.clone(), only.is_some()),
        })
    }

    async fn join(&self, feed: &Feed, demand: &Demand) -> Answer<Handle> {
        let first = feed.first();
        let fetch = async |step: &Arc<Step>| {
            let (site, broadcast) = self.counterpart(first, step).await?;
            let same_rows = step.spine().lineage == first.spine().lineage;
            let same_source = step.source().lineage == first.source().lineage;
            let demand = match demand {
                _ if same_rows => demand.clone(),
                // The row that was the latest when the window began may lie far before it.
                Demand::Window(_) if step.folded => self.window(usize::MAX),
                _ => Demand::Whole,
            };
            let how = Joined {
                name: step.name().to_owned(),
                same_rows,
                same_source,
                broadcast,
            };
            Ok((how, site.output(step, &demand).await?))
        };
        let (mut hows, panels): (Vec<_>, Vec<_>) =
            all(join_all(feed.steps.iter().map(fetch)).await)?
                .into_iter()
                .unzip();
        hows.remove(0);
        let recipe = Hash::of(&("join", &hows));
        let task = Task::new(self.origin(first), recipe, panels, move |panels, _| {
            let others: Vec<_> = hows
                .iter()
                .zip(panels[1..].iter().map(|other| other.panel()))
                .collect();
            Ok(Product::Panel(join(panels[0].panel(), &others)?))
        });
        self.runtime.tasks.request(task).await
    }
}
