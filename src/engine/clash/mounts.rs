//! Mounts and the volumes behind them.

use std::collections::{HashMap, HashSet};

use super::Search;
use crate::json::Json;
use crate::k8s::pod::Container;
use crate::k8s::shape::mount_path;
use crate::model::KeyPath;

impl Search<'_> {
    pub(super) fn mounts(&mut self) {
        let claims: HashSet<&str> = self.merged.workload.claim_templates().collect();
        let volumes = self.pod.get("volumes").items();
        for volume in volumes
            .iter()
            .filter(|volume| claims.contains(volume.name()))
        {
            self.report(
                [KeyPath::in_pod(&["volumes", volume.name()])],
                "a volume claim template has this name",
            );
        }
        let mut by_name = None;
        for container in self.containers_touched(&["volumeMounts", "volumeDevices"]) {
            let (mounts, devices) = (
                container.get("volumeMounts").items(),
                container.get("volumeDevices").items(),
            );
            if mounts.is_empty() && devices.is_empty() {
                continue;
            }
            let by_name: &HashMap<_, _> =
                by_name.get_or_insert_with(|| volumes.iter().map(|v| (v.name(), v)).collect());
            let device_by = |field| -> HashMap<&str, &Json> {
                devices
                    .iter()
                    .map(|device| (device.get(field).text(), device))
                    .collect()
            };
            let (device_by_name, device_by_path) = (device_by("name"), device_by("devicePath"));
            for mount in mounts {
                let place =
                    || KeyPath::in_container(container, &["volumeMounts", mount_path(mount)]);
                if !by_name.contains_key(mount.name()) && !claims.contains(mount.name()) {
                    self.report(
                        [place()],
                        format!("there is no volume {:?} to mount", mount.name()),
                    );
                }
                if mount.get("mountPropagation").text() == "Bidirectional"
                    && !container
                        .json
                        .at(&["securityContext", "privileged"])
                        .is_true()
                {
                    self.report(
                        [place()],
                        "Bidirectional propagation needs a privileged container",
                    );
                }
                let rivals = [
                    device_by_name.get(mount.name()),
                    device_by_path.get(mount_path(mount)),
                ];
                for device in rivals.into_iter().flatten() {
                    let device_path = device.get("devicePath").text();
                    let places = [
                        place(),
                        KeyPath::in_container(container, &["volumeDevices", device_path]),
                    ];
                    self.report(
                        places,
                        "a mount and a block device cannot share a volume or a path",
                    );
                }
            }
            for device in devices {
                let is_claim = |volume: &&Json| {
                    volume.get("persistentVolumeClaim").is_set() || volume.get("ephemeral").is_set()
                };
                if !by_name.get(device.name()).is_some_and(is_claim)
                    && !claims.contains(device.name())
                {
                    let place = KeyPath::in_container(
                        container,
                        &["volumeDevices", device.get("devicePath").text()],
                    );
                    self.report(
                        [place],
                        format!(
                            "there is no claim volume {:?} for the device",
                            device.name()
                        ),
                    );
                }
            }
            self.nested_mounts(container, by_name);
        }
    }

    /// The runtime cannot make a mount point inside a read-only mount. In the volumes that it writes itself the
    /// kubelet makes one, but only a directory.
    fn nested_mounts(&mut self, container: Container, volumes: &HashMap<&str, &Json>) {
        let mounts = container.get("volumeMounts").items();
        let is_written_by_kubelet = |mount: &Json| {
            let sources = ["secret", "configMap", "projected", "downwardAPI"];
            volumes
                .get(mount.name())
                .is_some_and(|volume| sources.iter().any(|source| volume.get(source).is_set()))
        };
        let read_only = mounts
            .iter()
            .filter(|mount| mount.get("readOnly").is_true() || is_written_by_kubelet(mount));
        let read_only: HashMap<&str, &Json> =
            read_only.map(|mount| (mount_path(mount), mount)).collect();
        let lengths: HashSet<usize> = read_only.keys().map(|path| path.len()).collect();
        for inner in mounts {
            let path = mount_path(inner);
            let outer = path
                .rmatch_indices('/')
                .filter(|(end, _)| lengths.contains(end))
                .find_map(|(end, _)| read_only.get(&path[..end]));
            if let Some(outer) =
                outer.filter(|outer| !is_written_by_kubelet(outer) || inner.get("subPath").is_set())
            {
                let places = [path, mount_path(outer)]
                    .map(|path| KeyPath::in_container(container, &["volumeMounts", path]));
                self.report(
                    places,
                    format!(
                        "{path:?} lies inside the read-only mount {:?}",
                        mount_path(outer)
                    ),
                );
            }
        }
    }
}
