# Three Stargate nodes in front of a K8ssandra datacenter with two racks.
# It needs the ConfigMap shop-dc1-cassandra-config, with the keys cassandra.yaml and stargate-cql.yaml.
# Put your datacenter's own names and zones under datacenter: a pod runs only on the nodes of its rack.
apiVersion: fitout.dev/v1alpha1
kind: WorkloadPolicy
metadata:
  name: gate
spec:
  blueprint:
    stargate:
      size: 3
      heapSize: 512Mi
      datacenter:
        name: dc1
        clusterName: shop
        serverVersion: "4.0.13"
        racks:
        - {name: east, nodeAffinityLabels: {topology.kubernetes.io/zone: east}}
        - {name: west, nodeAffinityLabels: {topology.kubernetes.io/zone: west}}
      racks:
      - name: west
        heapSize: 1Gi
