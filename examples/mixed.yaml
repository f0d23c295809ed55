# One cluster with Linux and Windows nodes. The Windows group goes without what only Linux has.
apiVersion: kops.k8s.io/v1alpha2
kind: Cluster
metadata:
  name: mixed.example.com
spec:
  kubernetesVersion: 1.34.3
  serviceClusterIPRange: 10.96.0.0/12
  sysctlParameters: [vm.swappiness=1]
  containerd:
    registryMirrors:
      registry.example.com:5000: [https://mirror.example.com]
  kubelet: {reserve: auto}
  join:
    apiServer: https://api.mixed.example.com:6443
    caCert: {fromFile: ca.pem}
    bootstrapToken: abcdef.0123456789abcdef # made up; use {fromEnv: NAME} for a real one
  nodeup:
    assets:
      nodeup:
        linux/amd64: # made up; or {file: target/release/nodeup} with a nodeup.store
          url: https://files.example.com/nodeup-linux-amd64
          sha256: 50d858e0985ecc7f60418aaf0cc5ab587f42c2570a884095a9e8ccacd0f6545c
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata:
  name: nodes
spec:
  role: Node
  machineType: m7i.large
  hugepages: [{size: 2Mi, percent: 5}]
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata:
  name: windows
spec:
  role: Node
  os: windows
  machineType: m7i.xlarge
  taints: [os=windows:NoSchedule]
  nodeup:
    assets: # made up; `cloudup lock` pins the last three's real checksums
      nodeup:
        windows/amd64:
          url: https://files.example.com/nodeup.exe
          sha256: 1111111111111111111111111111111111111111111111111111111111111111
      kubelet: {windows/amd64: {sha256: "2222222222222222222222222222222222222222222222222222222222222222"}}
      containerd: {windows/amd64: {sha256: "3333333333333333333333333333333333333333333333333333333333333333"}}
      cni: {windows/amd64: {sha256: "4444444444444444444444444444444444444444444444444444444444444444"}}
