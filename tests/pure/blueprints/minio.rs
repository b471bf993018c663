//! A MinIO pool's StatefulSet.

use support::blueprints::*;

pub const OPERATOR: &str = "operatorSidecar: {}";
pub const SIDE_CARS: &str = "sideCars: {containers: [{name: audit, image: 'audit:1'}]}, initContainers: [{name: prepare, image: 'prepare:1'}]";

fn endpoints(doc: &Doc) -> String {
    doc.built()
        .args()
        .split(' ')
        .skip(5)
        .collect::<Vec<_>>()
        .join(" ")
}

fn two_pools(settings: &str) -> Doc {
    let pool = |name, servers, volumes| {
        format!(
            "{{name: {name}, servers: {servers}, volumesPerServer: {volumes}, volumeClaimTemplate: {CLAIM}}}"
        )
    };
    minio(settings).set(
        "",
        &format!("pools: [{}, {}]", pool("a", 4, 1), pool("b", 2, 2)),
    )
}

#[test]
fn m1_defaults() {
    let built = minio("podManagementPolicy: Sideways")
        .pool("name: null")
        .built();
    has(
        &built.object,
        "{metadata: {name: t-ss-0}, spec: {podManagementPolicy: Parallel}}",
    );
    has(
        built.pod(),
        "{serviceAccountName: t-sa, containers: [{imagePullPolicy: IfNotPresent}]}",
    );
    assert!(built.args().ends_with("/export{0...1}") && built.volume("t-tls").is_set());
    has(
        &minio("podManagementPolicy: OrderedReady").stub(),
        "{spec: {podManagementPolicy: OrderedReady}}",
    );
    has(
        minio("image: minio").built().main(),
        "{imagePullPolicy: IfNotPresent}",
    );
    assert!(minio("").companion("ServiceAccount", "t-sa").is_set());
    assert!(
        minio("serviceAccountName: own")
            .companions()
            .iter()
            .all(|one| one.identity().0 != "ServiceAccount")
    );
}

#[test]
fn m3_mq5_what_is_refused() {
    minio("image: null").refuses("image: is required");
    minio("pools: []").refuses("pools: needs at least one pool");
    minio("configuration: null").refuses("configuration.name: is required");
    minio("")
        .pool("servers: 0")
        .refuses("pools[0].servers: must be from 1");
    minio("")
        .pool("volumesPerServer: 0")
        .refuses("pools[0].volumesPerServer: must be from 1");
    minio("")
        .pool("volumesPerServer: 4000000000")
        .refuses("pools[0].volumesPerServer: must be from 1 to 256");
    minio("")
        .pool("servers: 3, volumesPerServer: 1")
        .refuses("pools[0].volumesPerServer: a pool of 2 or 3 servers");
    minio("").pool("servers: 2, volumesPerServer: 2").built();
    let claim = |members| minio("").set("pools 0 volumeClaimTemplate spec", members);
    let size =
        "pools[0].volumeClaimTemplate.spec.resources.requests.storage: must be a size above zero";
    claim("resources: {}").refuses(size);
    claim("resources: {requests: {storage: 0}}").refuses(size);
    claim("accessModes: []")
        .refuses("pools[0].volumeClaimTemplate.spec.accessModes: needs one or more");
    claim("storageClass: fast")
        .refuses("pools[0].volumeClaimTemplate.spec.storageClass: unknown field");
    two_pools("")
        .set("pools 1", "name: a")
        .refuses("pools[1].name: another pool also gives");
    minio("")
        .pool(&format!("name: {}", "p".repeat(51)))
        .refuses("pools[0].name: gives the StatefulSet");
    minio("mountPath: '/a {1...2}'").refuses("mountPath: must be a path below /");
    minio("subPath: ../up").refuses("subPath: must be a path");
}

#[test]
fn m4_m5_the_stateful_set_and_its_owner() {
    let selector = "{v1.min.io/tenant: t, v1.min.io/console: t-console, v1.min.io/pool: p}";
    let stub = minio("").stub();
    has(
        &stub,
        "{kind: StatefulSet, metadata: {name: t-p}, spec: {replicas: 4, serviceName: t-hl}}",
    );
    is(stub.at(&["spec", "selector", "matchLabels"]), selector);
    assert!(
        minio("")
            .built()
            .object
            .at(&["metadata", "ownerReferences"])
            .is_null()
    );
    let owning = minio("")
        .outer("metadata", "uid: u1")
        .outer("spec defaults ownership", "deleteWithPolicy: true");
    has(
        &owning.built().object,
        "{metadata: {ownerReferences: [{kind: WorkloadPolicy, name: t, controller: true}]}}",
    );
}

#[test]
fn m6_m7_mq3_mq11_labels_and_annotations_and_who_wins() {
    let applied =
        "kubectl.kubernetes.io/last-applied-configuration: '{}', meta.helm.sh/release-name: x";
    let metadata = format!(
        "labels: {{a: t, b: t, v1.min.io/pool: x, app.kubernetes.io/instance: x, app.kubernetes.io/managed-by: Helm}}, annotations: {{c: t, d: t, {applied}}}"
    );
    let built = minio("")
        .outer("metadata", &metadata)
        .pool("labels: {b: p}, annotations: {d: p}")
        .built();
    let common = "a: t, b: p, v1.min.io/tenant: t, v1.min.io/pool: p";
    is(
        built.metadata().get("labels"),
        &format!("{{{common}, v1.min.io/console: t-console}}"),
    );
    is(&built.annotations(), "{c: t, d: p, min.io/revision: '0'}");
    is(
        built.object.at(&["metadata", "labels"]),
        &format!("{{{common}}}"),
    );
    is(
        built.object.at(&["metadata", "annotations"]),
        "{fitout.dev/use: t, fitout.dev/part: p, c: t, d: p}",
    );
}

#[test]
fn mq4_a_pool_label_cannot_overwrite_the_selector() {
    minio("")
        .pool("labels: {v1.min.io/tenant: x}")
        .refuses("pools[0].labels.v1.min.io/tenant: the selector has");
    minio("")
        .pool("labels: {a: not valid}")
        .refuses("pools[0].labels.a: must be a label value");
    minio("")
        .pool("annotations: {fitout.dev/use: x}")
        .refuses("pools[0].annotations.fitout.dev/use: the prefix");
}

#[test]
fn m8_the_order_of_containers() {
    let built = minio(SIDE_CARS).set("", OPERATOR).built();
    assert_eq!(
        names(built.pod().get("containers")),
        ["minio", "sidecar", "audit"]
    );
    assert_eq!(
        names(built.pod().get("initContainers")),
        ["validate-arguments", "prepare"]
    );
    let alone = minio(SIDE_CARS).built();
    assert_eq!(names(alone.pod().get("containers")), ["minio", "audit"]);
    assert_eq!(names(alone.pod().get("initContainers")), ["prepare"]);
}

#[test]
fn m9_m10_m11_arguments_and_ports() {
    let start = "server --certs-dir /tmp/certs --console-address";
    let ports = |built: &Admitted| -> Vec<_> {
        let ports = built
            .main()
            .get("ports")
            .items()
            .iter()
            .inspect(|port| assert_eq!(port.name(), ""));
        ports
            .filter_map(|port| port.get("containerPort").as_i64())
            .collect()
    };
    let plain = minio(OPERATOR).set("", "requestAutoCert: false").built();
    assert_eq!(
        (plain.args(), ports(&plain)),
        (format!("{start} :9090"), vec![9000, 9090])
    );
    let all = "features: {enableSFTP: true}, logging: {quiet: true, json: true, anonymous: true}";
    let full = minio(OPERATOR).set("", all).built();
    let sftp = "--sftp address=:8022 --sftp ssh-private-key=/tmp/certs/private.key";
    assert_eq!(
        full.args(),
        format!("{start} :9443 {sftp} --json --anonymous --quiet")
    );
    assert_eq!(ports(&full), [9000, 9443, 8022]);
}

#[test]
fn mq9_sftp_needs_tls() {
    minio("requestAutoCert: false, features: {enableSFTP: true}")
        .refuses("features.enableSFTP: needs TLS");
}

#[test]
fn m12_the_configuration_variable_gives_way_to_the_users() {
    is(
        minio("").built().main().get("env"),
        "[{name: MINIO_CONFIG_ENV_FILE, value: /tmp/minio/config.env}]",
    );
    let own = "[{name: MINIO_CONFIG_ENV_FILE, value: /own.env}]";
    is(minio(&format!("env: {own}")).built().main().get("env"), own);
}

#[test]
fn m13_nothing_by_default_and_everything_copied() {
    let bare = minio("imagePullSecret: {}, scheduler: {}")
        .pool("runtimeClassName: ''")
        .built();
    assert!(
        [
            "livenessProbe",
            "readinessProbe",
            "startupProbe",
            "resources"
        ]
        .iter()
        .all(|f| bare.main().get(f).is_empty())
    );
    assert!(
        ["imagePullSecrets", "schedulerName", "runtimeClassName"]
            .iter()
            .all(|f| bare.pod().get(f).is_null())
    );

    let placement =
        "nodeSelector: {disk: ssd}, tolerations: [{key: k, operator: Exists}], runtimeClassName: gvisor,
        topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule}],
        affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: host}]}}";
    let built = minio(
        "liveness: {tcpSocket: {port: 1}}, readiness: {tcpSocket: {port: 2}}, startup: {tcpSocket: {port: 3}},
         lifecycle: {preStop: {exec: {command: [sync]}}}, scheduler: {name: own}, priorityClassName: high,
         imagePullSecret: {name: pull}",
    );
    let built = built
        .pool(placement)
        .pool("resources: {limits: {cpu: 0.5}}")
        .built();
    has(
        built.pod(),
        &format!(
            "{{{placement}, schedulerName: own, priorityClassName: high, imagePullSecrets: [{{name: pull}}]}}"
        ),
    );
    has(
        built.main(),
        "{livenessProbe: {tcpSocket: {port: 1}}, readinessProbe: {tcpSocket: {port: 2}}, startupProbe: {tcpSocket: {port: 3}},
          lifecycle: {preStop: {exec: {command: [sync]}}}, resources: {limits: {cpu: 500m}}}",
    );
    minio("liveness: {periodSeconds: 5}").refuses("liveness: needs exactly one handler");
    minio("")
        .pool("tolerations: [{operator: Often}]")
        .refuses("pools[0].tolerations[0].operator:");
}

#[test]
fn m14_m15_mounts() {
    let (data, certificates) = (["data0 /export0", "data1 /export1"], "t-tls /tmp/certs");
    assert_eq!(
        minio(OPERATOR).built().mounts(),
        ["cfg-vol /tmp/minio/", data[0], data[1], certificates]
    );
    let single = minio("requestAutoCert: false, mountPath: /mnt/disk/")
        .pool("volumesPerServer: 1")
        .built();
    assert_eq!(
        single.mounts(),
        ["configuration /tmp/minio/ ro", "data0 /mnt/disk"]
    );
    let unnamed = minio("")
        .set("pools 0 volumeClaimTemplate", "metadata: null")
        .built();
    assert_eq!(unnamed.mounts()[1..3], ["0 /export0", "1 /export1"]);
}

#[test]
fn m15_mq7_without_a_claim_template_the_data_volumes_must_exist() {
    let volumes =
        |list| minio(&format!("additionalVolumes: {list}")).pool("volumeClaimTemplate: null");
    volumes("[{name: export0}]").refuses(
        r#"pools[0].volumeClaimTemplate: is required, unless additionalVolumes has "export1""#,
    );
    let built = volumes("[{name: export0}, {name: export1}]").built();
    assert_eq!(
        built.mounts()[1..3],
        ["export0 /export0", "export1 /export1"]
    );
    assert!(built.object.at(&["spec", "volumeClaimTemplates"]).is_null());
}

#[test]
fn m16_claim_templates() {
    let stub = minio(&format!(
        "sideCars: {{volumeClaimTemplates: [{}]}}",
        CLAIM.replace("name: data", "name: audit")
    ))
    .stub();
    let claims = stub.at(&["spec", "volumeClaimTemplates"]).items();
    assert_eq!(
        claims
            .iter()
            .map(|claim| claim.get("metadata").name())
            .collect::<Vec<_>>(),
        ["data0", "data1", "audit"]
    );
    claims
        .iter()
        .for_each(|claim| has(claim, "{spec: {resources: {requests: {storage: 1Gi}}}}"));
}

#[test]
fn m17_mq6_volumes_in_order_even_without_a_sidecar_container() {
    let built = minio("sideCars: {volumes: [{name: side}]}, additionalVolumes: [{name: more}]")
        .set("", OPERATOR)
        .built();
    assert_eq!(
        names(built.pod().get("volumes")),
        ["cfg-vol", "t-tls", "configuration", "side", "more"]
    );
    is(built.volume("cfg-vol").get("emptyDir"), "{}");
    is(
        built.volume("configuration").at(&["projected", "sources"]),
        "[{secret: {name: conf}}]",
    );
}

#[test]
fn m26_m27_the_operators_containers() {
    let built = minio("clusterDomain: corp, sideCars: {resources: {limits: {cpu: 1}}}")
        .set("", OPERATOR)
        .built();
    for name in ["sidecar", "validate-arguments"] {
        let common = "{image: 'quay.io/minio/operator-sidecar:v6.0.0', env: [{name: CLUSTER_DOMAIN, value: corp}], resources: {limits: {cpu: '1'}}}";
        has(built.container(name), common);
        assert_eq!(
            mounts(built.container(name)),
            ["cfg-vol /tmp/minio/", "configuration /tmp/minio-config"]
        );
    }
    is(
        built.container("validate-arguments").get("args"),
        "[validate, --tenant, t]",
    );
    is(
        built.container("sidecar").get("args"),
        "[sidecar, --tenant, t, --config-name, conf]",
    );
    let probe = "{httpGet: {path: /ready, port: 4444}, initialDelaySeconds: 5, periodSeconds: 1, failureThreshold: 1}";
    has(built.container("sidecar").get("readinessProbe"), probe);
    has(
        minio("operatorSidecar: {image: 'own:1'}")
            .built()
            .container("sidecar"),
        "{image: 'own:1'}",
    );
}

#[test]
fn m28_mq2_additional_mounts_go_last_on_every_container() {
    let additional = "additionalVolumes: [{name: a}, {name: b}], additionalVolumeMounts: [{name: a, mountPath: /a}]";
    let built = minio(SIDE_CARS)
        .set("", OPERATOR)
        .set("", additional)
        .built();
    for name in ["minio", "sidecar", "audit", "validate-arguments", "prepare"] {
        assert_eq!(
            mounts(built.container(name)).last().unwrap(),
            "a /a",
            "{name}"
        );
    }
    assert!(built.volume("b").is_set());
    minio("additionalVolumeMounts: [{name: a, mountPath: /a}]")
        .refuses(r#"additionalVolumeMounts[0].name: there is no volume "a""#);
    minio(&additional.replace("/a", "/export0/"))
        .refuses(r#"additionalVolumeMounts[0]: volumeMounts already has another "/export0""#);
}

#[test]
fn mq10_names_that_clash_with_built_in_ones() {
    minio("sideCars: {containers: [{name: minio, image: x}]}")
        .refuses("sideCars.containers[0].name: the blueprint already has");
    minio("initContainers: [{name: sidecar, image: x}]")
        .set("", OPERATOR)
        .refuses("initContainers[0].name: the blueprint already has");
    minio("additionalVolumes: [{name: t-tls}]")
        .refuses(r#"additionalVolumes[0]: volumes already has another "t-tls""#);
    minio("additionalVolumes: [{name: data1}]")
        .refuses(r#"pools[0].volumeClaimTemplate: another volume is called "data1""#);
    minio("")
        .outer("metadata", "name: a.b")
        .refuses(": the policy's name must have at most 50 characters and no dot");
    minio("")
        .outer("metadata", "name: 3store")
        .refuses(": the policy's name must start with a letter");
    let port = "sideCars: {containers: [{name: a, image: x, ports: [{containerPort: 9000}]}]}";
    minio(port).refuses(r#"pools[0]: gives an invalid pod: spec.template.spec.containers[a].ports[9000/TCP]: containers "minio" and "a""#);
}

#[test]
fn m29_endpoints() {
    assert_eq!(
        endpoints(&minio("")),
        "https://t-p-{0...3}.t-hl.shop.svc.cluster.local/export{0...1}"
    );
    assert_eq!(
        endpoints(&minio("subPath: /sub").pool("servers: 1")),
        "/export{0...1}/sub"
    );
    assert_eq!(
        endpoints(&minio("").pool("servers: 1, volumesPerServer: 1")),
        "/export"
    );
    let pools = two_pools("requestAutoCert: false, clusterDomain: corp").pool("servers: 1");
    assert_eq!(
        endpoints(&pools),
        "http://t-a-0.t-hl.shop.svc.corp/export http://t-b-{0...1}.t-hl.shop.svc.corp/export{0...1}"
    );
    assert_eq!(pools.built_part(1).args(), pools.built().args());
}

#[test]
fn m30_a_host_template_numbers_on_across_pools() {
    let templated = |template: &str| two_pools(&format!("hostsTemplate: '{template}'"));
    assert_eq!(
        endpoints(&templated(
            "{{.StatefulSet}}-{{ .Ellipsis }}.{{.CIService}}.{{.HLService}}.{{.Domain}}"
        )),
        "https://t-a-{0...3}.minio.t-hl.cluster.local/export https://t-b-{4...5}.minio.t-hl.cluster.local/export{0...1}"
    );
    templated("{{.Pod}}").refuses("hostsTemplate: knows only");
    templated("{{.Ellipsis").refuses("hostsTemplate: knows only");
    templated("a b{{.Ellipsis}}").refuses("hostsTemplate: does not give a host name");
    templated("{{.StatefulSet}}").refuses("hostsTemplate: gives two servers one name");
}

#[test]
fn a_setting_of_the_operators_is_told_from_a_slip() {
    minio("users: []")
        .refuses("users: this setting of the operator is not supported; create them with mc");
    minio("kes: {replicas: 2}")
        .refuses("kes.replicas: this setting of the operator is not supported");
    minio("kes: {gcpCredentialSecretName: a}")
        .refuses("kes.gcpCredentialSecretName: this setting of the operator");
    minio("")
        .pool("reclaimStorage: true")
        .refuses("pools[0].reclaimStorage: this setting of the operator");
    minio("")
        .pool("server: 4")
        .refuses("pools[0].server: unknown field `server`, expected one of");
    minio("")
        .outer("spec blueprint", "nuxeo: {}")
        .refuses("spec.blueprint: takes one of minio, nuxeo and stargate");
}

#[test]
fn settings_past_the_limits_are_refused() {
    let list = |count, item: &str| {
        (0..count)
            .map(|index: u32| item.replace('#', &index.to_string()))
            .collect::<Vec<_>>()
            .join(", ")
    };
    let pools = |count| {
        minio(&format!(
            "pools: [{}]",
            list(
                count,
                &format!("{{servers: 1, volumesPerServer: 1, volumeClaimTemplate: {CLAIM}}}")
            )
        ))
    };
    assert_eq!(pools(64).stubs().len(), 64);
    pools(65).refuses("pools[64]: makes more than 64 workloads");
    minio(&format!("env: [{}]", list(257, "{name: V#}")))
        .refuses("env: makes more than 256 entries");
    let containers = list(33, "{name: c#, image: x}");
    minio(&format!("initContainers: [{containers}]"))
        .refuses("initContainers[32]: makes more than 32 initContainers");
}
