//! A Stargate rack's Deployment.

use base64::prelude::{BASE64_STANDARD, Engine};
use fitout::json::Json;
use fitout::policy::Policy;
use support::blueprints::*;

const NAME: &str = "testcluster-dc1-default-stargate-deployment";
const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";

fn in_datacenter(members: &str) -> Doc {
    stargate("").set("datacenter", members)
}

fn two_racks(settings: &str) -> Doc {
    stargate("size: 2")
        .set("", settings)
        .set("datacenter", "racks: [{name: a}, {name: b}]")
}

fn auth_flags(settings: &str) -> String {
    stargate(settings)
        .built()
        .value("JAVA_OPTS")
        .split(' ')
        .skip(5)
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn s2_nodes_are_shared_out_over_the_racks() {
    let replicas = |size| -> Vec<_> {
        let stubs = in_datacenter("racks: [{name: a}, {name: b}, {name: c}]")
            .set("", &format!("size: {size}"))
            .stubs();
        stubs
            .iter()
            .filter_map(|stub| stub.at(&["spec", "replicas"]).as_i64())
            .collect()
    };
    assert_eq!((replicas(8), replicas(2)), (vec![3, 3, 2], vec![1, 1]));
    has(
        &stargate("").stub(),
        "{metadata: {annotations: {fitout.dev/part: default}}, spec: {replicas: 1}}",
    );
    stargate("size: 0").refuses("size: must be at least 1");
}

#[test]
fn s3_sq10_a_rack_merges_over_the_common_settings_before_any_default() {
    let doc = two_racks(
        "heapSize: 1Gi, serviceAccount: common, containerImage: {registry: corp.example, tag: v2}, nodeSelector: {x: c, z: c},
         tolerations: [{key: c, operator: Exists}], resources: {limits: {cpu: 1, memory: 4Gi}},
         racks: [{name: b, containerImage: {name: own}, nodeSelector: {z: r}, tolerations: [{key: r, operator: Exists}],
                  resources: {limits: {cpu: 2}}}]",
    );
    let (a, b) = (doc.built(), doc.built_part(1));
    has(
        a.pod(),
        "{nodeSelector: {x: c, z: c}, tolerations: [{key: c}]}",
    );
    has(
        b.pod(),
        "{serviceAccountName: common, nodeSelector: {x: c, z: r}}",
    );
    is(b.pod().get("tolerations"), "[{key: r, operator: Exists}]");
    has(
        b.main(),
        "{image: 'corp.example/stargateio/own:v2', resources: {limits: {cpu: '2', memory: 4Gi}}}",
    );
    assert!(b.value("JAVA_OPTS").contains("-Xmx1073741824 "));
    two_racks("racks: [{name: c}]")
        .refuses("racks[0].name: datacenter.racks has no rack of this name");
    two_racks("racks: [{name: b, heap: 1Gi}]").refuses("racks[0].heap: unknown field");
    two_racks("heap: 1Gi").refuses("heap: unknown field");
}

#[test]
fn sq9_a_rack_has_its_own_auth_metadata_telemetry_and_switch() {
    let doc = two_racks(
        "allowStargateOnDataNodes: true,
         racks: [{name: b, allowStargateOnDataNodes: false, authOptions: {tokenTtlSeconds: 5},
                  metadata: {pods: {labels: {own: b}}}, telemetry: {vector: {enabled: true}}}]",
    );
    for (built, is_own) in [(doc.built(), false), (doc.built_part(1), true)] {
        assert_eq!(
            built
                .pod()
                .at(&["affinity", "podAntiAffinity", REQUIRED])
                .is_set(),
            is_own
        );
        assert_eq!(built.value("JAVA_OPTS").ends_with("tokenttl=5"), is_own);
        assert_eq!(built.metadata().at(&["labels", "own"]).is_set(), is_own);
        assert_eq!(built.volume("stargate-vector-config").is_set(), is_own);
    }
}

#[test]
fn s1_s4_sq3_names() {
    let built = stargate("").built();
    assert_eq!(
        (built.object.get("metadata").name(), built.main().name()),
        (NAME, NAME)
    );
    is(
        built.object.at(&["spec", "selector"]),
        &format!("{{matchLabels: {{k8ssandra.io/stargate-deployment: {NAME}}}}}"),
    );
    has(
        &in_datacenter("datacenterName: My_DC").stub(),
        "{metadata: {name: testcluster-my-dc-default-stargate-deployment}}",
    );
    in_datacenter(&format!("clusterName: {}", "c".repeat(40)))
        .refuses("datacenter: gives the Deployment");
    let colliding = in_datacenter("racks: [{name: rack 1}, {name: rack 2}]").set("", "size: 2");
    colliding.refuses("datacenter.racks[1].name: another rack also gives the workload");
    in_datacenter("clusterName: '123'").refuses("datacenter.clusterName: needs a letter");
    stargate("datacenter: null").refuses("datacenter.name: is required");
}

#[test]
fn s5_sq2_labels_and_who_wins() {
    let built = stargate(
        "metadata: {commonLabels: {app.kubernetes.io/part-of: mine, a: common}, pods: {labels: {a: pod}, annotations: {b: c}}}",
    )
    .built();
    let base = "app.kubernetes.io/name: k8ssandra-operator, app.kubernetes.io/part-of: mine,
        app.kubernetes.io/component: stargate, k8ssandra.io/stargate: g";
    is(
        built.object.at(&["metadata", "labels"]),
        &format!("{{{base}, a: common}}"),
    );
    is(
        built.metadata().get("labels"),
        &format!("{{{base}, a: pod, k8ssandra.io/stargate-deployment: {NAME}}}"),
    );
    is(&built.annotations(), "{b: c}");
    let key = "k8ssandra.io/stargate-deployment";
    stargate(&format!("metadata: {{commonLabels: {{{key}: x}}}}"))
        .refuses(&format!("metadata.commonLabels.{key}: the selector has"));
    stargate(&format!("metadata: {{pods: {{labels: {{{key}: x}}}}}}"))
        .refuses(&format!("metadata.pods.labels.{key}: the selector has"));
}

#[test]
fn s6_sq1_both_cluster_labels_go_on_both_or_neither() {
    let both = "{k8ssandra.io/cluster-name: c, k8ssandra.io/cluster-namespace: ns}";
    let built = stargate("metadata: {commonLabels: {k8ssandra.io/cluster-name: x}}")
        .outer("metadata", &format!("labels: {both}"))
        .built();
    has(built.object.at(&["metadata", "labels"]), both);
    has(built.metadata().get("labels"), both);
    let one = stargate("")
        .outer("metadata", "labels: {k8ssandra.io/cluster-name: c}")
        .built();
    assert!(
        one.metadata()
            .at(&["labels", "k8ssandra.io/cluster-name"])
            .is_null()
    );
}

#[test]
fn s7_sq8_the_version_and_image_follow_the_datacenter() {
    for (datacenter, version, image) in [
        (
            "serverType: dse, serverVersion: 6.8.25",
            "6.8",
            "stargate-dse-68",
        ),
        ("serverVersion: 3.11.14", "3.11", "stargate-3_11"),
        ("serverVersion: 4.1.5", "4.0", "stargate-4_0"),
    ] {
        let built = in_datacenter(datacenter).built();
        assert_eq!(built.value("CLUSTER_VERSION"), version);
        assert_eq!(
            built.main().get("image").text(),
            format!("docker.io/stargateio/{image}:v1.0.77")
        );
    }
    for version in ["", "5.0.1", "30.1"] {
        in_datacenter(&format!("serverVersion: '{version}'"))
            .refuses("datacenter.serverVersion: must be a version of Cassandra 3 or 4");
    }
}

#[test]
fn s8_pull_policy_and_secrets() {
    for (image, policy) in [
        ("{}", "IfNotPresent"),
        ("{tag: latest}", "Always"),
        ("{tag: latest, pullPolicy: Never}", "Never"),
    ] {
        is(
            stargate(&format!("containerImage: {image}"))
                .built()
                .main()
                .get("imagePullPolicy"),
            policy,
        );
    }
    let doc = stargate("containerImage: {pullSecretRef: {name: own}}");
    let everywhere = Policy::compile(
        &platform("{template: {spec: {imagePullSecrets: [{name: wide}]}}}"),
        "",
    )
    .unwrap();
    let built = admit(vec![doc.policy(), everywhere], &doc.stub(), None, &OFFLINE);
    assert_eq!(names(built.pod().get("imagePullSecrets")), ["own", "wide"]);
    stargate("containerImage: {name: Not Valid}").refuses("containerImage: not an image reference");
}

#[test]
fn s9_ports() {
    let built = stargate("").built();
    let ports = built
        .main()
        .get("ports")
        .items()
        .iter()
        .map(|port| format!("{}={}", port.name(), port.get("containerPort")));
    assert_eq!(
        ports.collect::<Vec<_>>().join(" "),
        "graphql=8080 authorization=8081 rest=8082 health=8084 metrics=8085 grpc=8090 native=9042 inter-node-msg=8609 \
         intra-node=7000 tls-intra-node=7001"
    );
}

#[test]
fn s10_s11_sq6_heap_and_resources() {
    let built = stargate("").built();
    is(
        built.main().get("resources"),
        "{requests: {cpu: 200m, memory: 512Mi}, limits: {cpu: '1', memory: 1Gi}}",
    );
    assert_eq!(
        built.value("JAVA_OPTS"),
        "-XX:+CrashOnOutOfMemoryError -Xms268435456 -Xmx268435456 \
         -Dstargate.unsafe.cassandra_config_path=/config/cassandra.yaml -Dstargate.cql.config_path=/config/stargate-cql.yaml"
    );
    is(
        stargate("resources: {requests: {cpu: 2}}")
            .built()
            .main()
            .get("resources"),
        "{requests: {cpu: '2'}}",
    );
    stargate("heapSize: 256m").refuses("heapSize: must be at least 16Mi");
    stargate("resources: {limits: {memory: 128Mi}}")
        .refuses("resources.limits.memory: is below heapSize");
    two_racks("racks: [{name: b, heapSize: 1Mi}]")
        .refuses("racks[0].heapSize: must be at least 16Mi");
}

#[test]
fn s12_s13_variables() {
    let built = in_datacenter("namespace: db, datacenterName: Real DC, serverType: dse").built();
    let env = built.main().get("env");
    let described: Vec<_> = env.items()[2..]
        .iter()
        .map(|one| format!("{}={}", one.name(), one.get("value").text()))
        .collect();
    assert_eq!(names(env)[..2], ["LISTEN", "JAVA_OPTS"]);
    has(
        built.env("LISTEN"),
        "{valueFrom: {fieldRef: {fieldPath: status.podIP}}}",
    );
    assert_eq!(
        described.join("; "),
        "CLUSTER_NAME=Test Cluster; CLUSTER_VERSION=6.8; SEED=testcluster-seed-service.db.svc; DATACENTER_NAME=Real DC; \
         RACK_NAME=default; DISABLE_BUNDLES_WATCH=true; DSE=1; ENABLE_AUTH=true"
    );
    let open = stargate("auth: false").built();
    assert!(open.env("ENABLE_AUTH").is_null() && open.env("DSE").is_null());
    assert_eq!(
        in_datacenter("clusterName: a$(B)")
            .built()
            .value("CLUSTER_NAME"),
        "a$$(B)"
    );
}

#[test]
fn s14_sq7_auth_options() {
    assert_eq!(
        auth_flags("authOptions: {}"),
        "-Dstargate.auth_id=AuthTableBasedService"
    );
    let table = "authOptions: {apiAuthMethod: Table, tokenTtlSeconds: 60}";
    assert_eq!(
        auth_flags(table),
        "-Dstargate.auth_id=AuthTableBasedService -Dstargate.auth_tokenttl=60"
    );
    assert_eq!(auth_flags(&format!("auth: false, {table}")), "");
    let jwt = |url: &str| format!("authOptions: {{apiAuthMethod: JWT, providerUrl: '{url}'}}");
    assert_eq!(
        auth_flags(&jwt("https://id/keys")),
        "-Dstargate.auth_id=AuthJwtService -Dstargate.auth.jwt_provider_url=https://id/keys"
    );
    for url in ["", "https://id -Dx=y", "https://id/$(HOME)"] {
        stargate(&jwt(url)).refuses("authOptions.providerUrl: JWT needs an http or https URL");
    }
    stargate("authOptions: {apiAuthMethod: LDAP}")
        .refuses("authOptions.apiAuthMethod: must be Table or JWT");
    stargate("authOptions: {tokenTtlSeconds: 0}")
        .refuses("authOptions.tokenTtlSeconds: must be at least 1");
}

#[test]
fn s15_a_users_probe_keeps_its_numbers_and_loses_its_handler() {
    let built = stargate("readinessProbe: {exec: {command: [x]}, periodSeconds: 7}").built();
    let handler = |check| {
        format!(
            "httpGet: {{path: /checker/{check}, port: health, scheme: HTTP}}, successThreshold: 1"
        )
    };
    let usual =
        "timeoutSeconds: 10, initialDelaySeconds: 30, failureThreshold: 5, periodSeconds: 10";
    is(
        built.main().get("livenessProbe"),
        &format!("{{{}, {usual}}}", handler("liveness")),
    );
    let own = "timeoutSeconds: 1, failureThreshold: 3, periodSeconds: 7";
    is(
        built.main().get("readinessProbe"),
        &format!("{{{}, {own}}}", handler("readiness")),
    );
}

#[test]
fn s16_s17_configuration_and_stores() {
    let stores = "{keystoreSecretRef: {name: ks}, truststoreSecretRef: {name: ts, key: own}}";
    let built = stargate(&format!(
        "cassandraEncryption: {{clientEncryptionStores: {stores}, serverEncryptionStores: {stores}}}"
    ))
    .built();
    let mounted = [
        "server-keystore",
        "server-truststore",
        "client-keystore",
        "client-truststore",
    ]
    .map(|name| format!("{name} /mnt/{name}"));
    assert_eq!(
        built.mounts().split_first(),
        Some((&"cassandra-config /config".to_owned(), &mounted[..]))
    );
    has(
        built.volume("cassandra-config"),
        "{configMap: {name: testcluster-dc1-cassandra-config}}",
    );
    has(
        built.volume("server-keystore"),
        "{secret: {secretName: ks, items: [{key: keystore, path: keystore}]}}",
    );
    has(
        built.volume("client-truststore"),
        "{secret: {secretName: ts, items: [{key: own, path: truststore}]}}",
    );
    stargate("cassandraEncryption: {serverEncryptionStores: {keystoreSecretRef: {name: ks}}}")
        .refuses("cassandraEncryption.serverEncryptionStores: missing field `truststoreSecretRef`");
    stargate("cassandraConfigMapRef: {name: own}")
        .refuses("cassandraConfigMapRef: this setting of the operator is not supported");
}

#[test]
fn s18_s19_account_network_and_placement() {
    let usual = stargate("").built();
    has(
        usual.pod(),
        "{serviceAccountName: default, dnsPolicy: ClusterFirst}",
    );
    assert!(usual.pod().get("hostNetwork").is_null());
    let datacenter = in_datacenter(
        "hostNetwork: true, nodeSelector: {from: datacenter}, nodeAffinityLabels: {a: b}",
    );
    has(
        datacenter.built().pod(),
        "{hostNetwork: true, dnsPolicy: ClusterFirstWithHostNet, nodeSelector: {from: datacenter}}",
    );
    let affinity = format!("{{podAffinity: {{{REQUIRED}: [{{topologyKey: zone}}]}}}}");
    let own = datacenter
        .set(
            "",
            &format!("nodeSelector: {{own: template}}, affinity: {affinity}"),
        )
        .built();
    is(own.pod().get("nodeSelector"), "{own: template}");
    is(own.pod().get("affinity"), &affinity);
}

#[test]
fn s20_sq5_node_affinity_is_sorted_and_the_rack_wins() {
    let affinity = |doc: Doc| {
        doc.built()
            .pod()
            .at(&["affinity", "nodeAffinity", REQUIRED])
            .clone()
    };
    assert!(affinity(stargate("")).is_null());
    is(
        &affinity(in_datacenter("nodeAffinityLabels: {z: dc, b: dc}, racks: [{name: r, nodeAffinityLabels: {z: rack, a: rack}}]")),
        "{nodeSelectorTerms: [{matchExpressions: [
           {key: a, operator: In, values: [rack]}, {key: b, operator: In, values: [dc]}, {key: z, operator: In, values: [rack]}]}]}",
    );
}

#[test]
fn s21_s22_sq4_anti_affinity_uses_the_labels_of_cassandras_pods() {
    let doc = in_datacenter("namespace: db, datacenterName: Real DC, racks: [{name: Rack One}]");
    let term = "{topologyKey: kubernetes.io/hostname, namespaces: [db], labelSelector: {matchExpressions: [
        {key: cassandra.datastax.com/cluster, operator: In, values: [TestCluster]},
        {key: cassandra.datastax.com/datacenter, operator: In, values: [RealDC]},
        {key: cassandra.datastax.com/rack, operator: In, values: [RackOne]}]}}";
    is(
        doc.built().pod().at(&["affinity", "podAntiAffinity"]),
        &format!("{{{REQUIRED}: [{term}]}}"),
    );
    is(
        doc.set("", "allowStargateOnDataNodes: true")
            .built()
            .pod()
            .at(&["affinity", "podAntiAffinity"]),
        &format!(
            "{{preferredDuringSchedulingIgnoredDuringExecution: [{{weight: 100, podAffinityTerm: {term}}}]}}"
        ),
    );
}

#[test]
fn s23_the_vector_agent() {
    let built = stargate("telemetry: {vector: {enabled: true}}").built();
    has(
        built.container("stargate-vector-agent"),
        "{image: 'timberio/vector:0.26.0-alpine', imagePullPolicy: IfNotPresent,
          env: [{name: VECTOR_CONFIG, value: /etc/vector/vector.toml}, {name: VECTOR_ENVIRONMENT, value: kubernetes},
                {name: VECTOR_HOSTNAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}],
          resources: {requests: {cpu: 100m, memory: 128Mi}, limits: {cpu: '2', memory: 2Gi}},
          volumeMounts: [{name: stargate-vector-config, mountPath: /etc/vector}]}",
    );
    let last = built.pod().get("volumes").items().last().unwrap();
    has(
        last,
        "{name: stargate-vector-config, configMap: {name: testcluster-dc1-stargate-vector}}",
    );
}

#[test]
fn s24_sq11_the_hash_is_of_canonical_json_and_follows_the_settings() {
    let hash = |doc: Doc| -> Json {
        doc.stub()
            .at(&["metadata", "annotations", "k8ssandra.io/resource-hash"])
            .clone()
    };
    let usual = hash(stargate("resources: {limits: {cpu: 1, memory: 1Gi}}"));
    assert_eq!(BASE64_STANDARD.decode(usual.text()).unwrap().len(), 32);
    assert_eq!(
        usual,
        hash(stargate(
            "resources: {limits: {memory: 1024Mi, cpu: 1000m}}"
        ))
    );
    assert_ne!(
        usual,
        hash(stargate("resources: {limits: {cpu: 2, memory: 1Gi}}"))
    );
}
