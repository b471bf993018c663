//! A Nuxeo node set's Deployment: its container, storage and TLS.

use support::blueprints::*;

const TWO_SETS: &str = "nodeSets: [{name: web, interactive: true, nuxeoConfig: {tlsSecret: tls}}, {name: worker, nuxeoConfig: {tlsSecret: tls}}]";
const NGINX: &str = "revProxy: {nginx: {secret: cert}}";

#[test]
fn n1_nq3_adding_refuses_a_rival_and_accepts_its_twin() {
    let with_url = |url| {
        nuxeo("")
            .node_set(&format!("env: [{{name: NUXEO_URL, value: {url}}}]"))
            .config("nuxeoUrl: a")
    };
    with_url("b")
        .refuses(r#"nodeSets[0].nuxeoConfig.nuxeoUrl: env already has another "NUXEO_URL""#);
    assert_eq!(
        names(with_url("a").built().main().get("env")),
        ["NUXEO_URL", "JAVA_OPTS"]
    );
    let with_volume = |volume| nuxeo(NGINX).set("", &format!("volumes: [{volume}]"));
    with_volume("{name: nginx-tmp, emptyDir: {medium: Memory}}")
        .refuses(r#"volumes[0]: volumes already has another "nginx-tmp""#);
    with_volume("{name: nginx-tmp, emptyDir: {}}").built();
    nuxeo("containers: [{name: nginx, image: x}]")
        .set("", NGINX)
        .refuses(r#"revProxy.nginx: adds the container "nginx""#);
    nuxeo(TWO_SETS)
        .set("nodeSets 1", "interactive: true")
        .refuses("nodeSets[1].interactive: only one node set");
}

#[test]
fn n1_nq3_merging_appends_the_tokens_that_are_missing() {
    let env = "env: [{name: JAVA_OPTS, value: -Xmx1g --add-opens a=b}, {name: NUXEO_TEMPLATES, value: 'a,b'}]";
    let built = nuxeo("")
        .node_set(env)
        .config("javaOpts: -Xmx1g -Dx=1 --add-opens c=d, nuxeoTemplates: [b, c, c]")
        .built();
    assert_eq!(
        built.value("JAVA_OPTS"),
        "-Xmx1g --add-opens a=b -Dx=1 --add-opens c=d"
    );
    assert_eq!(built.value("NUXEO_TEMPLATES"), "a,b,c");
    let referred = nuxeo("")
        .node_set("env: [{name: JAVA_OPTS, valueFrom: {configMapKeyRef: {name: a, key: b}}}]");
    referred.built();
    referred
        .config("javaOpts: -Dx=1")
        .refuses("nodeSets[0].nuxeoConfig.javaOpts: cannot extend JAVA_OPTS, which uses valueFrom");
}

#[test]
fn n2_nq1_each_node_set_selects_only_its_own_pods() {
    let doc = nuxeo(TWO_SETS).node_set("replicas: 3");
    let (web, worker) = (doc.built(), doc.built_part(1));
    has(
        &web.object,
        "{kind: Deployment, metadata: {name: r-web}, spec: {replicas: 3, progressDeadlineSeconds: 600, revisionHistoryLimit: 10,
          strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 25%, maxUnavailable: 25%}}}}",
    );
    for (built, labels) in [
        (web, "interactive: 'true', nuxeoNodeSet: web"),
        (worker, "nuxeoNodeSet: worker"),
    ] {
        let labels = format!("{{app: nuxeo, nuxeoCr: r, {labels}}}");
        is(
            built.object.at(&["spec", "selector", "matchLabels"]),
            &labels,
        );
        is(built.metadata().get("labels"), &labels);
    }
    nuxeo("")
        .node_set("replicas: 0")
        .refuses("nodeSets[0].replicas: must be at least 1");
    nuxeo("nodeSets: []").refuses("nodeSets: needs at least one");
}

#[test]
fn nq1_a_deployment_with_the_operators_selector_is_taken_over_with_a_warning() {
    let doc = nuxeo("");
    let stub = with(
        &doc.stub(),
        "spec selector matchLabels nuxeoNodeSet",
        "null",
    );
    let built = doc
        .admit(&with(
            &stub,
            "spec template metadata labels nuxeoNodeSet",
            "null",
        ))
        .allowed();
    built.assert_warns("the selector lacks nuxeoNodeSet");
    has(built.metadata(), "{labels: {nuxeoNodeSet: web}}");
}

#[test]
fn n3_n4_nq7_the_pod_and_its_container() {
    let built = nuxeo("")
        .node_set("env: [{name: A, value: b}], resources: {limits: {memory: 1024Mi}}")
        .built();
    let pod = "{serviceAccountName: nuxeo, terminationGracePeriodSeconds: 30, dnsPolicy: ClusterFirst, schedulerName: default-scheduler}";
    has(built.pod(), pod);
    assert!(
        built.pod().get("securityContext").is_null()
            && nuxeo("").companion("ServiceAccount", "nuxeo").is_set()
    );
    has(
        built.main(),
        "{name: nuxeo, image: 'nuxeo:latest', imagePullPolicy: Always, env: [{name: A, value: b}], resources: {limits: {memory: 1Gi}},
          terminationMessagePath: /dev/termination-log, terminationMessagePolicy: File}",
    );
    is(
        built.main().get("ports"),
        "[{containerPort: 8080, protocol: TCP}]",
    );
    for (settings, policy) in [
        ("nuxeoImage: 'nuxeo:10'", "IfNotPresent"),
        ("nuxeoImage: 'corp:5000/nuxeo'", "Always"),
        ("imagePullPolicy: Never", "Never"),
    ] {
        is(
            nuxeo(settings).built().main().get("imagePullPolicy"),
            policy,
        );
    }
}

#[test]
fn n5_nq2_nq11_probes() {
    let numbers =
        "initialDelaySeconds: 15, timeoutSeconds: 3, successThreshold: 1, failureThreshold: 3";
    let usual = |scheme, port, period| {
        format!(
            "{{httpGet: {{path: /nuxeo/runningstatus, port: {port}, scheme: {scheme}}}, periodSeconds: {period}, {numbers}}}"
        )
    };
    for probe in ["livenessProbe", "readinessProbe"] {
        is(
            nuxeo(TWO_SETS).built().main().get(probe),
            &usual("HTTPS", 8443, 10),
        );
        is(
            nuxeo(TWO_SETS).built_part(1).main().get(probe),
            &usual("HTTP", 8080, 10),
        );
        is(
            nuxeo(TWO_SETS).set("", NGINX).built().main().get(probe),
            &usual("HTTP", 8080, 10),
        );
    }
    let own = nuxeo("")
        .node_set(
            "livenessProbe: {tcpSocket: {port: 1}, timeoutSeconds: 0}, readinessProbe: {periodSeconds: 2}",
        )
        .built();
    is(
        own.main().get("livenessProbe"),
        &format!("{{tcpSocket: {{port: 1}}, periodSeconds: 10, {numbers}}}"),
    );
    is(own.main().get("readinessProbe"), &usual("HTTP", 8080, 2));
}

#[test]
fn n6_each_type_of_storage() {
    let types = ["Binaries", "TransientStore", "Connect", "Data", "NuxeoTmp"];
    let storage = types
        .map(|kind| format!("{{storageType: {kind}, volumeSource: {{emptyDir: {{}}}}}}"))
        .join(", ");
    let built = nuxeo("").node_set(&format!("storage: [{storage}]")).built();
    assert_eq!(
        built.mounts(),
        [
            "binaries /var/lib/nuxeo/binaries",
            "transientstore /var/lib/nuxeo/transientstore",
            "connect /opt/nuxeo/connect",
            "data /var/lib/nuxeo/data",
            "nuxeotmp /opt/nuxeo/server/tmp"
        ]
    );
    assert_eq!(
        built.value("NUXEO_BINARY_STORE"),
        "/var/lib/nuxeo/binaries/binaries"
    );
    assert_eq!(
        built.value("NUXEO_TRANSIENT_STORE"),
        "/var/lib/nuxeo/transientstore"
    );
    nuxeo("")
        .node_set("storage: [{storageType: Logs}]")
        .refuses("nodeSets[0].storage[0].storageType: unknown variant");
}

#[test]
fn n7_nq11_nq13_the_first_source_counts_and_a_claims_name_is_scoped() {
    let storage = |members: &str| {
        nuxeo("").node_set(&format!("storage: [{{storageType: Connect, {members}}}]"))
    };
    let source = "volumeSource: {nfs: {server: a, path: /b}}, size: 2Gi";
    let templated = storage(&format!("volumeClaimTemplate: {CLAIM}, {source}"));
    has(
        templated.built().volume("connect"),
        "{persistentVolumeClaim: {claimName: data}}",
    );
    has(&templated.companion("PersistentVolumeClaim", "data"), CLAIM);
    has(
        storage(source).built().volume("connect"),
        "{nfs: {server: a}}",
    );
    assert!(
        storage(source)
            .companion("PersistentVolumeClaim", "r-connect-pvc")
            .is_null()
    );
    has(
        storage("size: 2Gi").built().volume("connect"),
        "{persistentVolumeClaim: {claimName: r-connect-pvc}}",
    );
    let claim = "{spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}}}";
    has(
        &storage("size: 2Gi").companion("PersistentVolumeClaim", "r-connect-pvc"),
        claim,
    );
    storage("size: lots").refuses("nodeSets[0].storage[0].size: must be a size above zero");
    storage("")
        .refuses("nodeSets[0].storage[0]: needs a size, a volumeSource or a volumeClaimTemplate");
    let sized = |size| format!("storage: [{{storageType: Data, size: {size}}}]");
    let unequal = nuxeo(TWO_SETS)
        .node_set(&sized("1Gi"))
        .set("nodeSets 1", &sized("2Gi"));
    unequal.refuses(
        r#"nodeSets[1]: another node set wants a different PersistentVolumeClaim "r-data-pvc""#,
    );
}

#[test]
fn n9_n25_nq6_the_users_containers_and_volumes() {
    let own = "containers: [{name: a, image: x}], initContainers: [{name: b, image: x}], volumes: [{name: c}]";
    let built = nuxeo(own).set("", NGINX).built();
    assert_eq!(
        names(built.pod().get("containers")),
        ["nuxeo", "a", "nginx"]
    );
    assert_eq!(names(built.pod().get("initContainers")), ["b"]);
    assert_eq!(names(built.pod().get("volumes")).last(), Some(&"c"));
    for list in ["containers", "initContainers"] {
        let doc = nuxeo(&format!(
            "{list}: [{{name: a, image: x}}, {{name: nuxeo, image: x}}]"
        ));
        doc.refuses(&format!(
            r#"{list}[1].name: the blueprint already has a container "nuxeo""#
        ));
    }
}

#[test]
fn n15_nq9_clustering_needs_binaries_and_warns_unless_they_are_shared() {
    let clustered = |source: &str| {
        nuxeo("").node_set(&format!(
            "clusterEnabled: true, storage: [{{storageType: Binaries, {source}}}]"
        ))
    };
    nuxeo("")
        .node_set("clusterEnabled: true")
        .refuses("nodeSets[0].clusterEnabled: needs storage of the type Binaries");
    let shared = clustered(&format!(
        "volumeClaimTemplate: {}",
        CLAIM.replace("Once", "Many")
    ))
    .built();
    is(
        shared.env("POD_UID").get("valueFrom"),
        "{fieldRef: {apiVersion: v1, fieldPath: metadata.uid}}",
    );
    assert_eq!(shared.warnings, [""; 0]);
    for source in ["size: 1Gi", "volumeSource: {emptyDir: {}}"] {
        clustered(source)
            .built()
            .assert_warns("volumes[binaries]: policy r filled it: clustered nodes must share it");
    }
}

#[test]
fn n21_n24_only_the_interactive_set_gets_tls_and_nginx_comes_first() {
    let own = nuxeo(TWO_SETS).built();
    assert_eq!(own.mounts()[0], "tls-keystore /etc/secrets/tls-keystore ro");
    has(
        own.volume("tls-keystore"),
        "{secret: {secretName: tls, items: [{key: keystore.jks, path: keystore.jks}], defaultMode: 420}}",
    );
    is(
        own.env("TLS_KEYSTORE_PASS").get("valueFrom"),
        "{secretKeyRef: {name: tls, key: keystorePass}}",
    );
    assert_eq!(own.value("NUXEO_TEMPLATES"), "https");
    let proxied = nuxeo(TWO_SETS).set("", "revProxy: {nginx: {imagePullPolicy: Never}}");
    assert!(proxied.built().volume("tls-keystore").is_null());
    has(
        proxied.built().container("nginx"),
        "{imagePullPolicy: Never}",
    );
    for worker in [proxied.built_part(1), nuxeo(TWO_SETS).built_part(1)] {
        assert_eq!(
            (names(worker.pod().get("containers")), worker.mounts()),
            (vec!["nuxeo"], vec![])
        );
    }
}

#[test]
fn n22_the_nginx_container() {
    let built = nuxeo(NGINX).built();
    let nginx = built.container("nginx");
    has(
        nginx,
        "{image: 'nginx:latest', imagePullPolicy: Always, ports: [{name: nginx-port, containerPort: 8443, protocol: TCP}]}",
    );
    assert_eq!(
        mounts(nginx),
        [
            "nginx-cache /var/cache/nginx",
            "nginx-tmp /var/tmp",
            "nginx-conf /etc/nginx/ ro",
            "nginx-cert /etc/secrets/ ro"
        ]
    );
    is(
        built.pod().get("volumes"),
        "[{name: nginx-cache, emptyDir: {}}, {name: nginx-tmp, emptyDir: {}},
          {name: nginx-conf, configMap: {name: r-nginx-config, defaultMode: 420}},
          {name: nginx-cert, secret: {secretName: cert, defaultMode: 420}}]",
    );
}

#[test]
fn n23_nq9_nginxs_configuration_is_generated_unless_one_is_named() {
    let generated = nuxeo(NGINX).companion("ConfigMap", "r-nginx-config");
    let conf = generated.at(&["data", "nginx.conf"]).text();
    for part in [
        "listen 8443 ssl",
        "/tls.crt",
        "/tls.key",
        "/dhparam",
        "http://localhost:8080",
        "include proxy.conf",
    ] {
        assert!(conf.contains(part), "{part}");
    }
    assert!(
        generated
            .at(&["data", "proxy.conf"])
            .text()
            .contains("X-Forwarded-Proto")
    );
    let own = nuxeo("revProxy: {nginx: {configMap: own}}");
    has(own.built().volume("nginx-conf"), "{configMap: {name: own}}");
    assert!(
        own.companion("ConfigMap", "r-nginx-config").is_null() && own.built().warnings.is_empty()
    );
    nuxeo("revProxy: {nginx: {image: 'nginx:1'}}")
        .built()
        .assert_warns("nginx needs a certificate");
}
