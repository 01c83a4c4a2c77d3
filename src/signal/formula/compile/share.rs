//! Puts formulas into one graph, resolving their names, so that what they have in common is shared.

use std::collections::{HashMap, HashSet};

use indexmap::IndexSet;

use super::{Definition, Precision, substitute};
use crate::signal::formula::Step;
use crate::signal::formula::builtin::{each, unary};
use crate::signal::formula::graph::{Compute, Fact, Graph, Kind, Named, Operand, TermId};

const ROUND: Named<Compute> = Named("round to single", |out, x, _| {
    unary(out, x, |value| f64::from(value as f32));
});

const IN_UNIVERSE: Named<Compute> = Named("in universe", |out, x, _| {
    each(
        out,
        x,
        |[value, member]| if member != 0.0 { value } else { f64::NAN },
    );
});

#[derive(Default)]
pub struct Shared {
    pub graph: Graph,
    /// The names that no earlier formula has, which are therefore inputs.
    pub columns: IndexSet<String>,
    /// One for each formula that is a result.
    pub results: Vec<TermId>,
}

pub fn formulas<'a>(definitions: impl IntoIterator<Item = Definition<'a>>) -> Shared {
    let (mut shared, mut named) = (Shared::default(), HashMap::new());
    let mut comparing = HashSet::new();
    for definition in definitions {
        let value = shared.formula(&definition, &named);
        let is_comparing = |name| named.get(name).is_some_and(|read| comparing.contains(read));
        let formula = definition.formula;
        let compares = formula.comparisons() > 0 || formula.columns().any(is_comparing);
        let graph = &mut shared.graph;
        // What compares symbols has no result outside the universe, though later formulas see one.
        let whole = match compares {
            true => {
                let member = graph.add(Kind::Fact(Fact::Member), &[], &[]);
                graph.add(Kind::Row(IN_UNIVERSE), &[value, member], &[])
            }
            false => graph.whole(value),
        };
        // A later formula reads the precision that a later node would.
        let (result, read) = match definition.precision {
            Precision::Double => (whole, value),
            Precision::Single => (
                graph.add(Kind::Single, &[whole], &[]),
                graph.add(Kind::Row(ROUND), &[value], &[]),
            ),
        };
        shared
            .results
            .extend(definition.is_result.then_some(result.term));
        comparing.extend(compares.then_some(read));
        named.extend(definition.name.map(|name| (name, read)));
    }
    shared
}

impl Shared {
    fn formula(&mut self, definition: &Definition, named: &HashMap<&str, Operand>) -> Operand {
        let is_quick =
            definition.precision == Precision::Single || definition.formula.comparisons() > 0;
        let mut stack = Vec::new();
        for step in &definition.formula.steps {
            let value = match step {
                Step::Number(number) => self.graph.number(*number),
                Step::Column(name) => match named.get(name.text.as_str()) {
                    Some(&value) => value,
                    None => self.column(&name.text),
                },
                Step::Call(call) => {
                    let inputs = stack.split_off(stack.len() - call.operands);
                    let body = substitute::body(call.function, &call.parameters, is_quick);
                    self.graph.apply(body, &inputs, &call.parameters)
                }
            };
            stack.push(value);
        }
        stack[0]
    }

    fn column(&mut self, name: &str) -> Operand {
        let (position, _) = self.columns.insert_full(name.to_owned());
        self.graph.add(Kind::Column(position), &[], &[])
    }
}
