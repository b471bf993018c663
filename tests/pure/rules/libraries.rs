//! The expressions of Kyverno's, Gatekeeper's and Kubescape's public policies, as rules, on their own test cases.

use std::sync::Arc;

use fitout::admission::{Phase, Request, decide};
use fitout::json::Json;
use fitout::model::facts::NoCluster;
use fitout::model::{Kind, Workload};
use fitout::policy::{Policy, PolicySet};
use fitout::{array, object};
use support::expressions::literal;

/// The CEL of one foreign rule.
struct ForeignRule {
    /// What holds its `variables`, and its `validations` or `expressions`.
    body: Json,
    conditions: Json,
    parameters: Json,
    /// The kinds or the plurals that it is for.
    kinds: Vec<Json>,
    /// Kyverno extends a rule on Pods to their controllers.
    extends_to_controllers: bool,
}

fn listed<'a>(holders: impl IntoIterator<Item = &'a Json>, key: &str) -> Vec<Json> {
    let lists = holders
        .into_iter()
        .flat_map(|holder| holder.get(key).items());
    lists.cloned().collect()
}

fn foreign_rules(form: &str, documents: &[Json]) -> Vec<ForeignRule> {
    let (spec, last) = (documents[0].get("spec"), &documents[documents.len() - 1]);
    match form {
        "ValidatingAdmissionPolicy" | "kyverno.ValidatingPolicy" => vec![ForeignRule {
            body: spec.clone(),
            conditions: spec.get("matchConditions").clone(),
            parameters: object! {"settings" => last.get("settings")},
            kinds: listed(
                spec.at(&["matchConstraints", "resourceRules"]).items(),
                "resources",
            ),
            extends_to_controllers: form != "ValidatingAdmissionPolicy",
        }],
        "gatekeeper.cel" => {
            let engines = listed(spec.get("targets").items(), "code");
            let native = engines
                .iter()
                .find(|code| code.get("engine").text() != "Rego");
            let body = native.expect("an engine for CEL").get("source");
            vec![ForeignRule {
                body: body.clone(),
                conditions: body.get("matchConditions").clone(),
                parameters: last.at(&["spec", "parameters"]).clone(),
                kinds: listed(last.at(&["spec", "match", "kinds"]).items(), "kinds"),
                extends_to_controllers: false,
            }]
        }
        "kyverno.validate.cel" => {
            let rule = |rule: &Json| {
                let matches = rule
                    .at(&["match", "any"])
                    .items()
                    .iter()
                    .chain([rule.get("match")]);
                ForeignRule {
                    body: rule.at(&["validate", "cel"]).clone(),
                    conditions: rule.get("celPreconditions").clone(),
                    parameters: Json::Null,
                    kinds: listed(matches.map(|one| one.get("resources")), "kinds"),
                    extends_to_controllers: true,
                }
            };
            spec.get("rules").items().iter().map(rule).collect()
        }
        _ => Vec::new(),
    }
}

impl ForeignRule {
    fn is_for(&self, kind: Kind) -> bool {
        let mut names = self.kinds.iter().map(Json::text);
        names.any(|name| name == kind.name() || name == kind.plural())
    }

    fn compile(&self) -> PolicySet {
        let is_on_pods =
            self.extends_to_controllers && self.kinds.len() == 1 && self.is_for(Kind::POD);
        let ours = |theirs: &Json| {
            let text = theirs.as_str()?.replace("variables.params", "params");
            let text = text.replace("params", "variables.params");
            Some(if is_on_pods {
                text.replace("object.", "pod.")
            } else {
                text
            })
        };
        let named = |one: &Json| object! {"name" => one.name(), "expression" => ours(one.get("expression"))};
        let mut variables = array![
            object! {"name" => "anyObject", "expression" => "object"},
            object! {"name" => "params", "expression" => literal(&self.parameters)},
        ];
        variables
            .items_mut()
            .extend(self.body.get("variables").items().iter().map(named));
        let tests = [
            listed([&self.body], "validations"),
            listed([&self.body], "expressions"),
        ]
        .concat();
        let rule = |(index, test): (usize, &Json)| {
            object! {
                "name" => format!("rule-{index}"),
                "expression" => ours(test.get("expression")),
                "messageExpression" => ours(test.get("messageExpression")),
            }
        };
        let kinds = Kind::BUILT_IN
            .into_iter()
            .filter(|kind| is_on_pods || self.is_for(*kind));
        let spec = object! {
            "match" => object! {
                "kinds" => Json::from_iter(kinds.map(Kind::name)),
                "conditions" => Json::from_iter(self.conditions.items().iter().map(named)),
            },
            "variables" => variables,
            "rules" => object! {"expressions" => Json::from_iter(tests.iter().enumerate().map(rule))},
        };
        let document = support::rules::policy("foreign", spec.to_value()).into();
        let policy =
            Policy::compile(&document, "").unwrap_or_else(|fault| panic!("{fault} in {spec}"));
        PolicySet::new([Arc::new(policy)])
    }
}

#[test]
#[ignore = "needs the corpus"]
fn corpus_policies_in_cel_compile_and_give_their_own_projects_verdicts() {
    let text = std::fs::read_to_string(support::corpus("policies.jsonl")).unwrap();
    let (mut cases, mut wrong) = (0, Vec::new());
    for line in text.lines().map(|line| line.parse::<Json>().unwrap()) {
        let rules = foreign_rules(line.get("form").text(), line.get("policy").items());
        let sets = Vec::from_iter(rules.iter().map(ForeignRule::compile));
        // Every case is a create, and a policy on the old object is for updates alone.
        if sets.is_empty() || line.get("needs").items().contains(&"oldObject".into()) {
            continue;
        }
        for case in line.get("cases").items() {
            let object = case.get("object");
            let namespace = object
                .at(&["metadata", "namespace"])
                .as_str()
                .unwrap_or("default");
            let request = Request::create(
                namespace,
                Workload::manifest(Kind::of(object).unwrap(), object),
            );
            let verdict = |set| {
                decide(
                    Phase::Validate,
                    &request,
                    set,
                    &NoCluster(Default::default()),
                )
                .unwrap()
            };
            let violations = Vec::from_iter(sets.iter().flat_map(|set| verdict(set).violations));
            cases += 1;
            if violations.is_empty() == (case.get("expect").text() == "fail") {
                let said = violations.first().map(ToString::to_string);
                wrong.push(format!(
                    "{} {} {}: {said:?}",
                    line.get("path"),
                    case.get("expect"),
                    request.object.name()
                ));
            }
        }
    }
    assert!(
        cases > 3000 && wrong.is_empty(),
        "{} of {cases}:\n{}",
        wrong.len(),
        wrong.join("\n")
    );
}
