//! Turns tokens into postfix steps by precedence climbing, and checks every call.

use std::ops::Range;

use super::functions::{Body, Function, Further, function, functions, operator};
use super::graph::Named;
use super::tokens::Token;
use super::{Call, DEEPEST, Mistake, Name, Step, Unknown};

const NOT: u8 = 3;
const COMPARISON: u8 = 4;
const NEGATION: u8 = 7;

/// How tightly an operator between two values binds.
fn precedence(sign: &str) -> Option<u8> {
    Some(match sign {
        "or" => 1,
        "and" => 2,
        "<" | "<=" | ">" | ">=" | "==" | "!=" => COMPARISON,
        "+" | "-" => 5,
        "*" | "/" => 6,
        "^" => 8,
        _ => return None,
    })
}

pub fn steps(tokens: Vec<(usize, Token)>) -> Result<Vec<Step>, Mistake> {
    let mut parser = Parser {
        tokens: &tokens,
        steps: Vec::new(),
        depth: 0,
    };
    parser.expression(0)?;
    match parser.tokens[0].1 {
        Token::End => Ok(parser.steps),
        _ => Err(parser.expected("an operator")),
    }
}

/// Where an argument starts in the text, and which steps are its own.
struct Argument {
    position: usize,
    steps: Range<usize>,
}

struct Parser<'a> {
    /// What is left to read. The final [`Token::End`] is never taken.
    tokens: &'a [(usize, Token)],
    steps: Vec<Step>,
    depth: usize,
}

impl Parser<'_> {
    fn position(&self) -> usize {
        self.tokens[0].0
    }

    fn advance(&mut self) {
        self.tokens = &self.tokens[1..];
    }

    fn take(&mut self, sign: &'static str) -> bool {
        let found = self.tokens[0].1 == Token::Sign(sign);
        if found {
            self.advance();
        }
        found
    }

    fn expected(&self, what: &str) -> Mistake {
        let (position, found) = &self.tokens[0];
        Mistake::new(*position, format!("expected {what} but found {found}"))
    }

    fn close_bracket(&mut self, expected: &str) -> Result<(), Mistake> {
        if self.take(")") {
            return Ok(());
        }
        let mistake = self.expected(expected);
        Err(match self.tokens[0].1 {
            Token::End => mistake.help("close the bracket; in YAML, quote a formula inside { }"),
            _ => mistake,
        })
    }

    /// Reads a value, and the operators after it that bind at least as tightly as `loosest`.
    fn expression(&mut self, loosest: u8) -> Result<(), Mistake> {
        if self.depth > DEEPEST {
            let message = format!("a formula may be nested at most {DEEPEST} deep");
            let help = "name its parts in earlier formulas";
            return Err(Mistake::new(self.position(), message).help(help));
        }
        self.depth += 1;
        self.value()?;
        let mut compared = false;
        while let Token::Sign(sign) = self.tokens[0].1
            && let Some(binding) = precedence(sign).filter(|&binding| binding >= loosest)
        {
            if compared && binding == COMPARISON {
                let mistake = Mistake::new(self.position(), "comparisons cannot be chained");
                return Err(mistake.help("write `a < b and b < c`"));
            }
            compared = binding == COMPARISON;
            self.advance();
            // Only powers group from the right.
            self.expression(binding + u8::from(sign != "^"))?;
            self.operate(sign);
        }
        self.depth -= 1;
        Ok(())
    }

    fn value(&mut self) -> Result<(), Mistake> {
        let (position, token) = &self.tokens[0];
        if let Token::Number(number) = token {
            self.advance();
            self.steps.push(Step::Number(*number));
        } else if let Token::Name(text) | Token::Quoted(text) = token {
            self.advance();
            if self.take("(") {
                return self.call(text, *position);
            }
            self.steps.push(Step::Column(Name {
                text: text.clone(),
                is_quoted: matches!(token, Token::Quoted(_)),
                position: *position,
            }));
        } else if self.take("(") {
            self.expression(0)?;
            self.close_bracket("`)`")?;
        } else if self.take("-") {
            self.expression(NEGATION)?;
            self.operate("negate");
        } else if self.take("+") {
            self.expression(NEGATION)?;
        } else if self.take("not") {
            self.expression(NOT)?;
            self.operate("not");
        } else {
            return Err(self.expected("a number, a column or a function"));
        }
        Ok(())
    }

    /// Arithmetic on plain numbers is done here, so that it may stand for a parameter.
    fn operate(&mut self, sign: &str) {
        let function = operator(sign);
        let first = self.steps.len() - function.inputs.len();
        let numbers = self.steps[first..].iter().map(|step| match step {
            Step::Number(number) => Some(std::slice::from_ref(number)),
            _ => None,
        });
        let step = match (numbers.collect::<Option<Vec<_>>>(), function.body) {
            (Some(numbers), Body::Row(Named(_, compute))) => {
                let mut number = [0.0];
                compute(&mut number, &numbers, &[]);
                self.steps.truncate(first);
                Step::Number(number[0])
            }
            _ => Step::Call(Call::new(function, Vec::new())),
        };
        self.steps.push(step);
    }

    fn call(&mut self, name: &str, position: usize) -> Result<(), Mistake> {
        let function = function(name).ok_or_else(|| unknown_function(name, position))?;
        let mut arguments = Vec::new();
        while self.tokens[0].1 != Token::Sign(")") && (arguments.is_empty() || self.take(",")) {
            let (position, start) = (self.position(), self.steps.len());
            self.expression(0)?;
            let steps = start..self.steps.len();
            arguments.push(Argument { position, steps });
        }
        self.close_bracket("`,` or `)`")?;

        let usage = || format!("write {}", function.signature());
        if !function.arguments().contains(&arguments.len()) {
            let wanted = match function.arguments().into_inner() {
                (0, 0) => "no argument".to_owned(),
                (1, 1) => "1 argument".to_owned(),
                (fewest, usize::MAX) => format!("{fewest} or more arguments"),
                (fewest, most) if fewest == most => format!("{most} arguments"),
                (fewest, most) => format!("{fewest} to {most} arguments"),
            };
            let message = format!("`{name}` takes {wanted}, not {}", arguments.len());
            return Err(Mistake::new(position, message).help(match name {
                "rank" | "zscore" | "mean" if arguments.len() == 1 => {
                    format!("{} over a window, or cs_{name}(x) across symbols", usage())
                }
                _ => usage(),
            }));
        }
        let (inputs, rest) = arguments.split_at(function.inputs.len());
        let (given, further) = rest.split_at(rest.len().min(function.parameters.len()));

        // A number in place of a series is a forgotten argument, as in `atr(high, low, 14)`.
        let others = std::iter::repeat(match function.further {
            Further::Group => &"group",
            _ => &"y",
        });
        let series = inputs.iter().zip(&function.inputs);
        for (argument, input) in series.chain(further.iter().zip(others)) {
            if let ([Step::Number(_)], true) =
                (&self.steps[argument.steps.clone()], function.needs_series())
            {
                let message = format!("`{input}` of `{name}` must be a series, not a number");
                return Err(Mistake::new(argument.position, message).help(usage()));
            }
        }
        let parameters = self.parameters(function, given)?;
        if !function.accepts(&parameters) {
            let message = format!("these parameters of `{name}` do not go together");
            return Err(Mistake::new(position, message).help(usage()));
        }
        self.steps.push(Step::Call(Call {
            function,
            operands: inputs.len() + further.len(),
            parameters,
        }));
        Ok(())
    }

    /// Takes the steps of these arguments back, as numbers, and fills in the defaults.
    fn parameters(
        &mut self,
        function: &Function,
        arguments: &[Argument],
    ) -> Result<Vec<f64>, Mistake> {
        let default = |parameter: &super::functions::Parameter| parameter.default.unwrap_or(0.0);
        let mut values: Vec<f64> = function.parameters.iter().map(default).collect();
        for (slot, Argument { position, steps }) in arguments.iter().enumerate().rev() {
            let parameter = &function.parameters[slot];
            let mistake = |wanted: String| {
                let (parameter, name) = (&parameter.name, &function.name);
                Mistake::new(
                    *position,
                    format!("`{parameter}` of `{name}` must be {wanted}"),
                )
            };
            let [Step::Number(value)] = self.steps[steps.clone()] else {
                return Err(mistake("a number".into()).help(match &*function.name {
                    "max" => "the larger of two series is greatest(a, b)".to_owned(),
                    "min" => "the smaller of two series is least(a, b)".to_owned(),
                    _ => format!("write {}", function.signature()),
                }));
            };
            if !parameter.allows(value) {
                let mistake = mistake(format!("{}, not {value}", parameter.range()));
                return Err(match &*function.name {
                    _ if value < 0.0 && parameter.whole && !parameter.name.ends_with("type") => {
                        mistake.help(
                            "a formula cannot look ahead; future values belong in a `label` node",
                        )
                    }
                    "max" => mistake.help("the larger of two values is greatest(a, b)"),
                    "min" => mistake.help("the smaller of two values is least(a, b)"),
                    _ => mistake,
                });
            }
            values[slot] = value;
            self.steps.remove(steps.start);
        }
        Ok(values)
    }
}

fn unknown_function(name: &str, position: usize) -> Mistake {
    let mut mistake = Mistake::new(position, format!("there is no function `{name}`"));
    let lower = name.to_lowercase();
    let family = format!("{lower}_");
    let outputs = functions().filter(|function| function.name.starts_with(&family));
    let outputs: Vec<&str> = outputs.map(|function| &*function.name).collect();
    let ours = match &*lower {
        "shift" | "ref" | "delay" | "prev" => Some("lag"),
        "delta" => Some("diff"),
        "decay_linear" => Some("wma"),
        "correlation" => Some("corr"),
        "covariance" => Some("cov"),
        "scale" => Some("cs_scale"),
        "indneutralize" => Some("cs_demean"),
        _ => None,
    };
    if let Some(ours) = ours {
        return mistake.help(format!("did you mean `{ours}`?"));
    }
    if function(&lower).is_none() && !outputs.is_empty() {
        return mistake.help(format!("write one of {}", outputs.join(", ")));
    }
    let plain = lower
        .trim_start_matches("rolling_")
        .trim_start_matches("ts_");
    mistake.unknown = Some(Unknown::Function(plain.to_owned()));
    mistake
}
