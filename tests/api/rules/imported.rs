//! Imported policies beside the engines that they were written for.

use std::collections::BTreeMap;
use std::process::Command;

use fitout::json::Json;
use serde_json::{Value, json};
use support::imports::{Imported, kyverno_forms, library};
use support::trees::{with, yaml};
use support::{ControlPlane, Scratch};

use super::differential::workloads;
use super::plane;

/// The corpus workloads that the API server accepts, as it would store them. Each has a name of its own.
fn stored_workloads() -> Vec<Json> {
    let namespace = plane().namespace();
    let responses = workloads()
        .into_iter()
        .map(|workload| plane().dry_run(&namespace, &workload));
    let accepted = responses
        .filter(|response| response.is_success())
        .enumerate();
    let stored = Vec::from_iter(accepted.map(|(index, response)| {
        with(
            &response.json().into(),
            "metadata name",
            &format!("w{index}"),
        )
    }));
    assert!(stored.len() >= 190);
    stored
}

fn name_of(object: &Json) -> String {
    object.get("metadata").name().into()
}

/// Whether Kyverno reports a failure or an error, by the names of each policy and of each object that it is for.
fn ask_kyverno(policies: &[Json], objects: &[Json]) -> BTreeMap<(String, String), bool> {
    let files = Scratch::new();
    files.write("policies.yaml", fitout::yaml::to_stream(policies));
    files.write("objects.yaml", fitout::yaml::to_stream(objects));
    let mut kyverno = Command::new(support::tool("kyverno"));
    kyverno
        .current_dir(files.path())
        .env_clear()
        .env("HOME", files.path());
    kyverno.args(
        "apply policies.yaml --resource objects.yaml --policy-report --output-format json"
            .split(' '),
    );
    let output = support::run(&mut kyverno, "");
    let reports = output
        .stdout
        .lines()
        .filter_map(|line| line.parse::<Json>().ok());
    let results = Vec::from_iter(reports.flat_map(|report| report.get("results").items().to_vec()));
    assert!(!results.is_empty(), "{output:#?}");
    let mut verdicts = BTreeMap::new();
    for result in results {
        let object = result.get("resources").items()[0].name();
        let names = (result.get("policy").text().into(), object.into());
        *verdicts.entry(names).or_default() |=
            matches!(result.get("result").text(), "fail" | "error");
    }
    verdicts
}

#[test]
#[ignore = "needs Kyverno's CLI"]
fn corpus_of_our_own_forms_has_kyvernos_verdicts() {
    for (policy, cases) in kyverno_forms() {
        // A Pod's name may be what the policy goes by, so only its end tells the cases apart.
        let named = |(index, (pod, _)): (usize, &(Json, bool))| {
            with(pod, "metadata name", &format!("{}{index}", name_of(pod)))
        };
        let pods = Vec::from_iter(cases.iter().enumerate().map(named));
        let verdicts = ask_kyverno(std::slice::from_ref(&policy), &pods);
        for (pod, (_, is_refused)) in pods.iter().zip(cases) {
            assert_eq!(
                verdicts.get(&(name_of(&policy), name_of(pod))) == Some(&true),
                is_refused,
                "{pod} under {policy}"
            );
        }
    }
}

/// Compares the verdicts of the library's policies of these forms, on every `step`th workload.
fn assert_kyverno_agrees(forms: &[&str], step: usize, least_policies: usize) {
    let workloads = Vec::from_iter(stored_workloads().into_iter().step_by(step));
    let (mut policies, mut ours) = (Vec::new(), Vec::new());
    for (index, line) in library().iter().enumerate() {
        let policy = &line.get("policy").items()[0];
        let policy = with(
            policy,
            "metadata name",
            &format!("{}-{index}", name_of(policy)),
        );
        let imported = Imported::of(std::slice::from_ref(&policy));
        if forms.contains(&line.get("form").text().trim_start_matches("kyverno."))
            && imported.omissions.is_empty()
        {
            ours.push((name_of(&policy), imported));
            policies.push(policy);
        }
    }
    assert!(policies.len() >= least_policies);
    let mut theirs = ask_kyverno(&policies, &workloads);
    // Where Kyverno makes no rule for workloads, it judges their pods.
    policies.retain(|policy| theirs.keys().all(|(judge, _)| *judge != name_of(policy)));
    theirs.extend(ask_kyverno(
        &policies,
        &Vec::from_iter(workloads.iter().map(pod_of)),
    ));
    for (policy, imported) in &ours {
        for workload in &workloads {
            let names = (policy.clone(), name_of(workload));
            assert_eq!(
                imported.refuses(workload),
                theirs.get(&names) == Some(&true),
                "{names:?}"
            );
        }
    }
    let refusals = theirs.values().filter(|is_refused| **is_refused).count();
    println!(
        "{} policies on {} workloads: {refusals} refusals",
        ours.len(),
        workloads.len()
    );
}

fn pod_of(workload: &Json) -> Json {
    let mut pod = workload.at(&["spec", "template"]).clone();
    pod.set("apiVersion", "v1");
    pod.set("kind", "Pod");
    for key in ["name", "namespace"] {
        pod.entry("metadata")
            .set(key, workload.at(&["metadata", key]));
    }
    pod
}

#[test]
#[ignore = "needs the corpus and Kyverno's CLI"]
fn corpus_workloads_get_kyvernos_verdicts_from_imported_patterns_and_conditions() {
    let forms = [
        "validate.pattern",
        "validate.anyPattern",
        "validate.deny",
        "validate.foreach",
        "validate.podSecurity",
    ];
    assert_kyverno_agrees(&forms, 1, 50);
}

/// Kyverno's CLI compiles an expression anew for each workload, and would take minutes for all of them.
#[test]
#[ignore = "needs the corpus and Kyverno's CLI"]
fn corpus_workloads_get_kyvernos_verdicts_from_imported_expressions() {
    assert_kyverno_agrees(&["validate.cel", "ValidatingPolicy"], 4, 85);
}

/// The API server cuts a response's warnings off at 4 KiB, so one request is judged by only one of this many groups.
const GROUPS: usize = 4;

/// A library's ValidatingAdmissionPolicy under a short name, bound to warn the workloads of its group.
fn warning_variant(index: usize, line: &Json) -> Vec<Json> {
    let mut documents = with(line.get("policy"), "0 metadata name", &format!("p{index}"));
    let selector = format!(
        "{{objectSelector: {{matchLabels: {{test-group: g{}}}}}}}",
        index % GROUPS
    );
    for (path, value) in [
        ("1 metadata name", format!("p{index}")),
        ("1 spec policyName", format!("p{index}")),
        ("1 spec validationActions", "[Warn]".into()),
        ("1 spec matchResources", selector),
    ] {
        documents = with(&documents, path, &value);
    }
    let validations = documents.items_mut()[0]
        .entry_at(&["spec", "validations"])
        .items_mut();
    for validation in validations.iter_mut() {
        *validation =
            fitout::object! {"expression" => validation.get("expression"), "message" => "broken"};
    }
    validations.push(yaml(
        "{expression: \"object.metadata.name != 'ready'\", message: in force}",
    ));
    documents.items().to_vec()
}

fn install_parameter_kind(plane: &ControlPlane) {
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let definition = json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "controlconfigurations.kubescape.io"},
        "spec": {
            "group": "kubescape.io",
            "scope": "Cluster",
            "names": {"kind": "ControlConfiguration", "plural": "controlconfigurations"},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
        },
    });
    plane.create("", &definition).json();
    support::wait_until("the parameters' kind", || {
        plane
            .api
            .get("/apis/kubescape.io/v1/controlconfigurations")
            .is_success()
    });
}

#[test]
#[ignore = "needs the corpus"]
fn corpus_workloads_get_the_api_servers_verdicts_from_imported_admission_policies() {
    let plane = ControlPlane::start(&[]);
    let namespace = plane.namespace();
    install_parameter_kind(&plane);
    let mut lines = library();
    lines.retain(|line| line.get("form").text() == "ValidatingAdmissionPolicy");
    lines.retain(|line| line.get("policy").to_string().contains("\"deployments\""));
    let mut groups: [Vec<(String, Imported)>; GROUPS] = Default::default();
    for (index, line) in lines.iter().enumerate() {
        let documents = warning_variant(index, line);
        let imported = Imported::of(&documents);
        if imported.omissions.is_empty() {
            for document in documents.iter().rev() {
                plane.create("", &document.to_value()).json();
            }
            groups[index % GROUPS].push((format!("with binding 'p{index}'"), imported));
        }
    }
    let (workloads, mut verdicts) = (workloads(), [0, 0]);
    for (group, policies) in groups.iter().enumerate() {
        let submit = |workload: &Value| {
            let mut workload = workload.clone();
            workload["metadata"]["labels"]["test-group"] = format!("g{group}").into();
            plane.dry_run(&namespace, &workload)
        };
        support::wait_until("the policies to bind", || {
            let said = submit(&support::deployment("ready")).warnings().concat();
            policies
                .iter()
                .all(|(binding, _)| said.contains(&format!("{binding}: in force")))
        });
        for response in workloads
            .iter()
            .map(submit)
            .filter(|response| response.is_success())
        {
            let (said, stored) = (response.warnings().concat(), Json::from(response.json()));
            for (binding, imported) in policies {
                let is_refused = said.contains(binding);
                assert_eq!(
                    imported.refuses(&stored),
                    is_refused,
                    "{} {binding}: {said}",
                    name_of(&stored)
                );
                verdicts[usize::from(is_refused)] += 1;
            }
        }
    }
    println!(
        "{} policies: {verdicts:?} admitted and refused",
        groups.iter().flatten().count()
    );
    assert!(verdicts.iter().all(|count| *count > 1000));
}
