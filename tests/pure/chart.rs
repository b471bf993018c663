//! What the chart renders.

use fitout::cli::input::documents;
use serde_json::{Value, json};
use support::chart::{chart, render, template};

fn of_kind<'a>(objects: &'a [Value], kind: &'a str) -> impl Iterator<Item = &'a Value> {
    objects.iter().filter(move |object| {
        object["kind"]
            .as_str()
            .is_some_and(|own| own.ends_with(kind))
    })
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], |items| items)
}

/// Who may do what to Secrets: the role's namespace, the verbs and the names.
fn secret_rights(values: Value) -> Vec<Value> {
    let objects = render(values);
    let rules = of_kind(&objects, "Role")
        .flat_map(|role| items(&role["rules"]).iter().map(move |rule| (role, rule)));
    let on_secrets =
        rules.filter(|(_, rule)| items(&rule["resources"]).contains(&json!("secrets")));
    on_secrets
        .map(|(role, rule)| {
            json!([
                role["metadata"]["namespace"],
                rule["verbs"],
                rule["resourceNames"]
            ])
        })
        .collect()
}

#[test]
fn the_charts_entries_fail_open_at_first_and_leave_out_our_own_and_the_system_namespace() {
    let objects = render(json!({}));
    let configurations: Vec<_> = of_kind(&objects, "WebhookConfiguration").collect();
    for configuration in &configurations {
        let webhook = &configuration["webhooks"][0];
        assert_eq!(configuration["metadata"]["name"], "zzz-fitout");
        assert_eq!(
            (&webhook["failurePolicy"], &webhook["timeoutSeconds"]),
            (&json!("Ignore"), &json!(5))
        );
        assert_eq!(
            configuration["metadata"]["annotations"]["fitout.dev/failure-policy"],
            "Fail"
        );
        assert_eq!(
            configuration["metadata"]["annotations"]["argocd.argoproj.io/sync-wave"],
            "1"
        );
        assert_eq!(
            webhook["rules"][0]["operations"],
            json!(["CREATE", "UPDATE"])
        );
        let excluded = json!({"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": ["kube-system", "own"]});
        assert_eq!(
            webhook["namespaceSelector"],
            json!({"matchExpressions": [excluded]})
        );
        assert!(webhook["clientConfig"]["caBundle"].is_null());
    }
    assert_eq!(
        configurations[0]["webhooks"][0]["reinvocationPolicy"],
        "Never"
    );
    assert_eq!(render(json!({})), objects, "rendering is repeatable");
}

#[test]
fn only_the_options_that_need_them_grant_rights_over_other_peoples_secrets() {
    let own = [
        json!(["own", ["create"], null]),
        json!(["own", ["list", "watch", "update"], ["fitout-tls"]]),
    ];
    assert_eq!(secret_rights(json!({})), own);
    assert!(secret_rights(json!({"certificates": {"source": "certManager"}})).is_empty());
    let added = |values| {
        secret_rights(values)
            .into_iter()
            .filter(|right| !own.contains(right))
            .map(|mut right| right[0].take())
            .collect::<Vec<_>>()
    };
    assert_eq!(
        added(json!({"companions": {"namespaces": ["a", "123"]}})),
        ["a", "123"]
    );
    assert_eq!(
        added(json!({"restartOnChange": {"enabled": true}})),
        [Value::Null]
    );
    assert_eq!(
        added(json!({"envFrom": {"readSecrets": true}})),
        [Value::Null]
    );
}

#[test]
fn pull_secrets_are_read_and_granted_only_in_the_namespaces_named() {
    let granted = |namespaces: Value| {
        let values =
            json!({"registries": {"hosts": ["a.test"], "pullSecretNamespaces": namespaces}});
        let mut rights = secret_rights(values.clone());
        rights.retain(|right| right[0] != "own");
        let objects = render(values);
        let pod = &of_kind(&objects, "Deployment").next().unwrap()["spec"]["template"]["spec"];
        let last_flag = items(&pod["containers"][0]["args"]).last().cloned();
        json!([last_flag, rights])
    };
    assert_eq!(granted(json!([])), json!(["--registries=a.test", []]));
    let named = json!([
        "--pull-secrets=a,1",
        [["a", ["get"], null], ["1", ["get"], null]]
    ]);
    assert_eq!(granted(json!(["a", "1"])), named);
    let everywhere = json!(["--pull-secrets", [[null, ["get"], null]]]);
    assert_eq!(granted(json!(["a", "*"])), everywhere);
}

#[test]
fn the_files_for_registries_are_mounted_where_the_flags_say() {
    let registries = json!({"hosts": ["a.test"], "caConfigMap": "ca", "configSecret": "login"});
    let objects = render(json!({"registries": registries}));
    let pod = &of_kind(&objects, "Deployment").next().unwrap()["spec"]["template"]["spec"];
    let container = &pod["containers"][0];
    for (index, file) in ["ca.crt", ".dockerconfigjson"].into_iter().enumerate() {
        let (mount, volume) = (&container["volumeMounts"][index], &pod["volumes"][index]);
        assert_eq!(mount["name"], volume["name"]);
        let [name, path] = ["name", "mountPath"].map(|field| mount[field].as_str().unwrap());
        assert!(items(&container["args"]).contains(&json!(format!("--{name}={path}/{file}"))));
    }
    template(&json!({"registries": {"configSecret": "login"}})).fails_with("need registries.hosts");
    template(&json!({"registries": {"hosts": ["https://a.test"]}})).fails_with("hosts");
}

#[test]
fn no_deployment_tool_deletes_the_charts_policies() {
    let objects = render(json!({"policies": {"platform": {}}}));
    let policy = of_kind(&objects, "ClusterWorkloadPolicy").next().unwrap();
    let kept = json!({
        "helm.sh/resource-policy": "keep",
        "argocd.argoproj.io/sync-options": "Prune=false,Delete=false",
        "kustomize.toolkit.fluxcd.io/prune": "disabled",
    });
    assert_eq!(policy["metadata"]["annotations"], kept);
}

#[test]
fn spreading_over_zones_adds_to_the_users_affinity() {
    let field = "preferredDuringSchedulingIgnoredDuringExecution";
    let own = json!({"weight": 1, "podAffinityTerm": {"topologyKey": "example.com/rack"}});
    let objects = render(json!({"affinity": {"podAntiAffinity": {field: [own]}}}));
    let pod = &of_kind(&objects, "Deployment").next().unwrap()["spec"]["template"]["spec"];
    let terms = items(&pod["affinity"]["podAntiAffinity"][field]);
    let keys = Vec::from_iter(
        terms
            .iter()
            .map(|term| &term["podAffinityTerm"]["topologyKey"]),
    );
    assert_eq!(keys, ["example.com/rack", "topology.kubernetes.io/zone"]);
}

#[test]
fn a_wrong_value_is_refused_by_name() {
    template(&json!({"replicaCount": 3})).fails_with("replicaCount");
    template(&json!({"webhook": {"extraKinds": ["Pod"]}})).fails_with("extraKinds");
    template(&json!({"certificates": {"source": "existing"}})).fails_with("certificates.existing.");
}

#[test]
fn the_charts_version_is_the_crates() {
    let chart =
        documents::parse(&std::fs::read_to_string(chart() + "/Chart.yaml").unwrap()).unwrap();
    assert_eq!(chart[0].get("appVersion").text(), env!("CARGO_PKG_VERSION"));
}
