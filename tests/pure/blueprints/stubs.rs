//! What a stub may say, and what it may not.

use fitout::json::Json;
use support::blueprints::*;

const POD: &str = "spec template spec";

fn touched(object: &Json) -> Json {
    with(object, "spec template metadata annotations touched", "once")
}

#[test]
fn a_stub_that_contradicts_its_pool_is_told_every_right_value() {
    let doc = minio("");
    let changes = [
        ("metadata name", "other"),
        ("spec selector matchLabels extra", "label"),
        ("spec replicas", "3"),
        ("spec serviceName", "other"),
        ("spec podManagementPolicy", "null"),
        ("spec volumeClaimTemplates 1 metadata name", "other"),
    ];
    let stub = changes
        .into_iter()
        .fold(doc.stub(), |stub, (path, value)| with(&stub, path, value));
    let selector = r#"{"matchLabels":{"v1.min.io/console":"t-console","v1.min.io/pool":"p","v1.min.io/tenant":"t"}}"#;
    let expected = [
        ("metadata.name", r#""t-p""#),
        ("spec.selector", selector),
        ("spec.replicas", "4"),
        ("spec.serviceName", r#""t-hl""#),
        ("spec.podManagementPolicy", r#""Parallel""#),
        ("spec.volumeClaimTemplates", "claims named data1"),
    ];
    let message = |(field, right)| {
        format!("{field}: pool p of policy t needs {right} here; fitout scaffold prints its stub")
    };
    assert_eq!(doc.admit(&stub).violations, expected.map(message));
    assert_eq!(
        doc.admit(&with(&doc.stub(), "kind", "Deployment"))
            .violations,
        [message(("kind", "StatefulSet"))]
    );
}

#[test]
fn a_deployments_replicas_are_the_authors_or_an_autoscalers() {
    for doc in [nuxeo(""), stargate("")] {
        assert_eq!(
            doc.admit(&with(&doc.stub(), "spec replicas", "9"))
                .allowed()
                .warnings,
            [""; 0]
        );
    }
}

#[test]
fn the_part_is_named_or_else_follows_from_the_workloads_name() {
    let doc = nuxeo("nodeSets: [{name: a}, {name: b}]");
    let unnamed = with(
        &doc.stubs()[1],
        "metadata annotations fitout.dev/part",
        "null",
    );
    has(
        doc.admit(&unnamed).allowed().metadata(),
        "{labels: {nuxeoNodeSet: b}}",
    );
    assert_eq!(
        doc.admit(&with(&unnamed, "metadata name", "other"))
            .violations,
        [
            "metadata.annotations[fitout.dev/part]: policy r needs to know the stub's node set; name one of a, b"
        ]
    );
    assert_eq!(
        doc.admit(&with(&unnamed, "metadata annotations fitout.dev/part", "c"))
            .violations,
        [
            r#"metadata.annotations[fitout.dev/part]: policy r has no node set "c"; name one of a, b"#
        ]
    );
}

#[test]
fn a_cluster_policy_takes_the_stubs_namespace() {
    for doc in [minio(""), stargate("")] {
        let wide = doc.clone().outer("", "kind: ClusterWorkloadPolicy");
        assert_eq!(wide.built().pod(), doc.built().pod());
        assert_eq!(
            (wide.stubs(), wide.companions()),
            (doc.stubs(), doc.companions())
        );
    }
}

#[test]
fn the_author_wins_in_a_main_container_that_the_stub_names() {
    let doc = nuxeo("").node_set("resources: {limits: {cpu: 1, memory: 1Gi}}");
    let own = "{name: nuxeo, image: 'own:1', resources: {limits: {cpu: '2'}}, env: [{name: JAVA_OPTS, value: -ea}]}";
    let built = doc
        .admit(&with(
            &doc.stub(),
            POD,
            &format!("{{containers: [{own}], novel: {{a: b}}}}"),
        ))
        .allowed();
    has(built.main(), own);
    has(
        built.pod(),
        "{novel: {a: b}, containers: [{resources: {limits: {memory: 1Gi}}, ports: [{containerPort: 8080}]}]}",
    );
    built.assert_warns(
        "env[JAVA_OPTS]: policy r stood back: the stub sets this variable, and it is never extended",
    );
}

#[test]
fn other_containers_of_the_blueprint_are_reserved() {
    let doc = minio("operatorSidecar: {}");
    for (list, name) in [
        ("containers", "sidecar"),
        ("containers", "validate-arguments"),
        ("initContainers", "minio"),
    ] {
        let stub = with(
            &doc.stub(),
            &format!("{POD} {list}"),
            &format!("[{{name: {name}, image: x}}]"),
        );
        let message = format!(
            r#"spec.template.spec.{list}[0].name: "{name}" is reserved by policy t; rename the container"#
        );
        assert_eq!(doc.admit(&stub).violations, [message]);
    }
}

#[test]
fn the_authors_ids_on_the_pod_are_not_overridden_on_a_container() {
    let doc = minio("");
    let built = |context| {
        doc.admit(&with(
            &doc.stub(),
            &format!("{POD} securityContext"),
            context,
        ))
        .allowed()
    };
    is(
        built("{runAsUser: 2000}").main().get("securityContext"),
        "{runAsNonRoot: true, runAsGroup: 1000}",
    );
    let root = built("{runAsUser: 0}");
    is(root.main().get("securityContext"), "{runAsGroup: 1000}");
    assert!(
        root.pod()
            .at(&["securityContext", "runAsNonRoot"])
            .is_null()
    );
}

#[test]
fn a_stub_is_never_admitted_without_its_container() {
    let doc = minio("");
    let rival = "[{name: mine, image: x, ports: [{containerPort: 9000}]}]";
    let refused = doc.admit(&with(&doc.stub(), &format!("{POD} containers"), rival));
    assert!(
        refused.violations[0]
            .contains(r#"needs its container "minio", which clashes with the stub"#)
    );
    refused.assert_warns(r#"containers "mine" and "minio" would both use port 9000/TCP"#);
}

#[test]
fn a_stub_whose_part_is_gone_keeps_its_template_and_cannot_change_it() {
    let (stored, renamed) = (nuxeo("").built().object, nuxeo("").node_set("name: other"));
    let scaled = with(&stored, "spec replicas", "0");
    assert_eq!(renamed.update(&scaled, &stored).allowed().object, scaled);
    assert!(
        renamed.update(&touched(&stored), &stored).violations[0]
            .contains(r#"has no node set "web""#)
    );
}

#[test]
fn minio_is_never_pointed_away_from_its_data() {
    let named = with(
        &minio("").stub(),
        &format!("{POD} containers"),
        "[{name: minio}]",
    );
    for stub in [minio("").stub(), named] {
        let stored = minio("").admit(&stub).object;
        let refusal = |doc: Doc| doc.update(&touched(&stored), &stored).violations.join("\n");
        assert!(
            refusal(minio("mountPath: /new"))
                .contains("stores data at /new0, where this workload has no data mount")
        );
        assert!(
            refusal(minio("").pool("volumesPerServer: 3")).contains("needs claims named data2")
        );
        assert_eq!(refusal(minio("image: 'minio:2'")), "");
    }
}

#[test]
fn a_pool_that_has_run_keeps_its_endpoints_while_pools_come_and_go() {
    let tenant = |settings: &str, sizes: &[(&str, u32, u32)]| {
        let pool = |(name, servers, volumes): &(&str, u32, u32)| {
            format!(
                "{{name: {name}, servers: {servers}, volumesPerServer: {volumes}, volumeClaimTemplate: {CLAIM}}}"
            )
        };
        minio(settings).set(
            "",
            &format!(
                "pools: [{}]",
                Vec::from_iter(sizes.iter().map(pool)).join(", ")
            ),
        )
    };
    let (p, q) = (("p", 4, 2), ("q", 6, 1));
    let stored = tenant("", &[p, q]).built().object;
    let refusal = |doc: Doc| doc.update(&touched(&stored), &stored).violations.join("\n");
    for (doc, change) in [
        (
            tenant("", &[("p", 8, 2), q]),
            r#"4 servers at "/export{0...1}" into one of 8 at"#,
        ),
        (
            tenant("", &[p, ("q", 8, 1)]),
            r#"6 servers at "/export" into one of 8 at"#,
        ),
        (
            tenant("", &[p, ("q", 6, 2)]),
            r#"into one of 6 at "/export{0...1}""#,
        ),
        (
            tenant("subPath: new", &[p, q]),
            r#"into one of 4 at "/export{0...1}/new""#,
        ),
        (tenant("", &[q, p]), r#"into one of 6 at "/export""#),
    ] {
        let scaled = with(&stored, "spec replicas", "0");
        assert_eq!(doc.update(&scaled, &stored).allowed().object, scaled);
        let refusal = refusal(doc);
        assert!(refusal.contains(change), "{refusal}");
    }
    for doc in [
        tenant("", &[p, q, ("r", 4, 1)]),
        tenant("", &[p]),
        tenant(
            "requestAutoCert: false, clusterDomain: example.com",
            &[p, q],
        ),
        tenant("operatorSidecar: {}", &[p, q]),
    ] {
        assert_eq!(refusal(doc), "");
    }
}

#[test]
fn nuxeo_never_forgets_a_store_on_a_claim() {
    for (store, variable) in [
        ("Binaries", "NUXEO_BINARY_STORE"),
        ("TransientStore", "NUXEO_TRANSIENT_STORE"),
    ] {
        let stored_on = |source: &str| {
            nuxeo("")
                .node_set(&format!("storage: [{{storageType: {store}, {source}}}]"))
                .built()
                .object
        };
        let stored = stored_on("size: 1Gi");
        let refusal = nuxeo("")
            .update(&touched(&stored), &stored)
            .violations
            .join("\n");
        let advice =
            format!("where this workload keeps data; restore it, or set {variable} in the stub");
        assert!(refusal.ends_with(&advice), "{refusal}");

        let own = format!("[{{name: nuxeo, env: [{{name: {variable}, value: /elsewhere}}]}}]");
        let stub = with(&nuxeo("").stub(), &format!("{POD} containers"), &own);
        assert_eq!(
            nuxeo("").update(&stub, &stored).allowed().value(variable),
            "/elsewhere"
        );

        let stored = stored_on("volumeSource: {emptyDir: {}}");
        let rebuilt = nuxeo("").update(&touched(&stored), &stored).allowed();
        assert!(rebuilt.env(variable).is_null() && rebuilt.mounts().is_empty());
    }
}

#[test]
fn storage_that_is_added_to_an_existing_node_set_with_a_claim_stands_back() {
    let binaries = "{storageType: Binaries, size: 1Gi}";
    let stored = nuxeo("")
        .node_set(&format!("storage: [{binaries}]"))
        .built()
        .object;
    let grown = nuxeo("").node_set(&format!(
        "storage: [{binaries}, {{storageType: Data, size: 1Gi}}]"
    ));
    let built = grown.update(&touched(&stored), &stored).allowed();
    assert_eq!(built.mounts(), ["binaries /var/lib/nuxeo/binaries"]);
    built.assert_warns("volumes[data]: policy r stood back: the workload has persistent storage");
}

#[test]
fn nuxeo_is_never_pointed_at_a_binary_store_that_is_not_mounted() {
    let data = "{storageType: Data, size: 1Gi}";
    let stored = nuxeo("")
        .node_set(&format!("storage: [{data}]"))
        .built()
        .object;
    let grown = nuxeo("").node_set(&format!(
        "storage: [{data}, {{storageType: Binaries, size: 1Gi}}]"
    ));
    let refusal = grown
        .update(&touched(&stored), &stored)
        .violations
        .join("\n");
    assert!(
        refusal.contains(
            "stores data at /var/lib/nuxeo/binaries, where this workload has no data mount"
        ),
        "{refusal}"
    );

    let volumes = "[{name: binaries, persistentVolumeClaim: {claimName: r-binaries-pvc}}]";
    let containers =
        "[{name: nuxeo, volumeMounts: [{name: binaries, mountPath: /var/lib/nuxeo/binaries}]}]";
    let stub = with(
        &with(&grown.stub(), &format!("{POD} volumes"), volumes),
        &format!("{POD} containers"),
        containers,
    );
    assert_eq!(
        grown
            .update(&stub, &stored)
            .allowed()
            .value("NUXEO_BINARY_STORE"),
        "/var/lib/nuxeo/binaries/binaries"
    );
}

#[test]
fn settings_that_multiply_past_a_limit_are_refused() {
    let each = |count: usize, item: &str| {
        Vec::from_iter((0..count).map(|index| format!("{{name: p{index}, {item}}}"))).join(", ")
    };
    let pools = each(
        5,
        &format!("servers: 1024, volumesPerServer: 1, volumeClaimTemplate: {CLAIM}"),
    );
    minio(&format!("pools: [{pools}]")).refuses("pools: makes more than 4096 servers");
    let sidecar = format!(
        "containers: [{{name: side, image: s, args: [{}]}}]",
        "x".repeat(100_000)
    );
    nuxeo(&format!(
        "{sidecar}, nodeSets: [{}]",
        each(64, "replicas: 1")
    ))
    .refuses("nodeSets[20]: makes more than 2 MiB");
}
