//! What each builder adds. Test names cite the operator behaviours that they carry.

use fitout::json::Json;
use fitout::model::Kind;
use fitout::model::facts::{NoCluster, Surroundings};

use super::review::*;

fn variable<'a>(container: &'a Json, name: &str) -> &'a str {
    container.get("env").named(name).get("value").text()
}

#[test]
fn native_sidecars_start_first_and_plain_ones_go_last() {
    let policy = defaults(
        "{sidecars: [{name: plain, image: 's:1'}, {name: native, image: 's:1', restartPolicy: Always}],
          initContainers: [{name: setup, image: 's:1'}]}",
    );
    let object = deployment(
        "{initContainers: [{name: b, restartPolicy: Always}, {name: a}], containers: [{name: app}]}",
    );
    let answer = create(&policy, &object);
    assert_eq!(
        names(answer.pod().get("initContainers")),
        ["native", "setup", "b", "a"]
    );
    assert_eq!(names(answer.pod().get("containers")), ["app", "plain"]);
    // One operation for each new item and one for the record: none rewrites an item of the author's.
    assert!(
        answer
            .patch
            .items()
            .iter()
            .all(|operation| operation.get("op").text() == "add")
    );
    assert_eq!(answer.patch.items().len(), 4);
    assert!(create(&policy, &answer.object).patch.is_null());
}

#[test]
fn a_sidecar_is_emitted_as_the_api_server_stores_it() {
    let policy = defaults(
        "{sidecars: [{name: side, image: shipper, tty: false, args: [], ports: [{containerPort: 1}],
                      resources: {limits: {cpu: 0.5}}, readinessProbe: {httpGet: {port: 1}}}]}",
    );
    let expected = "{name: side, image: shipper, imagePullPolicy: Always, terminationMessagePath: /dev/termination-log,
        terminationMessagePolicy: File, ports: [{containerPort: 1, protocol: TCP}], resources: {limits: {cpu: 500m}},
        readinessProbe: {httpGet: {port: 1, path: /, scheme: HTTP}, timeoutSeconds: 1, periodSeconds: 10, successThreshold: 1, failureThreshold: 3}}";
    assert_eq!(*create(&policy, &plain()).container("side"), yaml(expected));
}

#[test]
fn an_injected_name_is_reserved_in_both_lists() {
    let policy = defaults(
        "{sidecars: [{name: log-shipper, image: 's:1'}], initContainers: [{name: setup, image: 's:1'}]}",
    );
    let answer = create(
        &policy,
        &deployment("{containers: [{name: app}, {name: log-shipper}, {name: setup}]}"),
    );
    assert_eq!(
        answer.denial(),
        "spec.template.spec.containers[2].name: \"setup\" is reserved by policy platform; rename the container\n\
         spec.template.spec.containers[1].name: \"log-shipper\" is reserved by policy platform; rename the container"
    );
    assert!(answer.patch.is_null());
}

#[test]
fn m18_to_m22_certificates_are_laid_out_in_one_projected_volume() {
    let policy = defaults(
        "{sidecars: [{name: side, image: 's:1'}], certificates: {
          server: [{secret: a, type: kubernetes.io/tls}, {secret: b, type: cert-manager.io/v1}, {secret: c}],
          client: [{secret: d, type: cert-manager.io/v1alpha2}, {secret: e, type: kubernetes.io/tls}],
          authorities: [{secret: f, type: cert-manager.io/v1}, {configMap: g, key: root.pem}]}}",
    );
    let answer = create(&policy, &plain());
    let volume = &answer.pod().get("volumes").items()[0];
    let mut files = Vec::new();
    for (kind, source) in volume
        .at(&["projected", "sources"])
        .items()
        .iter()
        .flat_map(Json::members)
    {
        let file = |item: &Json| {
            format!(
                "{} < {kind} {} {}",
                item.get("path").text(),
                source.name(),
                item.get("key").text()
            )
        };
        files.extend(source.get("items").items().iter().map(file));
    }
    let expected = [
        "public.crt < secret a tls.crt",
        "private.key < secret a tls.key",
        "CAs/public.crt < secret a tls.crt",
        "hostname-1/public.crt < secret b tls.crt",
        "hostname-1/private.key < secret b tls.key",
        "CAs/hostname-1.crt < secret b ca.crt",
        "hostname-2/public.crt < secret c public.crt",
        "hostname-2/private.key < secret c private.key",
        "CAs/hostname-2.crt < secret c public.crt",
        "client-0/client.crt < secret d tls.crt",
        "client-0/client.key < secret d tls.key",
        "CAs/client-ca-0.crt < secret d ca.crt",
        "client-1/client.crt < secret e tls.crt",
        "client-1/client.key < secret e tls.key",
        "CAs/ca-0.crt < secret f ca.crt",
        "CAs/ca-1.crt < configMap g root.pem",
    ];
    assert_eq!(files, expected);
    let mount = yaml(&format!(
        "[{{name: {}, mountPath: /etc/certs, readOnly: true}}]",
        volume.name()
    ));
    assert_eq!(
        [answer.container("app"), answer.container("side")].map(|c| c.get("volumeMounts")),
        [&mount; 2]
    );
}

#[test]
fn container_defaults_go_before_the_authors_env_and_only_where_legal() {
    let policy = defaults(
        "{sidecars: [{name: side, image: 's:1'}], containers: [
          {fill: {env: [{name: REGION, value: eu}, {name: OWN, value: ours}], livenessProbe: {exec: {command: [ok]}}}},
          {names: [app], fill: {args: [a], command: [ours], env: [{name: ZONE, value: b}]}}]}",
    );
    let pod = "{initContainers: [{name: init}], containers: [{name: app, command: [mine], env: [{name: OWN, valueFrom: {x: z}}]}]}";
    let answer = create(&policy, &deployment(pod));
    let app = answer.container("app");
    assert_eq!(
        *app.get("env"),
        yaml("[{name: REGION, value: eu}, {name: ZONE, value: b}, {name: OWN, valueFrom: {x: z}}]")
    );
    assert_eq!(
        [app.get("command"), app.get("args")],
        [&yaml("[mine]"), &yaml("[a]")]
    );
    assert!(app.get("livenessProbe").is_set());
    assert_eq!(
        *answer.container("init"),
        yaml("{name: init, env: [{name: REGION, value: eu}, {name: OWN, value: ours}]}")
    );
    assert!(answer.container("side").get("env").is_null());
}

#[test]
fn the_deprecated_service_account_counts_as_the_authors() {
    let policy = defaults("{template: {spec: {serviceAccountName: ours}}}");
    assert!(
        create(
            &policy,
            &deployment("{serviceAccount: mine, containers: [{name: a}]}")
        )
        .patch
        .is_null()
    );
    assert_eq!(
        create(&policy, &plain()).pod().get("serviceAccount").text(),
        "ours"
    );
}

#[test]
fn a_probe_goes_only_on_a_container_that_declares_its_port() {
    let policy =
        defaults("{probes: {readiness: {path: /ready, port: http}, liveness: {port: 9000}}}");
    let pod = "{containers: [{name: a, ports: [{name: http, containerPort: 80}]}, {name: b, ports: [{containerPort: 9000}]},
               {name: c, ports: [{containerPort: 9000, protocol: UDP}]}]}";
    let answer = create(&policy, &deployment(pod));
    assert_eq!(
        *answer.container("a").at(&["readinessProbe", "httpGet"]),
        yaml("{path: /ready, port: http, scheme: HTTP}")
    );
    let probes = |name| {
        ["readinessProbe", "livenessProbe"].map(|probe| answer.container(name).get(probe).is_set())
    };
    assert_eq!(
        ["a", "b", "c"].map(probes),
        [[true, false], [false, true], [false, false]]
    );
}

#[test]
fn s10_s11_jvm_sets_the_heap_in_bytes_and_resources_to_match() {
    let pod = "{containers: [{name: bare}, {name: sized, resources: {requests: {cpu: 1}}},
               {name: tight, resources: {limits: {memory: 200Mi}}}, {name: own, env: [{name: JAVA_OPTS, value: -Xmx8g}]}]}";
    let answer = create(&defaults("{jvm: {}}"), &deployment(pod));
    let flags = "-XX:+CrashOnOutOfMemoryError -Xms268435456 -Xmx268435456";
    assert_eq!(
        ["bare", "sized", "tight", "own"].map(|name| variable(answer.container(name), "JAVA_OPTS")),
        [flags, flags, "", "-Xmx8g"]
    );
    let expected = "{requests: {cpu: 200m, memory: 512Mi}, limits: {cpu: '1', memory: 1Gi}}";
    assert_eq!(*answer.container("bare").get("resources"), yaml(expected));
    assert_eq!(
        *answer.container("sized").get("resources"),
        yaml("{requests: {cpu: 1}}")
    );
    assert!(answer.container("own").get("resources").is_null());
    answer.assert_warns("containers[tight].env[JAVA_OPTS]: policy platform stood back: the container's memory limit is below the heap");
    answer.assert_warns(
        "containers[own].env[JAVA_OPTS]: policy platform stood back: the container sets this variable",
    );
}

fn in_cluster() -> NoCluster {
    NoCluster(Surroundings {
        api_server: Some("10.96.0.1".into()),
        ..Surroundings::default()
    })
}

#[test]
fn k7_k8_kq7_proxy_variables_agree_in_both_cases_and_spare_the_cluster() {
    let policy = defaults(
        "{proxy: {https: ' http://u:p$(X)@proxy:3128 ', noProxy: [.corp, ' db , .corp', localhost]}}",
    );
    let answer = send(&policy, &plain(), None, &in_cluster());
    let app = answer.container("app");
    assert_eq!(
        names(app.get("env")),
        ["HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy"]
    );
    assert_eq!(
        ["HTTPS_PROXY", "https_proxy"].map(|name| variable(app, name)),
        ["http://u:p$$(X)@proxy:3128"; 2]
    );
    let direct = "127.0.0.1/8,localhost,.local,.local.,kubernetes,.default,.svc,127.0.0.1,::1,.cluster.local,169.254.0.0/16,169.254.169.254,169.254.170.2,169.254.170.23,fd00:ec2::254,fd00:ec2::23,metadata.google.internal,.corp,db,10.96.0.1";
    assert_eq!(
        ["NO_PROXY", "no_proxy"].map(|name| variable(app, name)),
        [direct; 2]
    );
    assert!(
        create(&defaults("{proxy: {noProxy: [.corp]}}"), &plain())
            .patch
            .is_null()
    );
}

#[test]
fn an_authors_proxy_variable_keeps_out_both_spellings_of_ours() {
    let object = deployment("{containers: [{name: app, env: [{name: no_proxy, value: mine}]}]}");
    let answer = create(&defaults("{proxy: {http: 'http://proxy'}}"), &object);
    assert_eq!(
        names(answer.container("app").get("env")),
        ["HTTP_PROXY", "http_proxy", "no_proxy"]
    );
    answer.assert_warns("env[no_proxy]: policy platform stood back: the container sets this variable, and it is never extended");
}

#[test]
fn k6_feature_gates_are_unique_and_sorted() {
    let gates = |settings: &str| {
        create(
            &defaults(&format!("{{featureGates: {settings}}}")),
            &plain(),
        )
        .container("app")
        .get("env")
        .clone()
    };
    assert_eq!(
        gates("{enabled: [Beta, Alpha, Beta]}"),
        yaml("[{name: FEATURE_GATES, value: 'Alpha=true,Beta=true'}]")
    );
    assert_eq!(gates("{env: GATES}"), yaml("[{name: GATES}]"));
}

#[test]
fn spread_is_soft_and_yields_to_the_authors_constraint_on_the_same_key() {
    let object = deployment(
        "{containers: [{name: app}], topologySpreadConstraints: [{topologyKey: zone, maxSkew: 3}]}",
    );
    let expected = "[{topologyKey: zone, maxSkew: 3},
        {topologyKey: rack, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchLabels: {app: web}}, matchLabelKeys: [pod-template-hash]}]";
    assert_eq!(
        *create(&defaults("{spread: [zone, rack]}"), &object)
            .pod()
            .get("topologySpreadConstraints"),
        yaml(expected)
    );
}

#[test]
fn k1_the_managed_by_label_is_on_the_workload_only_and_the_author_wins() {
    let policy = defaults("{ownership: {managedBy: platform}}");
    let answer = create(&policy, &plain());
    assert_eq!(
        *answer.object.get("metadata"),
        yaml("{name: web, namespace: shop, labels: {app.kubernetes.io/managed-by: platform}}")
    );
    assert_eq!(
        *answer.template().at(&["metadata", "labels"]),
        yaml("{app: web}")
    );
    assert!(
        create(
            &policy,
            &with(
                &plain(),
                "metadata labels",
                "{app.kubernetes.io/managed-by: Helm}"
            )
        )
        .patch
        .is_null()
    );
}

#[test]
fn k2_k3_kq6_an_owner_reference_comes_only_on_request_and_makes_no_operator_of_us() {
    let spec = "{match: {includeOperatorOwned: true}, defaults: {ownership: {managedBy: platform, deleteWithPolicy: true}}}";
    let policy = policies(&[
        ("platform", spec),
        ("security", "{defaults: {security: {runAsUser: 1000}}}"),
    ]);
    let stored = create(&policy, &plain()).object;
    let owner = "[{apiVersion: fitout.dev/v1alpha1, kind: ClusterWorkloadPolicy, name: platform, uid: uid-of-platform,
                   controller: true}]";
    assert_eq!(*stored.at(&["metadata", "ownerReferences"]), yaml(owner));
    assert!(
        update(&policy, &new_image(&stored), &stored)
            .patch
            .is_null()
    );

    let owned = with(
        &plain(),
        "metadata ownerReferences",
        "[{apiVersion: x/v1, uid: other, controller: true}]",
    );
    let metadata = create(&policy, &owned).object.get("metadata").clone();
    assert_eq!(metadata.get("ownerReferences").items().len(), 1);
    assert_eq!(
        metadata
            .at(&["labels", "app.kubernetes.io/managed-by"])
            .text(),
        "platform"
    );

    // Putting it back would let an orphaning delete of the policy take the workload along.
    assert!(
        update(
            &policy,
            &with(&stored, "metadata ownerReferences", "null"),
            &stored
        )
        .patch
        .is_null()
    );
}

#[test]
fn a_sidecar_on_a_job_is_native_and_a_cron_jobs_job_is_left_alone() {
    let policy = policies(&[(
        "platform",
        "{match: {kinds: [Job, CronJob]}, defaults: {sidecars: [{name: side, image: 's:1'}]}}",
    )]);
    let [job, cron_job] =
        [Kind::JOB, Kind::CRON_JOB].map(|kind| workload(kind, yaml("{containers: [{name: app}]}")));
    for object in [&job, &cron_job] {
        assert_eq!(
            create(&policy, object)
                .pod()
                .get("initContainers")
                .named("side")
                .get("restartPolicy")
                .text(),
            "Always"
        );
    }
    let owned = with(
        &job,
        "metadata ownerReferences",
        "[{apiVersion: batch/v1, kind: CronJob, controller: true}]",
    );
    assert!(create(&policy, &owned).patch.is_null());
}

#[test]
fn our_env_sources_come_before_the_authors_so_that_theirs_win() {
    let policies = defaults(
        "{containers: [{fill: {envFrom: [{secretRef: {name: a}}, {configMapRef: {name: own}}]}}]}",
    );
    let own = with(
        &plain(),
        "spec template spec containers 0 envFrom",
        "[{configMapRef: {name: a}}, {configMapRef: {name: own}}]",
    );
    assert_eq!(
        *create(&policies, &own).container("app").get("envFrom"),
        yaml("[{secretRef: {name: a}}, {configMapRef: {name: a}}, {configMapRef: {name: own}}]")
    );
}

#[test]
fn env_sources_that_were_recorded_as_one_value_are_still_withdrawn() {
    let sources = "[{secretRef: {name: a}}]";
    let record = format!(
        r#"{{"v":1,"by":["platform"],"set":{{"template":{{"spec":{{"containers":{{"app":{{"envFrom":"{:08x}"}}}}}}}}}}}}"#,
        yaml(sources).digest() as u32
    );
    let mut stored = with(&plain(), "spec template spec containers 0 envFrom", sources);
    stored
        .entry_at(&["spec", "template", "metadata", "annotations"])
        .set("fitout.dev/applied", record);
    assert_eq!(
        update(&policies(&[]), &new_image(&stored), &stored).object,
        new_image(&plain())
    );
}

#[test]
fn an_empty_dir_without_a_size_limit_gets_one_which_stays_in_warn_mode() {
    let volumes = "[{name: a, emptyDir: {}}, {name: b, emptyDir: {sizeLimit: 5Gi}}, {name: c, emptyDir: {medium: Memory}}, \
                   {name: d, emptyDir: {medium: HugePages-2Mi}}, {name: e, secret: {secretName: e}}]";
    let own = with(&plain(), "spec template spec volumes", volumes);
    let answer = create(&defaults("{emptyDirSizeLimit: 1024Mi}"), &own);
    let limits = answer.pod().get("volumes").items().iter();
    let limits = Vec::from_iter(limits.map(|volume| volume.at(&["emptyDir", "sizeLimit"]).text()));
    assert_eq!(limits, ["1Gi", "5Gi", "1Gi", "", ""]);

    let [bare, spelt] =
        ["[{name: a, emptyDir: null}]", "[{name: a, emptyDir: {}}]"].map(|volumes| {
            create(
                &defaults("{emptyDirSizeLimit: 1Gi}"),
                &with(&plain(), "spec template spec volumes", volumes),
            )
            .object
        });
    assert_eq!(bare, spelt);

    let (stored, warning) = (
        &answer.object,
        policies(&[(
            "platform",
            "{mode: Warn, defaults: {emptyDirSizeLimit: 2Gi}}",
        )]),
    );
    assert_eq!(
        update(&warning, &new_image(stored), stored).object,
        new_image(stored)
    );
    assert_eq!(
        update(&policies(&[]), &new_image(stored), stored).object,
        new_image(&own)
    );
}
