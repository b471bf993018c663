//! The kinds that a foreign rule is for, and what stands for its `object` in each.
//!
//! fitout never sees the pods that Kubernetes' controllers make. So under a rule for Pods, a workload of a kind that
//! the rule does not list *stands in* for its pods: its template is judged as a Pod.

use super::fields::Operand;
use super::formula::Formula;
use super::reason::{Converted, demand, texts};
use super::{literal, wildcard};
use crate::json::Json;
use crate::k8s::fragment;
use crate::k8s::selector::{Operator, Selector};
use crate::model::Kind;

const JUDGED: &str = "variables.judged";
const POD_OPERATION: &str = "variables.podOperation";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Coverage {
    pub listed: Vec<Kind>,
    pub stand_ins: Vec<Kind>,
}

/// Says when a foreign rule is for an object of one kind.
pub type KindTest<'a> = &'a dyn Fn(Kind, &Coverage) -> Converted<Formula>;

impl Coverage {
    /// The kinds that pass the test at times. `rule` is the foreign rule as text.
    pub fn find(test: KindTest, rule: &str) -> Converted<Coverage> {
        let mut coverage = Coverage::default();
        for kind in Kind::BUILT_IN {
            if test(kind, &Coverage::default())? != Formula::FALSE {
                coverage.listed.push(kind);
            }
        }
        demand(
            !coverage.listed.is_empty(),
            "it is not for the creation or update of Pods or workloads, which is all that fitout judges",
        )?;
        // A template has no owner though its pods have one, so it cannot stand in where that counts.
        if coverage.listed.contains(&Kind::POD) && !rule.contains("ownerReferences") {
            coverage.stand_ins = Vec::from(Kind::BUILT_IN);
            let listed = &coverage.listed;
            coverage.stand_ins.retain(|kind| !listed.contains(kind));
        }
        Ok(coverage)
    }

    pub fn has_stand_ins(&self) -> bool {
        !self.stand_ins.is_empty()
    }

    pub fn is_for_pods_alone(&self) -> bool {
        self.listed == [Kind::POD]
    }

    /// The value of `match.kinds`.
    pub fn kinds(&self) -> Json {
        if self.listed.len() + self.stand_ins.len() == Kind::BUILT_IN.len() {
            return Json::from_iter(["*"]);
        }
        self.listed.iter().map(|kind| kind.name()).collect()
    }

    /// The expression for what the foreign rule calls `object`.
    pub fn subject(&self) -> &'static str {
        match (self.has_stand_ins(), self.is_for_pods_alone()) {
            (false, _) => "object",
            (true, true) => "pod",
            (true, false) => JUDGED,
        }
    }

    /// The expression for what the foreign rule calls `request.operation`.
    pub fn operation(&self) -> &'static str {
        if self.has_stand_ins() {
            POD_OPERATION
        } else {
            "request.operation"
        }
    }

    fn is_stand_in(&self) -> Formula {
        if self.is_for_pods_alone() && self.has_stand_ins() {
            Formula::compare("object.kind", "!=", "'Pod'")
        } else {
            is_of_kinds("object", &self.stand_ins)
        }
    }

    /// The names and expressions of the variables that [`Self::subject`] and [`Self::operation`] give, if `policy`
    /// uses them.
    pub fn variables(&self, policy: &str) -> Vec<(&'static str, String)> {
        let is_stand_in = self.is_stand_in();
        // A new template makes new pods, even though it comes in an update.
        let makes_pods = "oldObject != null &&\n\
            [object.spec.?template, object.spec.?jobTemplate] != [oldObject.spec.?template, oldObject.spec.?jobTemplate]";
        let operation = format!("{is_stand_in} && {makes_pods}\n? 'CREATE' : request.operation");
        let judged = format!("{is_stand_in} ? pod : object");
        let variables = [(JUDGED, judged), (POD_OPERATION, operation)].into_iter();
        let used = variables.filter(|(name, _)| self.has_stand_ins() && policy.contains(name));
        used.map(|(name, expression)| (name.trim_start_matches("variables."), expression))
            .collect()
    }

    /// The test for all of the listed kinds as one condition.
    pub fn condition(&self, test: KindTest) -> Converted<Formula> {
        let mut groups: Vec<(Formula, Vec<Kind>)> = Vec::new();
        for &kind in &self.listed {
            let formula = test(kind, self)?;
            match groups.iter_mut().find(|(other, _)| *other == formula) {
                Some((_, kinds)) => kinds.push(kind),
                None => groups.push((formula, vec![kind])),
            }
        }
        if groups.len() == 1 {
            return Ok(groups.remove(0).0);
        }
        let groups = groups.into_iter();
        Ok(Formula::any(groups.map(|(formula, kinds)| {
            is_of_kinds(self.subject(), &kinds) & formula
        })))
    }

    /// Whether the request is one of the `operations` in these settings, or any if they list none.
    pub fn has_operation(&self, kind: Kind, settings: &Json) -> Converted<Formula> {
        let listed = texts(settings, "operations")?;
        let has = |name| listed.is_empty() || listed.contains(&name) || listed.contains(&"*");
        let is_create = Formula::compare(self.operation(), "==", "'CREATE'");
        let (create, update) = (has("CREATE"), has("UPDATE"));
        demand(
            create || !update || !(kind.is_pod() && self.has_stand_ins()),
            "it is only for updates of Pods, which a workload does not show",
        )?;
        Ok(is_create.choose(Formula::Constant(create), Formula::Constant(update)))
    }

    /// Whether the name of an object of this kind matches one of the patterns, if there are any.
    pub fn has_name(&self, kind: Kind, patterns: &[&str]) -> Converted<Formula> {
        const NAME: &str = "object.metadata.name";
        if patterns.is_empty() {
            return Ok(Formula::TRUE);
        }
        // A pod's name is its workload's, a dash and more.
        let mut workloads = Vec::new();
        let is_of_unnamed_pods = kind.is_pod() && self.has_stand_ins();
        for pattern in patterns.iter().filter(|_| is_of_unnamed_pods) {
            let prefix = pattern.strip_suffix('*');
            demand(
                prefix.is_some_and(|prefix| !wildcard::has_wildcards(prefix)),
                format!(
                    "it goes by the Pod name {pattern:?}, and a workload shows only how its pods' names start"
                ),
            )?;
            workloads.extend(pattern.strip_suffix("-*"));
        }
        let has_such_pods = self.is_stand_in() & Formula::is_one_of(NAME, &workloads);
        Ok(wildcard::test(NAME, patterns) | has_such_pods)
    }

    pub fn has_labels(&self, selector: &Json) -> Converted<Formula> {
        selects(self.subject(), selector)
    }
}

pub fn is_of_kinds(object: &str, kinds: &[Kind]) -> Formula {
    let names = Vec::from_iter(kinds.iter().map(|kind| kind.name()));
    Formula::is_one_of(&format!("{object}.kind"), &names)
}

/// Whether the namespace matches one of the patterns.
pub fn is_in_namespace(patterns: &[&str]) -> Formula {
    wildcard::test("object.metadata.namespace", patterns)
}

/// Whether a label selector, which may be absent, selects the object that this expression gives.
pub fn selects(object: &str, selector: &Json) -> Converted<Formula> {
    if selector.is_null() {
        return Ok(Formula::TRUE);
    }
    let selector = fragment::decode::<Selector>(&fragment::without_nulls(selector))
        .and_then(|selector| selector.check().map(|()| selector))
        .map_err(|fault| super::Reason(format!("a selector cannot be read: {fault}")))?;
    let labels = Operand::object(object).member("metadata").1.cel + ".?labels";
    let label = |key: &str| format!("{labels}[?{}]", literal::text(key));
    let exists = |key: &str| Formula::call(label(key) + ".hasValue()");
    let is_in = |key: &str, values: &[String]| {
        let values = Vec::from_iter(values.iter().map(String::as_str));
        let is_among = Formula::is_one_of(&(label(key) + ".orValue('')"), &values);
        if values.contains(&"") {
            exists(key) & is_among
        } else {
            is_among
        }
    };
    let exact = selector.match_labels.iter();
    let exact = exact.map(|(key, value)| is_in(key, std::slice::from_ref(value)));
    let others = selector.match_expressions.iter();
    let others = others.map(|term| match term.operator {
        Operator::In => is_in(&term.key, &term.values),
        Operator::NotIn => !is_in(&term.key, &term.values),
        Operator::Exists => exists(&term.key),
        Operator::DoesNotExist => !exists(&term.key),
    });
    Ok(Formula::all(exact.chain(others)))
}
