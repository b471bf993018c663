//! What a query gives for any workload: a tree of cases, each of which knows its type.

use crate::import::fields::{Operand, Sort};
use crate::import::formula::Formula;
use crate::import::literal;
use crate::import::reason::{Converted, refuse};
use crate::json::Json;

#[derive(Clone, Debug, PartialEq)]
pub enum Answer {
    /// The first where the formula holds, and otherwise the second. No other variant holds one of these.
    Either(Formula, Box<Answer>, Box<Answer>),
    /// A member is absent. That is null within a query, and an error as its result.
    Absent,
    Failed,
    Known(Json),
    Read(Operand),
    /// A list that a query made. CEL cannot flatten, so it is kept as the loops that reach its items.
    Items(Vec<Reached>),
    /// Kyverno's variables, and `request` among them.
    Context,
    Request,
}

/// Items of a list, and the way to them from the outside in.
#[derive(Clone, Debug, PartialEq)]
pub struct Reached {
    pub way: Vec<Stage>,
    pub item: Answer,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Stage {
    Each { list: String, variable: String },
    Only(Formula),
}

impl Answer {
    pub const NULL: Answer = Answer::Known(Json::Null);

    pub fn either(test: Formula, then: Answer, otherwise: Answer) -> Answer {
        match (test, then) {
            (Formula::Constant(false), _) => otherwise,
            (Formula::Constant(true), then) => then,
            (_, then) if then == otherwise => then,
            (test, Answer::Either(inner, then, same)) if *same == otherwise => {
                Answer::Either(test & inner, then, same)
            }
            (test, then) => Answer::Either(test, then.into(), otherwise.into()),
        }
    }

    pub fn truth(test: Formula) -> Answer {
        Answer::either(
            test,
            Answer::Known(true.into()),
            Answer::Known(false.into()),
        )
    }

    /// Replaces each case but a failure.
    pub fn then(&self, next: &dyn Fn(&Answer) -> Converted<Answer>) -> Converted<Answer> {
        match self {
            Answer::Either(test, a, b) => {
                Ok(Answer::either(test.clone(), a.then(next)?, b.then(next)?))
            }
            Answer::Failed => Ok(Answer::Failed),
            case => next(case),
        }
    }

    /// Whether the case at hand passes a test.
    pub fn holds(&self, test: &dyn Fn(&Answer) -> Converted<Formula>) -> Converted<Formula> {
        match self {
            Answer::Either(own, a, b) => Ok(own.clone().choose(a.holds(test)?, b.holds(test)?)),
            case => test(case),
        }
    }

    /// The cases that are wanted, each with the condition under which it is the one.
    pub fn cases(&self, is_wanted: &dyn Fn(&Answer) -> bool) -> Vec<(Formula, Answer)> {
        let Answer::Either(test, then, otherwise) = self else {
            return Vec::from_iter(is_wanted(self).then(|| (Formula::TRUE, self.clone())));
        };
        let sides = [(test.clone(), then), (!test.clone(), otherwise)];
        let cases = sides.into_iter().flat_map(|(test, side)| {
            let cases = side.cases(is_wanted).into_iter();
            cases.map(move |(inner, case)| (test.clone() & inner, case))
        });
        cases.collect()
    }

    pub fn fails(&self) -> Formula {
        let cases = self.cases(&|case| *case == Answer::Failed);
        Formula::any(cases.into_iter().map(|(test, _)| test))
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Answer::Absent | Answer::Known(Json::Null))
    }

    pub fn sort(&self) -> Sort {
        match self {
            Answer::Read(operand) => operand.sort,
            Answer::Items(_) | Answer::Known(Json::Array(_)) => Sort::List,
            Answer::Known(Json::String(_)) => Sort::Text,
            Answer::Known(Json::Bool(_)) => Sort::Bool,
            Answer::Known(Json::Object(_)) => Sort::Map,
            Answer::Known(number) if number.as_i64().is_some() => Sort::Integer,
            _ => Sort::Unknown,
        }
    }

    /// The expression for a case that is a single value.
    pub fn operand(&self) -> Converted<Operand> {
        match self {
            Answer::Read(operand) => Ok(operand.clone()),
            Answer::Known(value) => Ok(Operand::computed(literal::of(value), self.sort())),
            _ => refuse("its JMESPath uses a list or the request as one value"),
        }
    }

    /// Whether JMESPath takes it for true: it is none of null, false and empty.
    pub fn is_true(&self) -> Converted<Formula> {
        self.holds(&|case| match case {
            Answer::Absent | Answer::Failed => Ok(Formula::FALSE),
            Answer::Known(Json::Number(_)) => Ok(Formula::TRUE),
            Answer::Known(Json::Bool(value)) => Ok(Formula::Constant(*value)),
            Answer::Known(Json::String(text)) => Ok(Formula::Constant(!text.is_empty())),
            Answer::Known(value) => Ok(Formula::Constant(!value.is_empty())),
            Answer::Items(items) => for_some(items, &|_| Ok(Formula::TRUE)),
            _ => {
                let value = case.operand()?;
                match value.sort {
                    Sort::Text => Ok(Formula::compare(&value.cel, "!=", "''")),
                    Sort::Bool => Ok(Formula::call(value.cel)),
                    Sort::Integer => Ok(Formula::TRUE),
                    Sort::List | Sort::Map => {
                        Ok(Formula::compare(&format!("size({})", value.cel), ">", "0"))
                    }
                    Sort::Unknown => unknown_type(&value),
                }
            }
        })
    }
}

pub fn unknown_type<T>(value: &Operand) -> Converted<T> {
    refuse(format!(
        "the type of the field {} is not known",
        value.key()
    ))
}

impl Reached {
    /// The wanted cases of an answer that is found at the end of this way.
    pub fn onward(&self, answer: &Answer, is_wanted: &dyn Fn(&Answer) -> bool) -> Vec<Reached> {
        let cases = answer.cases(is_wanted).into_iter();
        let reached = cases.map(|(test, item)| Reached {
            way: [&self.way[..], &[Stage::Only(test)]].concat(),
            item,
        });
        reached.collect()
    }

    /// Whether `body` holds for any of the items.
    pub fn any(&self, body: Formula) -> Formula {
        let stages = self.way.iter().rev();
        stages.fold(body, |body, stage| match stage {
            Stage::Each { list, variable } => Formula::for_some(list, variable, body),
            Stage::Only(test) => test.clone() & body,
        })
    }
}

pub fn for_some(
    items: &[Reached],
    test: &dyn Fn(&Answer) -> Converted<Formula>,
) -> Converted<Formula> {
    let each = items
        .iter()
        .map(|reached| Ok(reached.any(test(&reached.item)?)));
    Ok(Formula::any(each.collect::<Converted<Vec<_>>>()?))
}

/// The expression for the number of items that a way reaches.
pub fn count(way: &[Stage]) -> String {
    let tests = |stages: &[Stage]| {
        let tests = stages.iter().map(|stage| match stage {
            Stage::Only(test) => Some(test.clone()),
            Stage::Each { .. } => None,
        });
        tests.collect::<Option<Vec<_>>>().map(Formula::all)
    };
    match way {
        [] => "1".into(),
        [Stage::Only(Formula::Constant(true)), rest @ ..] => count(rest),
        [Stage::Only(test), rest @ ..] => format!("({test} ? {} : 0)", count(rest)),
        [Stage::Each { list, variable }, rest @ ..] => match tests(rest) {
            Some(Formula::Constant(true)) => format!("size({list})"),
            Some(test) => format!("size({list}.filter({variable}, {test}))"),
            None => format!("{list}.map({variable}, {}).sum()", count(rest)),
        },
    }
}
