//! Public workloads under a policy that uses every builder.

use fitout::json::Json;
use fitout::k8s::pod;
use serde_json::json;
use support::Response;

use super::stage::*;

/// The fields with an API default that the policy fills where a manifest lacks them.
const FILLED_DEFAULTS: [&str; 2] = ["terminationGracePeriodSeconds", "terminationMessagePolicy"];

fn template(response: &Response) -> Json {
    Json::from(response.json())
        .at(&["spec", "template"])
        .clone()
}

/// The bare server's template, less the API defaults that the author never wrote.
fn authors_values(bare: &Json, manifest: &Json) -> Json {
    let (mut values, written) = (bare.clone(), manifest.at(&["spec", "template", "spec"]));
    let forget = |node: &mut Json, written: &Json| {
        FILLED_DEFAULTS
            .iter()
            .filter(|field| written.get(field).is_null())
            .for_each(|field| drop(node.remove(field)));
    };
    forget(values.entry("spec"), written);
    for container in pod::containers(written) {
        forget(
            &mut values
                .entry_at(&["spec", container.list.field()])
                .items_mut()[container.index],
            container.json,
        );
    }
    values
}

#[test]
#[ignore = "needs the corpus"]
fn corpus_workloads_stay_valid_keep_their_values_settle_and_agree_with_render() {
    let stage = Stage::new(&support::every_builder());
    let (plane, bare_namespace) = (stage.plane, stage.plane.namespace());
    let apply = |namespace: &str, object: &Json, options: &str| {
        let url = format!(
            "{}/web?fieldManager=test&force=true{options}",
            support::collection(namespace, &object.to_value())
        );
        plane.api.send(
            "PATCH",
            &url,
            "application/apply-patch+yaml",
            object.to_string(),
        )
    };
    let (files, mut accepted) = (support::corpus_workloads(), Vec::new());
    assert_eq!(files.len(), 200);
    for file in files {
        let mut manifest =
            fitout::cli::input::documents::parse(&std::fs::read_to_string(&file).unwrap())
                .unwrap()
                .remove(0);
        manifest.entry("metadata").set("name", "web");
        manifest.entry("metadata").remove("namespace");
        let (name, bare) = (
            file.display(),
            apply(&bare_namespace, &manifest, "&dryRun=All"),
        );
        if !bare.is_success() {
            eprintln!("the bare server refuses {name}: {}", bare.refusal());
            continue;
        }
        let created = apply(&stage.namespace, &manifest, "&dryRun=All");
        assert!(created.is_success(), "{name}: {}", created.body);
        let stored = template(&created);
        assert!(
            contains(&stored, &authors_values(&template(&bare), &manifest)),
            "{name}: {stored}"
        );
        assert_eq!(
            template(&apply(
                &stage.namespace,
                &stage.render(&manifest),
                "&dryRun=All"
            )),
            stored,
            "{name}"
        );

        let mut export = created.json();
        export["metadata"]["managedFields"] = json!(null);
        let again = stage
            .fitout
            .webhook
            .post("/mutate", &support::review(&stage.namespace, &export, None))
            .json();
        assert!(
            again["response"]["allowed"] == true && again["response"]["patch"].is_null(),
            "{name}: {again}"
        );

        // A template can pass while its pods would not.
        let as_pod = |namespace: &str, template: &Json| {
            let claims = manifest
                .at(&["spec", "volumeClaimTemplates"])
                .items()
                .iter();
            let claims = claims.map(|claim| fitout::object! {"name" => claim.get("metadata").name(), "persistentVolumeClaim" => yaml("{claimName: c}")});
            let mut pod = with(
                &with(template, "metadata name", "web"),
                "spec priorityClassName",
                "null",
            );
            pod.entry_at(&["spec", "volumes"])
                .items_mut()
                .extend(claims);
            plane.dry_run(
                namespace,
                &with(&with(&pod, "apiVersion", "v1"), "kind", "Pod").to_value(),
            )
        };
        let pod = as_pod(&stage.namespace, &stored);
        assert!(
            pod.is_success() || !as_pod(&bare_namespace, &template(&bare)).is_success(),
            "{name}: {}",
            pod.body
        );
        accepted.push((template(&bare), created.json()));
    }
    eprintln!("{} of 200 accepted", accepted.len());
    assert!(accepted.len() >= 190);

    for (bare, stored) in accepted {
        let kind = fitout::model::Kind::of(&stored.clone().into()).unwrap();
        let author = fitout::admission::authors_part(&fitout::model::Workload::stored(
            kind,
            &stored.clone().into(),
        ));
        let withdrawn = with(
            &stored.into(),
            "spec template",
            &author.get("template").to_string(),
        );
        let withdrawn = with(&withdrawn, "metadata", "{name: web}").to_value();
        assert_eq!(template(&plane.dry_run(&bare_namespace, &withdrawn)), bare);
    }
}
