//! The symbols of one time and one group, as a function across symbols sees them.

use crate::numeric::Order;

/// Fills a result for each symbol of the section, under the parameters.
pub type Compare = fn(&mut [f64], &mut Section, &[f64]);

pub struct Section<'a> {
    /// Each has one value for each symbol.
    pub inputs: &'a [&'a [f64]],
    pub is_member: &'a [bool],
    pub workspace: &'a mut Workspace,
}

/// Memory that one section leaves to the next.
#[derive(Default)]
pub struct Workspace {
    members: Vec<f64>,
    order: Order,
}

impl Section<'_> {
    /// The first input's values among the members that have one; none unless there are `fewest`.
    pub fn members(&mut self, fewest: usize) -> &mut [f64] {
        let (members, mut count) = (&mut self.workspace.members, 0);
        if members.len() < self.is_member.len() {
            members.resize(self.is_member.len(), 0.0);
        }
        for (&x, &is_member) in self.inputs[0].iter().zip(self.is_member) {
            members[count] = x;
            count += usize::from(is_member & !x.is_nan());
        }
        &mut members[..if count < fewest { 0 } else { count }]
    }

    pub fn order(&mut self) -> &mut Order {
        &mut self.workspace.order
    }
}
