//! Hands a review the test rows of all folds, and whole labels and prices.

use std::sync::Arc;

use futures::future::join_all;

use super::{Tested, folds_of};
use crate::engine::evaluate::{Demand, Feed, Site, wire};
use crate::engine::rows::Cut;
use crate::engine::tasks::{Group, Handle, Role, Task, all, concurrently};
use crate::nodes::lab::{Answer, Product};
use crate::nodes::{Reads, Work};
use crate::spec::Step;
use crate::table::Time;

/// The test rows of all folds, or all rows if there are no folds.
pub async fn all_rows(site: &Site<'_>, feed: &Feed, tested: &Tested) -> Answer<Handle> {
    match feed.is_folded() {
        true => tested[&feed.lineage()].clone(),
        false => site.feed(feed, &Demand::Whole).await,
    }
}

async fn from_first_test(site: &Site<'_>, step: &Arc<Step>, feed: &Feed) -> Answer<Handle> {
    let cut = async |group: Group| {
        let site = site.for_group(group);
        let first = folds_of(&site, step).await?[0].train_until;
        site.cut(
            step,
            site.feed(feed, &Demand::Whole).await?,
            Cut::period(first, Time::MAX, 0),
        )
        .await
    };
    if site.group != Group::All || step.is_pooled() {
        return cut(site.group.clone()).await;
    }
    let groups = site.runtime.groups(step).await?;
    site.unite(
        step,
        concurrently(site.runtime.width(), groups.into_iter().map(cut)).await,
    )
    .await
}

pub async fn review(site: &Site<'_>, step: &Arc<Step>, tested: &Tested) -> Answer<Handle> {
    let feeds = Feed::all_of(step);
    let fetch = async |feed: &Feed| match feed.reads {
        Reads::Predictions
            if feed.port == "input" && step.traits.from_first_test && !feed.is_folded() =>
        {
            from_first_test(site, step, feed).await
        }
        _ => all_rows(&site.counterpart(step, feed.first()).await?.0, feed, tested).await,
    };
    let inputs = all(join_all(feeds.iter().map(fetch)).await)?;
    let (node, wire, pooled) = (step.declared.node.clone(), wire(&feeds), step.is_pooled());
    let recipe = (
        "review",
        step.declared.recipe,
        pooled,
        Vec::from_iter(feeds.iter().map(|feed| feed.port)),
    );
    let task = Task::new(site.origin(step), recipe, inputs, move |inputs, context| {
        let Work::Evaluator(review) = node.work() else {
            unreachable!("the step is a review")
        };
        context.pooled = pooled;
        Ok(Product::Panel(review.evaluate(&wire(inputs), context)?))
    });
    site.run(
        step,
        Task {
            role: Role::Work,
            ..task.stored()
        },
    )
    .await
}
