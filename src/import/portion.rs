//! A converted rule, and the policy that one or more of them make.

use std::collections::BTreeSet;

use super::coverage::{self, Coverage, KindTest};
use super::formula::Formula;
use super::reason::{Converted, Reason};
use crate::json::Json;
use crate::model::{Kind, Origin};
use crate::policy::Policy;
use crate::{array, object};

#[derive(Clone, Debug, Default)]
pub struct Portion {
    /// What tells it from the other portions of its foreign policy.
    pub name: String,
    pub coverage: Coverage,
    pub is_enforced: bool,
    /// A policy's spec, without what the fields above decide.
    spec: Json,
    /// What a reader of the policy should know.
    pub notes: Vec<String>,
    /// What the foreign rule does and this does not.
    pub gaps: Vec<String>,
}

impl Portion {
    /// A portion for what passes `test`. `rule` is the foreign rule.
    pub fn new(name: &str, test: KindTest, rule: &Json) -> Converted<Portion> {
        let rule = rule.to_string();
        let mut portion = Portion {
            name: name.into(),
            coverage: Coverage::find(test, &rule)?,
            is_enforced: true,
            ..Portion::default()
        };
        portion.add_condition("matches", portion.coverage.condition(test)?);
        portion.account_for_controllers(&rule);
        Ok(portion)
    }

    /// The other engine also judged what Kubernetes' controllers make, and fitout does not.
    fn account_for_controllers(&mut self, rule: &str) {
        let Coverage { listed, stand_ins } = &self.coverage;
        let has_pods = listed.contains(&Kind::POD);
        if self.coverage.is_for_pods_alone() && !stand_ins.is_empty() {
            let note = "It is for Pods, so each workload is judged by its pod template.";
            self.notes.push(note.into());
        } else if has_pods && rule.contains("ownerReferences") {
            let gap =
                "the pods that Kubernetes' controllers make, whose owners a template does not show";
            self.gaps.push(gap.into());
        } else if has_pods && rule.contains("template") {
            let note = "A workload of a kind that it lists is judged as itself, and any other by its pod template.";
            self.notes.push(note.into());
        } else if has_pods
            && ["spec", "labels", "annotations"]
                .iter()
                .any(|part| rule.contains(part))
        {
            let gap = "the pods of the workloads that it lists, which are judged only as themselves; \
                       list Pods in a rule of their own";
            self.gaps.push(gap.into());
        }
        let makers = [
            (Kind::JOB, Kind::CRON_JOB),
            (Kind::REPLICA_SET, Kind::DEPLOYMENT),
        ];
        for (made, maker) in makers {
            if has_pods || !listed.contains(&made) || listed.contains(&maker) {
                continue;
            }
            let unseen = format!("the {made}s that {maker}s make, which fitout never sees");
            // A rule on owners tells those apart itself, and their controllers change nothing that a rule compares.
            if rule.contains("ownerReferences") || rule.contains("oldObject") {
                self.notes.push(format!("It does not judge {unseen}."));
            } else {
                self.gaps.push(unseen);
            }
        }
    }

    /// Says that the foreign rule is also for these resources or operations, if there are any.
    pub fn leave_out_resources(&mut self, names: &[&str]) {
        let names = Vec::from_iter(BTreeSet::from_iter(names.iter().copied())).join(", ");
        if !names.is_empty() {
            self.gaps.push(format!(
                "{names}, since fitout judges only the creation and update of Pods and workloads"
            ));
        }
    }

    pub fn setting(&mut self, keys: &[&str]) -> &mut Json {
        self.spec.entry_at(keys)
    }

    pub fn add_condition(&mut self, name: &str, condition: Formula) {
        if condition != Formula::TRUE {
            self.add_written_condition(name, &condition.laid_out());
        }
    }

    pub fn add_written_condition(&mut self, name: &str, expression: &str) {
        let condition = object! {"name" => slug(name), "expression" => expression};
        push_named(self.setting(&["match", "conditions"]), condition);
    }

    pub fn add_variable(&mut self, name: &str, expression: &str) {
        let variable = object! {"name" => name, "expression" => expression};
        self.setting(&["variables"]).items_mut().push(variable);
    }

    /// Adds an item to `rules.expressions`.
    pub fn add_rule(&mut self, rule: Json) {
        push_named(self.setting(&["rules", "expressions"]), rule);
    }

    /// Frees a namespace from these rules, or from all that the portion has if `rules` is empty.
    pub fn add_exception(&mut self, namespace: &str, mut rules: Vec<String>, reason: &str) {
        if rules.is_empty() {
            for (group, settings) in self.spec.get("rules").members() {
                let named = settings.items().iter();
                rules.extend(named.map(|rule| format!("{group}.{}", rule.name())));
                rules.extend(settings.is_object().then(|| group.to_string()));
            }
            rules.extend(self.has_defaults().then(|| "defaults".into()));
        }
        let exception = object! {"namespace" => namespace, "rules" => rules, "reason" => reason};
        self.setting(&["exceptions"]).items_mut().push(exception);
    }

    /// Narrows the portion by label selectors, each of which may be absent.
    pub fn select(&mut self, objects: &Json, namespaces: &Json) -> Converted<()> {
        let selectors = [
            ("selector", objects, self.coverage.subject()),
            ("namespaceSelector", namespaces, "namespaceObject"),
        ];
        for (setting, selector, subject) in selectors {
            let condition = coverage::selects(subject, selector)?;
            // `match.selector` reads a workload's own labels, and never those of its pods.
            let fits = matches!(subject, "object" | "namespaceObject");
            if fits && condition != Formula::TRUE && self.spec.at(&["match", setting]).is_null() {
                *self.setting(&["match", setting]) = selector.clone();
            } else {
                self.add_condition("selected", condition);
            }
        }
        Ok(())
    }

    pub fn has_defaults(&self) -> bool {
        self.spec.get("defaults").is_set()
    }

    /// Takes in another portion's expressions, if one policy can hold both.
    pub fn absorb(&mut self, other: &Portion) -> bool {
        let rest = |portion: &Portion| {
            let mut spec = portion.spec.clone();
            let has_expressions = spec.entry("rules").remove("expressions").is_set();
            spec.remove("exceptions");
            has_expressions.then_some((spec, portion.coverage.clone(), portion.is_enforced))
        };
        let [own, theirs] = [&*self, other].map(|one| one.spec.at(&["rules", "expressions"]));
        let mut names = theirs.items().iter().map(Json::name);
        if rest(self).is_none()
            || rest(self) != rest(other)
            || names.any(|name| own.named(name).is_set())
        {
            return false;
        }
        for keys in [&["rules", "expressions"][..], &["exceptions"]] {
            for item in other.spec.at(keys).items() {
                self.setting(keys).items_mut().push(item.clone());
            }
        }
        for note in &other.notes {
            if !self.notes.contains(note) {
                self.notes.push(note.clone());
            }
        }
        true
    }

    /// The policy, which is sure to load. `namespace` is `None` for a cluster policy, and may be empty for another.
    pub fn document(&self, name: &str, namespace: Option<&str>) -> Converted<Json> {
        let own = |key| self.spec.get(key);
        let mut matching = object! {
            "kinds" => self.coverage.kinds(),
            "includeOperatorOwned" => self.has_defaults().then_some(true),
        };
        let terms = own("match").members();
        matching.members_mut().extend_from_slice(terms);
        let mut variables = array![];
        for (name, expression) in self.coverage.variables(&self.spec.to_string()) {
            let variable = object! {"name" => name, "expression" => expression};
            variables.items_mut().push(variable);
        }
        let declared = own("variables").items();
        variables.items_mut().extend_from_slice(declared);
        let document = object! {
            "apiVersion" => Origin::API_VERSION,
            "kind" => namespace.map_or(Origin::CLUSTER_KIND, |_| Origin::NAMESPACED_KIND),
            "metadata" => object! {"name" => name, "namespace" => namespace.filter(|name| !name.is_empty())},
            "spec" => object! {
                "mode" => (!self.is_enforced).then_some("Warn"),
                "match" => matching,
                "variables" => Some(variables).filter(|variables| !variables.is_empty()),
                "defaults" => own("defaults"),
                "rules" => own("rules"),
                "exceptions" => own("exceptions"),
            },
        };
        match Policy::compile(&document, "default") {
            Ok(_) => Ok(document),
            Err(fault) => Err(Reason(format!("fitout would refuse the result: {fault}"))),
        }
    }
}

fn push_named(list: &mut Json, mut item: Json) {
    let name = unused_name(item.name(), |name| list.named(name).is_set());
    item.set("name", name);
    list.items_mut().push(item);
}

/// The name, with a number after it if it is taken.
pub fn unused_name(wanted: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let numbered = (2..).map(|number| format!("{wanted}-{number}"));
    let mut names = std::iter::once(wanted.to_owned()).chain(numbered);
    names.find(|name| !is_taken(name)).unwrap_or_default()
}

/// The first words of a text as a DNS label, with room for a number.
pub fn slug(text: &str) -> String {
    const MOST_BYTES: usize = 58;
    let mut slug = String::new();
    let words = text.split(|c: char| !c.is_ascii_alphanumeric());
    for word in words.filter(|word| !word.is_empty()) {
        let word = &word[..word.len().min(MOST_BYTES - 1)];
        if slug.len() + word.len() >= MOST_BYTES {
            break;
        }
        slug += &format!("{}-", word.to_ascii_lowercase());
    }
    slug.strip_suffix('-').unwrap_or("check").into()
}
