//! Expands variants and sweeps into the overrides of each configuration.

use indexmap::IndexMap;

use super::SpecError;
use super::overrides::Override;
use super::yaml::{Data, MapEntry, Yaml};

const MOST_CONFIGURATIONS: usize = 10_000;

pub struct Choice {
    pub variant: String,
    pub overrides: Vec<Override>,
    pub swept: Vec<Override>,
}

type Axes = IndexMap<String, Vec<Override>>;

/// A path that is `fixed` is not swept.
pub fn expand(root: &Yaml, fixed: &[Override]) -> Result<Vec<Choice>, SpecError> {
    let mut variants = match root.get("variants") {
        Some(variants) => (*variants.entries("`variants`")?).clone(),
        None => Default::default(),
    };
    if variants.is_empty() {
        let value = Yaml {
            data: Data::Null,
            place: root.place.clone(),
        };
        variants.insert(
            "default".to_owned(),
            MapEntry {
                key: root.place.clone(),
                value,
            },
        );
    }
    let shared = axes(root)?;
    let mut choices = Vec::new();
    for (name, variant) in &variants {
        let entries = variant.value.entries("a variant")?;
        let own = entries.iter().filter(|(path, _)| *path != "sweep");
        let overrides: Vec<_> = own
            .map(|(path, entry)| Override::new(path, entry))
            .collect();
        let mut swept = shared.clone();
        swept.retain(|path, _| !entries.contains_key(path));
        swept.extend(axes(&variant.value)?);
        swept.retain(|path, _| {
            fixed
                .iter()
                .all(|set| !format!("{path}.").starts_with(&format!("{}.", set.path)))
        });
        let count = swept
            .values()
            .fold(1usize, |count, axis| count.saturating_mul(axis.len()));
        if count > MOST_CONFIGURATIONS - choices.len() {
            let place = swept.last().map_or(&variant.key, |(_, axis)| &axis[0].key);
            let error = place.error(format!(
                "this makes more than the limit of {MOST_CONFIGURATIONS} configurations"
            ));
            return Err(error.help("a `tune` node searches a large space".to_owned()));
        }
        for combination in 0..count {
            let mut stride = count;
            let pick = |axis: &Vec<Override>| {
                stride /= axis.len();
                axis[combination / stride % axis.len()].clone()
            };
            choices.push(Choice {
                variant: name.clone(),
                overrides: overrides.clone(),
                swept: swept.values().map(pick).collect(),
            });
        }
    }
    Ok(choices)
}

fn axes(owner: &Yaml) -> Result<Axes, SpecError> {
    let Some(sweep) = owner.get("sweep") else {
        return Ok(Axes::new());
    };
    let axis = |(path, entry): (&String, &MapEntry)| match &entry.value.data {
        Data::List(values) if !values.is_empty() => {
            let point = |value: &Yaml| Override {
                value: value.clone(),
                ..Override::new(path, entry)
            };
            Ok((path.clone(), values.iter().map(point).collect()))
        }
        _ => Err(entry.value.place.error(format!(
            "the sweep of `{path}` must be a list of values, such as [3, 6]"
        ))),
    };
    sweep.entries("`sweep`")?.iter().map(axis).collect()
}
