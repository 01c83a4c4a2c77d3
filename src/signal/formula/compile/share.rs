//! Puts formulas into one graph, resolving their names, so that what they have in common is shared.

use std::collections::HashMap;

use indexmap::IndexMap;

use super::{Definition, Precision, substitute};
use crate::signal::formula::Step;
use crate::signal::formula::builtin::unary;
use crate::signal::formula::graph::{Compute, Graph, Kind, Named, Operand, TermId};

const ROUND: Named<Compute> = Named("round to single", |out, x, _| {
    unary(out, x, |value| f64::from(value as f32));
});

#[derive(Default)]
pub struct Shared {
    pub graph: Graph,
    /// The names that no earlier formula has, which are therefore inputs.
    pub columns: IndexMap<String, TermId>,
    /// One for each formula that is a result.
    pub results: Vec<TermId>,
}

pub fn formulas<'a>(definitions: impl IntoIterator<Item = Definition<'a>>) -> Shared {
    let (mut shared, mut named) = (Shared::default(), HashMap::new());
    for definition in definitions {
        let value = shared.formula(&definition, &named);
        let graph = &mut shared.graph;
        let whole = graph.whole(value);
        // A later formula reads what a later node would.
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
        named.extend(definition.name.map(|name| (name, read)));
    }
    shared
}

impl Shared {
    fn formula(&mut self, definition: &Definition, named: &HashMap<&str, Operand>) -> Operand {
        let mut stack = Vec::new();
        for step in &definition.formula.steps {
            let value = match step {
                Step::Number(number) => self.graph.number(*number),
                Step::Column(name) => match named.get(name.as_str()) {
                    Some(&value) => value,
                    None => self.column(name),
                },
                Step::Call(function, parameters) => {
                    let inputs = stack.split_off(stack.len() - function.inputs.len());
                    let body = substitute::body(function, definition.precision);
                    self.graph.apply(body, &inputs, parameters)
                }
            };
            stack.push(value);
        }
        stack[0]
    }

    fn column(&mut self, name: &str) -> Operand {
        let entry = self.columns.entry(name.to_owned());
        let column = self.graph.add(Kind::Column(entry.index()), &[], &[]);
        entry.or_insert(column.term);
        column
    }
}
