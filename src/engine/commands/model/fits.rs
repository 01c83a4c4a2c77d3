//! What a fold learnt, from the keys of one run to the names of nodes and back.

use std::sync::Arc;

use anyhow::{Context, Result};
use indexmap::IndexMap;

use super::declaration::Packer;
use super::{Model, group};
use crate::engine::production::{FrozenFold, Learned, Learnt};
use crate::engine::splits::Fold;
use crate::nodes::inner::Request;
use crate::spec::Step;
use crate::store::model::{Data, Fit, LastFold, Member};
use crate::table::Time;

/// What `steps` learnt. A tuner's choice is stored with the steps that it changed.
pub fn stored(learnt: &Learnt, steps: &[&Arc<Step>], packer: &mut Packer) -> Result<Vec<Fit>> {
    let mut fits = Vec::new();
    for step in steps {
        for (group, learned) in learnt.get(&step.key).into_iter().flatten() {
            let member = |request: &Request| {
                let member = member(step, request)?;
                let altered = altered(&member, request);
                let written =
                    |own: &&Arc<Step>| Ok((own.name().to_owned(), packer.node(&own.declared)?));
                Ok(Member {
                    position: request.member,
                    nodes: altered.iter().map(written).collect::<Result<_>>()?,
                    fits: stored(learnt, &altered, packer)?,
                })
            };
            let members = learned
                .requests
                .as_ref()
                .map(|all| all.iter().map(member).collect::<Result<_>>());
            fits.push(Fit {
                node: step.name().to_owned(),
                symbol: group.symbol().map(String::from),
                members: members.transpose()?,
                state: learned.state.as_ref().map(|state| packer.data.bytes(state)),
                unseen: learned.unseen.as_ref().map(|rows| packer.data.panel(rows)),
            });
        }
    }
    Ok(fits)
}

/// `changed_from` is the stamp of the first row that is not as it was exported. The steps that tuners
/// chose are added to `chosen`.
pub fn frozen(
    stored: &LastFold,
    model: &Model,
    changed_from: Time,
    chosen: &mut Vec<Arc<Step>>,
) -> Result<FrozenFold> {
    let mut fold = Fold {
        number: stored.number,
        train_after: stored.train_after,
        train_until: stored.train_until,
        test_until: Time::MAX,
        labels_until: stored.labels_until,
        withheld: None,
        rows: 0,
        test_rows: 0,
        stamps: Default::default(),
    };
    fold.stamps[1].clone_from(&stored.training_end);
    let short = |[train_after, train_until]: [Time; 2]| Fold {
        train_after,
        train_until,
        ..fold.clone()
    };
    let mut learnt = Learnt::new();
    let step = |name: &str| model.step(name).cloned();
    restore(&stored.fits, &step, &model.data, &mut learnt, chosen)?;
    let tested =
        (stored.tested.iter()).map(|(name, rows)| Ok((name.clone(), model.data.panel(rows)?)));
    Ok(FrozenFold {
        short: (stored
            .short_window
            .filter(|&[_, after]| changed_from > after))
        .map(short),
        tested_after: stored.tested_after,
        tested: tested.collect::<Result<_>>()?,
        fold,
        learnt,
    })
}

fn restore(
    fits: &[Fit],
    named: &dyn Fn(&str) -> Result<Arc<Step>>,
    data: &Data,
    learnt: &mut Learnt,
    chosen: &mut Vec<Arc<Step>>,
) -> Result<()> {
    for fit in fits {
        let step = named(&fit.node)?;
        let request = |stored: &Member| {
            let request = Request {
                member: stored.position,
                overrides: stored.nodes.clone().into_iter().collect(),
            };
            let member = member(&step, &request)?;
            let altered = altered(&member, &request).into_iter();
            let altered = IndexMap::<_, _>::from_iter(altered.map(|own| (own.name(), own.clone())));
            let named = |name: &str| altered.get(name).cloned().context("a fit has no node");
            restore(&stored.fits, &named, data, learnt, chosen)?;
            chosen.push(member.clone());
            Ok(request)
        };
        let requests = fit
            .members
            .as_ref()
            .map(|all| all.iter().map(request).collect::<Result<_>>());
        let learned = Learned {
            requests: requests.transpose()?,
            state: fit.state.map(|blob| data.array(blob)).transpose()?,
            unseen: fit
                .unseen
                .as_ref()
                .map(|rows| data.panel(rows))
                .transpose()?,
        };
        (learnt.entry(step.key).or_default()).insert(group(&fit.symbol), learned);
    }
    Ok(())
}

fn member(step: &Step, request: &Request) -> Result<Arc<Step>> {
    let member = step
        .inputs
        .first()
        .and_then(|input| input.steps.get(request.member));
    let member = member.context("a choice is of no input")?;
    Ok(step.trial_of(member, &request.overrides)?)
}

/// The steps that a request's own overrides change.
fn altered<'a>(member: &'a Arc<Step>, request: &Request) -> Vec<&'a Arc<Step>> {
    let mut steps = Step::ancestry([member], |step| step.altered);
    steps.retain(|step| step.altered && !request.overrides.is_empty());
    steps
}
