# cloudup fit -f examples/gpu.yaml -w examples/workloads
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: logs, namespace: kube-system}
spec:
  selector: {matchLabels: {app: logs}}
  template:
    metadata: {labels: {app: logs}}
    spec:
      tolerations: [{operator: Exists}]
      containers:
      - name: shipper
        image: registry.example.com/shipper:2.1
        resources: {requests: {cpu: 200m, memory: 256Mi}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  replicas: 6
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      initContainers:
      - name: proxy
        image: registry.example.com/proxy:1.8
        restartPolicy: Always
        resources: {requests: {cpu: 50m, memory: 64Mi}}
      containers:
      - name: app
        image: registry.example.com/web:5.0
        resources:
          requests: {cpu: 250m, memory: 1500Mi}
          limits: {memory: 2Gi}
        env:
        - name: GOMAXPROCS
          valueFrom: {resourceFieldRef: {resource: limits.cpu}}
        - name: GOMEMLIMIT
          valueFrom: {resourceFieldRef: {resource: limits.memory}}
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: shop}
spec:
  selector: {app: web}
  ports: [{port: 80}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: train, namespace: shop}
spec:
  template:
    spec:
      restartPolicy: Never
      runtimeClassName: nvidia
      containers:
      - name: train
        image: registry.example.com/train:0.3
        resources: {limits: {cpu: 1, memory: 4Gi, nvidia.com/gpu: 1}}
