//! JMESPath as CEL: paths, defaults, projections, filters and a few functions, with Kyverno's view of absent members.

mod answer;
mod functions;
mod syntax;

use std::cell::RefCell;

use crate::import::coverage::Coverage;
use crate::import::fields::{Operand, Sort, is_identifier};
use crate::import::formula::Formula;
use crate::import::reason::{Converted, demand, refuse};
use crate::json::Json;
use answer::Stage;
pub use answer::{Answer, Reached, for_some, unknown_type};
use syntax::{Pick, Query};

/// The cases of a query multiply with each operator.
const MOST_CASES: usize = 32;

/// What the queries of one rule can read.
#[derive(Clone)]
pub struct Scope<'a> {
    pub coverage: &'a Coverage,
    /// `None` stands for both `CREATE` and `UPDATE`.
    pub operation: Option<&'a str>,
    /// The item of the innermost `foreach`.
    pub element: Option<Answer>,
    /// The rule's `context`, as far as it has been declared.
    pub context: &'a [Json],
    /// The names of the rule's loop variables so far. Each is new, so that none hides another.
    pub variables: &'a RefCell<Vec<&'static str>>,
}

impl Scope<'_> {
    /// The value of a condition's `key` or `value`.
    pub fn setting(&self, setting: &Json) -> Converted<Answer> {
        let Some(text) = setting.as_str() else {
            let has_variables = setting.to_string().contains("{{");
            demand(!has_variables, "a list in a condition has variables")?;
            return Ok(Answer::Known(setting.clone()));
        };
        let answer = self.answer(&syntax::parse_text(text)?, &Answer::Context)?;
        answer.then(&|case| match case {
            Answer::Absent => Ok(Answer::Failed),
            case => Ok(case.clone()),
        })
    }

    /// The expression for a text with variables. It fails where a member is absent.
    pub fn text(&self, text: &str) -> Converted<String> {
        let answer = self.setting(&text.into())?;
        let mut cases = answer.cases(&|case| *case != Answer::Failed);
        let Some((_, last)) = cases.pop() else {
            return refuse("a variable never has a value");
        };
        let mut expression = last.operand()?.cel;
        for (test, case) in cases.into_iter().rev() {
            expression = format!("{test} ? {} : {expression}", case.operand()?.cel);
        }
        Ok(expression)
    }

    /// The items of a `foreach`. Kyverno passes over a list that it cannot find.
    pub fn elements(&self, list: &str) -> Converted<Vec<Reached>> {
        let answer = self.answer(&syntax::parse(list)?, &Answer::Context)?;
        let mut elements = Vec::new();
        for (test, case) in answer.cases(&|case| !case.is_null() && *case != Answer::Failed) {
            for mut reached in self.items(&case)? {
                reached.way.insert(0, Stage::Only(test.clone()));
                elements.push(reached);
            }
        }
        Ok(elements)
    }

    fn variable(&self, name: &'static str) -> String {
        let mut taken = self.variables.borrow_mut();
        taken.push(name);
        match taken.iter().filter(|other| **other == name).count() {
            1 => name.into(),
            number => format!("{name}{number}"),
        }
    }

    /// The items of a case that is a list. Any other case is its own one item.
    pub fn items(&self, case: &Answer) -> Converted<Vec<Reached>> {
        let alone = |item| Reached {
            way: Vec::new(),
            item,
        };
        Ok(match case {
            Answer::Items(items) => items.clone(),
            Answer::Known(Json::Array(items)) => items
                .iter()
                .cloned()
                .map(Answer::Known)
                .map(alone)
                .collect(),
            Answer::Read(list) if list.sort == Sort::List => {
                let variable = self.variable(list.item_name());
                let item = Answer::Read(list.item(&variable));
                let list = list.cel.clone();
                let way = vec![Stage::Each { list, variable }];
                vec![Reached { way, item }]
            }
            Answer::Read(value) if value.sort == Sort::Unknown => return unknown_type(value),
            other => vec![alone(other.clone())],
        })
    }

    /// `current` is one case, and never a failure.
    fn answer(&self, query: &Query, current: &Answer) -> Converted<Answer> {
        let answer = self.evaluate(query, current)?;
        let is_small = answer.cases(&|_| true).len() <= MOST_CASES;
        demand(is_small, "its JMESPath has too many cases")?;
        Ok(answer)
    }

    fn evaluate(&self, query: &Query, current: &Answer) -> Converted<Answer> {
        let ask = |query| self.answer(query, current);
        match query {
            Query::Current => Ok(current.clone()),
            Query::Literal(value) => Ok(Answer::Known(value.clone())),
            Query::Member(key) => self.member(current, key),
            Query::Chain(first, second) => ask(first)?.then(&|case| match case {
                Answer::Absent => Ok(Answer::Absent),
                case => self.answer(second, case),
            }),
            Query::Index(index) => match current {
                Answer::Read(list) if list.sort == Sort::List => {
                    let has =
                        Formula::compare(&format!("size({})", list.cel), ">", &index.to_string());
                    let item = list.item(format!("{}[{index}]", list.cel));
                    Ok(Answer::either(has, Answer::Read(item), Answer::NULL))
                }
                _ => refuse("its JMESPath takes an index of something other than a list field"),
            },
            Query::Several(queries) => self.several(queries, current),
            Query::Projection { list, pick, each } => {
                let list = ask(list)?;
                // Only a projection of all items passes on the failure of its list.
                let list = match pick {
                    Pick::All => list,
                    _ => without_failure(&list),
                };
                list.then(&|case| self.project(case, pick, each))
            }
            Query::Or(first, second) | Query::And(first, second) => {
                let (first, second) = (ask(first)?, ask(second)?);
                first.then(&|case| {
                    let decides = match query {
                        Query::Or(..) => case.is_true()?,
                        _ => !case.is_true()?,
                    };
                    Ok(Answer::either(decides, case.clone(), second.clone()))
                })
            }
            Query::Not(inner) => ask(inner)?.then(&|case| Ok(Answer::truth(!case.is_true()?))),
            Query::Comparison(left, operator, right) => {
                // Two paths are equal if both are absent, and so are two optionals.
                if let (Answer::Read(item), "==" | "!=") = (current, *operator)
                    && let [Some(left), Some(right)] = [left, right].map(|side| optional_path(side))
                    && item.sort == Sort::Map
                    && !item.key().is_empty()
                {
                    let [left, right] = [left, right].map(|path| format!("{}{path}", item.cel));
                    return Ok(Answer::truth(Formula::compare(&left, operator, &right)));
                }
                let right = ask(right)?;
                ask(left)?.then(&|a| right.then(&|b| functions::compare(a, operator, b)))
            }
            Query::Interpolation(parts) => {
                let mut text = Answer::Known("".into());
                for part in parts {
                    let part = self.answer(part, &Answer::Context)?;
                    text = text.then(&|a| part.then(&|b| functions::append(a, b)))?;
                }
                Ok(text)
            }
            Query::Function(name, arguments) => match &arguments[..] {
                [only] => ask(only)?.then(&|a| self.call(name, &[a])),
                [first, second] => {
                    let second = ask(second)?;
                    ask(first)?.then(&|a| second.then(&|b| self.call(name, &[a, b])))
                }
                _ => functions::unsupported(name),
            },
        }
    }

    fn member(&self, holder: &Answer, key: &str) -> Converted<Answer> {
        let text = |cel: &str| Ok(Answer::Read(Operand::computed(cel, Sort::Text)));
        let known = |text: &str| Answer::Known(text.into());
        match (holder, key, &self.element) {
            (Answer::Context, "request", _) => Ok(Answer::Request),
            (Answer::Context, "element", Some(element)) => Ok(element.clone()),
            (Answer::Context, ..) => self.declared(key),
            (Answer::Request, "object", _) => {
                Ok(Answer::Read(Operand::object(self.coverage.subject())))
            }
            (Answer::Request, "namespace", _) => text("object.metadata.namespace"),
            (Answer::Request, "operation", _) => {
                let is_create = Formula::compare(self.coverage.operation(), "==", "'CREATE'");
                let both = || Answer::either(is_create, known("CREATE"), known("UPDATE"));
                Ok(self.operation.map_or_else(both, known))
            }
            (Answer::Request, "oldObject", _) if !self.coverage.has_stand_ins() => {
                let exists = Formula::compare("oldObject", "!=", "null");
                let old = Answer::Read(Operand::object("oldObject"));
                Ok(Answer::either(exists, old, Answer::Absent))
            }
            (Answer::Request, ..) => refuse(format!("it reads request.{key}")),
            (Answer::Read(map), ..) if matches!(map.sort, Sort::Map | Sort::Unknown) => {
                let (is_present, member) = map.visible_member(key)?;
                Ok(Answer::either(
                    is_present,
                    Answer::Read(member),
                    Answer::Absent,
                ))
            }
            (Answer::Known(map), ..) if map.is_object() => Ok(Answer::Known(map.get(key).clone())),
            _ => Ok(Answer::NULL),
        }
    }

    /// A variable of the rule's `context`. One without a value fails where it is used.
    fn declared(&self, name: &str) -> Converted<Answer> {
        let Some(at) = self.context.iter().rposition(|entry| entry.name() == name) else {
            return refuse(format!("it reads the variable {name}"));
        };
        let variable = self.context[at].get("variable");
        let (value, query) = (variable.get("value"), variable.get("jmesPath").as_str());
        demand(
            !variable.to_string().contains("{{") && value.is_set() != query.is_some(),
            format!("the variable {name} must have either a plain value or a plain jmesPath"),
        )?;
        let Some(query) = query else {
            return Ok(Answer::Known(value.clone()));
        };
        let earlier = Scope {
            context: &self.context[..at],
            element: None,
            ..self.clone()
        };
        let answer = earlier.answer(&syntax::parse(query)?, &Answer::Context)?;
        without_failure(&answer).then(&|case| match variable.get("default") {
            _ if !case.is_null() => Ok(case.clone()),
            Json::Null => Ok(Answer::Failed),
            default => Ok(Answer::Known(default.clone())),
        })
    }

    fn several(&self, queries: &[Query], current: &Answer) -> Converted<Answer> {
        let start = Reached {
            way: Vec::new(),
            item: Answer::NULL,
        };
        let is_listed = |list: &&str| queries.contains(&Query::Member((*list).into()));
        let lists = ["containers", "initContainers", "ephemeralContainers"];
        if let Answer::Read(spec) = current
            && let Some(containers) = spec.all_containers()
            && queries.len() == lists.len()
            && lists.iter().all(is_listed)
        {
            return Ok(Answer::Items(
                start.onward(&Answer::Read(containers), &|_| true),
            ));
        }
        let mut items = Vec::new();
        for query in queries {
            let answer = self.answer(query, current)?;
            demand(
                answer.fails() == Formula::FALSE,
                "its JMESPath lists something that can fail",
            )?;
            items.extend(start.onward(&answer, &|case| !case.is_null()));
        }
        Ok(Answer::Items(items))
    }

    fn project(&self, list: &Answer, pick: &Pick, each: &Query) -> Converted<Answer> {
        let mut items = self.items(list)?;
        if list.sort() != Sort::List {
            return Ok(Answer::NULL);
        }
        if *pick == Pick::Flattened {
            for outer in std::mem::take(&mut items) {
                for Reached { way, item } in self.items(&outer.item)? {
                    let way = [&outer.way[..], &way[..]].concat();
                    items.push(Reached { way, item });
                }
            }
        }
        let (mut results, mut fails) = (Vec::new(), Formula::FALSE);
        for mut reached in items {
            if let Pick::Where(test) = pick {
                let test = self.answer(test, &reached.item)?;
                fails = fails | reached.any(test.fails());
                reached.way.push(Stage::Only(test.is_true()?));
            }
            let result = self.answer(each, &reached.item)?;
            fails = fails | reached.any(result.fails());
            results.extend(
                reached.onward(&result, &|case| !case.is_null() && *case != Answer::Failed),
            );
        }
        Ok(Answer::either(
            fails,
            Answer::Failed,
            Answer::Items(results),
        ))
    }
}

/// A query that only names members, as CEL's selection of optional fields.
fn optional_path(query: &Query) -> Option<String> {
    match query {
        Query::Member(key) if is_identifier(key) => Some(format!(".?{key}")),
        Query::Chain(first, second) => Some(optional_path(first)? + &optional_path(second)?),
        _ => None,
    }
}

fn without_failure(answer: &Answer) -> Answer {
    match answer {
        Answer::Either(test, a, b) => {
            Answer::either(test.clone(), without_failure(a), without_failure(b))
        }
        Answer::Absent | Answer::Failed => Answer::NULL,
        case => case.clone(),
    }
}
