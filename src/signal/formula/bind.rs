//! Settles what a formula's names stand for, once the input's columns are known, and refuses a
//! category where a number is needed.

use std::sync::Arc;

use super::functions::{Function, Further};
use super::{Call, Formula, Mistake, Name, Step};
use crate::table::{Categories, Class, Role};

/// What a column, or a part of a formula, holds.
#[derive(Clone, PartialEq)]
pub enum Type {
    Number,
    Category,
    /// Numbers that also have names, by which they may be compared.
    Class(Arc<[Class]>),
}

impl From<&Role> for Type {
    fn from(role: &Role) -> Self {
        match role {
            Role::Category(_) => Type::Category,
            Role::Class(classes) => Type::Class(classes.clone()),
            _ => Type::Number,
        }
    }
}

/// A formula whose names are all columns.
pub struct Bound {
    pub formula: Formula,
    pub gives: Type,
    /// The texts that it may give as a category.
    pub texts: Vec<String>,
    /// The texts that it compares a category with.
    pub sought: Vec<String>,
}

/// A value on the stack.
struct Operand<'a> {
    /// Absent for a name that is no column. It may still turn out to be a text.
    holds: Option<Type>,
    /// The name that it stems from, unless it is a computed number.
    name: Option<&'a Name>,
    /// Its step, if it is a name in quotes and nothing more.
    quoted: Option<usize>,
}

#[derive(Default)]
struct Binder {
    steps: Vec<Step>,
    texts: Vec<String>,
    sought: Vec<String>,
}

impl Formula {
    /// `column` says what the column of a name holds, if there is one.
    pub fn bind(&self, column: impl Fn(&str) -> Option<Type>) -> Result<Bound, Mistake> {
        let (mut binder, mut stack) = (Binder::default(), Vec::new());
        for step in &self.steps {
            let operand = match step {
                Step::Number(_) => binder.number(step.clone()),
                Step::Column(name) => binder.name(name, column(&name.text)),
                Step::Call(call) => {
                    let operands = stack.split_off(stack.len() - call.operands);
                    binder.call(call.clone(), operands)?
                }
            };
            stack.push(operand);
        }
        let Binder {
            steps,
            texts,
            sought,
        } = binder;
        Ok(Bound {
            gives: stack[0].known()?.clone(),
            formula: Formula { steps },
            texts,
            sought,
        })
    }
}

impl Binder {
    fn number<'a>(&mut self, step: Step) -> Operand<'a> {
        self.steps.push(step);
        Operand {
            holds: Some(Type::Number),
            name: None,
            quoted: None,
        }
    }

    fn name<'a>(&mut self, name: &'a Name, holds: Option<Type>) -> Operand<'a> {
        if let (None, Some(function)) = (&holds, name.function()) {
            return self.number(Step::Call(Call::new(function, Vec::new())));
        }
        self.steps.push(Step::Column(name.clone()));
        Operand {
            holds,
            name: Some(name),
            quoted: name.is_quoted.then_some(self.steps.len() - 1),
        }
    }

    fn call<'a>(
        &mut self,
        mut call: Call,
        mut operands: Vec<Operand<'a>>,
    ) -> Result<Operand<'a>, Mistake> {
        let function = call.function;
        // The operands that may be categories if all of them are, and whether it gives one of them.
        let (alike, passes) = match &*function.name {
            "==" | "!=" => (0..2, false),
            "is_missing" => (0..1, false),
            "lag" => (0..1, true),
            "fill" => (0..2, true),
            "if" => (1..3, true),
            "value_when" => (1..2, true),
            _ => (0..0, false),
        };
        if let [a, b] = &mut operands[alike.clone()] {
            let earlier = self.texts.len();
            self.read_as_text(a, b)?;
            self.read_as_text(b, a)?;
            if !passes {
                self.sought.extend(self.texts.drain(earlier..));
            }
        }
        if let ("<" | "<=" | ">" | ">=", Some(category)) =
            (&*function.name, operands.iter().find(|o| o.is_category()))
        {
            return Err(category.misplaced(function, false));
        }
        for operand in &operands {
            operand.known()?;
        }
        let (own, further) = operands.split_at(function.inputs.len());
        let is_mixed = own[alike.clone()].iter().any(|o| !o.is_category());
        let mut misplaced = own.iter().enumerate();
        if let Some((place, category)) = misplaced
            .find(|(place, operand)| operand.is_category() && (is_mixed || !alike.contains(place)))
        {
            return Err(category.misplaced(function, alike.contains(&place)));
        }
        if function.further == Further::Regressors {
            let is_category = |operand: &Operand| f64::from(operand.holds != Some(Type::Number));
            call.parameters = further.iter().map(is_category).collect();
        }
        let number = self.number(Step::Call(call));
        let is_passed = passes && (!is_mixed || alike.len() == 1);
        Ok(match is_passed {
            true => Operand {
                quoted: None,
                ..operands.swap_remove(alike.start)
            },
            false => number,
        })
    }

    /// Beside a category, a quoted word is a text unless it names another category. Beside a class
    /// it is a class, if there is one of that name.
    fn read_as_text(&mut self, word: &mut Operand, beside: &Operand) -> Result<(), Mistake> {
        let Some(name) = word.name.filter(|_| !word.is_category()) else {
            return Ok(());
        };
        let (number, holds, step) = match (&beside.holds, word.quoted) {
            (Some(Type::Category), Some(step)) => {
                self.texts.push(name.text.clone());
                (Categories::code(&name.text), Type::Category, step)
            }
            (Some(Type::Class(classes)), Some(step)) => {
                match classes.iter().position(|class| class.name == name.text) {
                    Some(position) => (position as f64, Type::Number, step),
                    None if word.holds.is_some() => return Ok(()),
                    None => {
                        let names = Vec::from_iter(classes.iter().map(|class| &*class.name));
                        let message = format!("there is no class `{}`", name.text);
                        let help = format!("the classes are {}", names.join(", "));
                        return Err(Mistake::new(name.position, message).help(help));
                    }
                }
            }
            (Some(Type::Category | Type::Class(_)), None) if word.holds.is_none() => {
                let help = format!("if it is a text, put it in quotes: \"{}\"", name.text);
                return Err(unknown_column(name).help(help));
            }
            _ => return Ok(()),
        };
        self.steps[step] = Step::Number(number);
        (word.holds, word.quoted) = (Some(holds), None);
        Ok(())
    }
}

impl Operand<'_> {
    fn is_category(&self) -> bool {
        self.holds == Some(Type::Category)
    }

    fn origin(&self) -> &Name {
        self.name.expect("only a number stems from no name")
    }

    fn known(&self) -> Result<&Type, Mistake> {
        (self.holds.as_ref()).ok_or_else(|| unknown_column(self.origin()))
    }

    fn misplaced(&self, function: &Function, is_beside_number: bool) -> Mistake {
        let Name { text, position, .. } = self.origin();
        let user = function.name.replace("negate", "-");
        let message = match is_beside_number {
            true => format!("`{text}` is a category, but `{user}` has a number beside it"),
            false => format!("`{text}` is a category, but `{user}` needs a number"),
        };
        Mistake::new(*position, message).help(Type::USE_OF_A_CATEGORY)
    }
}

impl Type {
    pub const USE_OF_A_CATEGORY: &str = "compare a category with a text, as in `sector == \"Energy\"`, or group by it, as in `cs_rank(x, sector)`";
}

fn unknown_column(name: &Name) -> Mistake {
    Mistake {
        unknown: Some(super::Unknown::Column(name.text.clone())),
        ..Mistake::new(name.position, format!("there is no column `{}`", name.text))
    }
}
