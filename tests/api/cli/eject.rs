//! `fitout eject`, on a cluster.

use serde_json::{Value, json};
use support::commands::{PLATFORM, WEB, container_names, documents, pod, policy, under};
use support::deployment;

use super::live::{Site, plane, stateful_set};

fn database(name: &str) -> Value {
    let mut database = stateful_set(name);
    let claim =
        json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    database["spec"]["volumeClaimTemplates"] =
        json!([{"metadata": {"name": "data"}, "spec": claim}]);
    database
}

#[test]
fn once_fitout_is_gone_applying_the_output_replaces_no_pod_and_creating_it_gives_the_same_pods() {
    let mut site = Site::new(PLATFORM);
    let verbs = [&["create"][..], &["apply"], &["apply", "--server-side"]];
    let mut stored = Vec::new();
    for (index, verb) in verbs.iter().enumerate() {
        let mut annotated = database(&format!("db-{index}"));
        annotated["spec"]["template"]["metadata"]["annotations"] =
            json!({"example.com/scrape": "yes"});
        for workload in [deployment(&format!("web-{index}")), annotated] {
            site.kubectl(&[verb, &["-f", "-"][..]].concat(), &workload)
                .ok();
            stored.push(site.get(&workload));
        }
    }
    let ejected = site.fitout(&["eject"]).ok();
    assert_eq!(ejected.stderr, "");
    for word in [
        "fitout.dev",
        "resourceVersion",
        "uid",
        "managedFields",
        "last-applied",
        "\nstatus",
    ] {
        assert!(
            !ejected.stdout.contains(word),
            "{word} is in:\n{}",
            ejected.stdout
        );
    }

    site.hooks = None;
    for verb in [&["apply", "--server-side"][..], &["apply"]] {
        site.kubectl(&[verb, &["-f", "-"]].concat(), &ejected.stdout)
            .ok();
        for before in &stored {
            assert_eq!(site.get(before)["spec"], before["spec"], "{verb:?}");
        }
    }
    site.kubectl(&["delete", "-f", "-", "--wait=false"], &ejected.stdout)
        .ok();
    site.kubectl(&["create", "-f", "-"], &ejected.stdout).ok();
    for before in &stored {
        assert_eq!(container_names(before), ["app", "shipper"]);
        assert_eq!(pod(&site.get(before)), pod(before));
    }
}

#[test]
fn what_is_ejected_is_the_authors_even_while_fitout_runs_on() {
    let site = Site::new(PLATFORM);
    site.kubectl(&["apply", "-f", "-"], WEB).ok();
    let before = site.get(&deployment("web"));
    let ejected = site.fitout(&["eject", "deploy/web"]).ok().stdout;
    site.server.set_policies(&policy("idle", "{}"));
    site.kubectl(&["apply", "-f", "-"], &ejected).ok();
    site.kubectl(&["rollout", "restart", "deploy/web"], "").ok();
    assert_eq!(pod(&site.get(&before)), pod(&before));
}

#[test]
fn withdrawing_gives_what_the_author_would_have_got_without_fitout() {
    let site = Site::new(&PLATFORM.replace(
        "security: {runAsUser: 1000}",
        "security: {runAsUser: 1000}\n    ownership: {managedBy: platform}",
    ));
    let bare = plane().namespace();
    for workload in [deployment("web"), database("db")] {
        site.create(&workload);
        let output = site
            .fitout(&[
                "eject",
                "--withdraw",
                "-o",
                "json",
                workload["kind"].as_str().unwrap(),
            ])
            .ok();
        assert_eq!(
            output.stderr.contains("it has persistent storage"),
            workload["kind"] == "StatefulSet"
        );
        let withdrawn = &output.json()["items"][0];
        let mut expected = plane().dry_run(&bare, &workload).json()["spec"].take();
        expected["template"]["spec"]
            .as_object_mut()
            .unwrap()
            .remove("securityContext");
        assert_eq!(withdrawn["spec"], expected);
        assert_eq!(
            withdrawn["metadata"],
            json!({"name": workload["metadata"]["name"], "namespace": site.namespace})
        );
    }
}

#[test]
fn what_could_go_wrong_on_leaving_is_said() {
    let site = Site::new(PLATFORM);
    let owned_by = |name, api_version| {
        let mut workload = deployment(name);
        let owner = json!({"apiVersion": api_version, "kind": "ClusterWorkloadPolicy", "name": "a", "uid": "1", "controller": true});
        workload["metadata"]["ownerReferences"] = json!([owner]);
        workload
    };
    site.server
        .set_policies(&PLATFORM.replace("spec:", "spec:\n  match: {includeOperatorOwned: true}"));
    site.create(&owned_by("policys", "fitout.dev/v1alpha1"));
    site.create(&owned_by("operators", "example.com/v1"));
    site.kubectl(
        &["apply", "-f", "-"],
        under(PLATFORM, &["render"], WEB).ok().stdout,
    )
    .ok();
    let output = site.fitout(&["eject"]).ok();
    for expected in [
        "/policys: a policy owns it",
        "/operators: left out",
        "/web: its last manifest carried the record",
    ] {
        assert!(
            output.stderr.contains(expected),
            "{expected:?}: {}",
            output.stderr
        );
    }
    assert!(
        documents(&output.stdout).len() == 2 && !output.stdout.contains("ownerReferences"),
        "{}",
        output.stdout
    );
}

#[test]
fn replacing_with_the_withdrawn_manifest_takes_the_additions_out() {
    let mut site = Site::new(PLATFORM);
    site.kubectl(&["apply", "-f", "-"], WEB).ok();
    site.hooks = None;
    site.kubectl(
        &["replace", "-f", "-"],
        site.fitout(&["eject", "--withdraw"]).ok().stdout,
    )
    .ok();
    let bare = plane()
        .dry_run(&plane().namespace(), &deployment("web"))
        .json();
    assert_eq!(site.get(&bare)["spec"], bare["spec"]);
}

#[test]
fn opting_out_in_the_ejected_manifest_takes_one_workload_over_with_its_additions() {
    let site = Site::new(&PLATFORM.replace("spec:\n", "spec:\n  match: {skippable: true}\n"));
    site.kubectl(&["apply", "-f", "-"], WEB).ok();
    let before = site.get(&deployment("web"));
    let mut ejected = site.fitout(&["eject", "deploy/web", "-o", "json"]).json()["items"][0].take();
    ejected["metadata"]["annotations"] = json!({"fitout.dev/skip": "platform"});
    site.kubectl(&["apply", "-f", "-"], &ejected).ok();
    assert_eq!(pod(&site.get(&before)), pod(&before));
}
