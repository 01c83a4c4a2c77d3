//! A named column of numbers. NaN is the missing value.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Categories, Values};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Column {
    pub name: String,
    pub role: Role,
    pub values: Values,
    /// It stems from a joined input that may lack this symbol, for a time or for good. The rows
    /// before its first value are then gaps and not warm-up, so the symbol is still predicted.
    pub is_optional: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Role {
    Value,
    /// A label, a prediction or a regime: each value is a position in this list.
    Class(Arc<[Class]>),
    /// Bookkeeping between nodes: never shown, and never a feature.
    Internal,
    /// Text, such as a sector: each value is a [code](Categories::code), and no quantity.
    Category(Arc<Categories>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Class {
    pub name: String,
    /// 1 for a class that a trader would buy, -1 for one to sell short, 0 for neither.
    pub side: i8,
}

impl Class {
    pub fn list(classes: &[(&str, i8)]) -> Arc<[Class]> {
        let class = |&(name, side): &(&str, i8)| Class {
            name: name.to_owned(),
            side,
        };
        classes.iter().map(class).collect()
    }
}

impl Column {
    pub fn new(name: impl Into<String>, values: impl Into<Values>) -> Self {
        Self {
            name: name.into(),
            role: Role::Value,
            values: values.into(),
            is_optional: false,
        }
    }

    pub fn internal(name: impl Into<String>, values: impl Into<Values>) -> Self {
        Self::new(name, values).with_role(Role::Internal)
    }

    pub fn with_role(self, role: Role) -> Self {
        Self { role, ..self }
    }

    /// The same name and role over other values. A category keeps the names that they use.
    pub fn with_values(&self, values: impl Into<Values>) -> Self {
        let values = values.into();
        let role = match (&self.role, &values) {
            (Role::Category(names), Values::Double(codes)) => Role::Category(names.among(codes)),
            (role, _) => role.clone(),
        };
        Self {
            name: self.name.clone(),
            role,
            values,
            ..*self
        }
    }

    /// The same over values that were gathered from `sources`, whose categories may differ.
    pub fn with_values_from<'a>(
        &self,
        sources: impl IntoIterator<Item = &'a Column>,
        values: impl Into<Values>,
    ) -> Self {
        if !self.is_category() {
            return self.with_values(values);
        }
        let names = Categories::union(sources.into_iter().filter_map(Column::categories));
        let all = self.clone().with_role(Role::Category(names));
        all.with_values(values)
    }

    pub fn is_category(&self) -> bool {
        self.categories().is_some()
    }

    /// The name of a row's class or category, unless it is missing.
    pub fn text(&self, row: usize) -> Option<&str> {
        let value = Some(self.values[row]).filter(|value| !value.is_nan())?;
        match &self.role {
            Role::Class(classes) => Some(&classes.get(value as usize)?.name),
            Role::Category(categories) => categories.name(value),
            Role::Value | Role::Internal => None,
        }
    }

    pub fn classes(&self) -> Option<&Arc<[Class]>> {
        match &self.role {
            Role::Class(classes) => Some(classes),
            _ => None,
        }
    }

    pub fn categories(&self) -> Option<&Arc<Categories>> {
        match &self.role {
            Role::Category(categories) => Some(categories),
            _ => None,
        }
    }

    /// The values at `rows`, missing where there is no row.
    pub fn gather(&self, rows: &[Option<usize>]) -> Self {
        self.with_values(self.values.gather(rows))
    }
}
