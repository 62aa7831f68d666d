# For KubeRay 1.5.1 or newer. Push the image where your nodes can pull it, name it below, then:
#   kubectl create secret generic onlevel-api-key --from-literal=key=...
#   kubectl apply --filename deploy/rayservice.yaml
# Clients call onlevel-api: gRPC at 50051, HTTP at 8000.
apiVersion: ray.io/v1
kind: RayService
metadata:
  name: onlevel
spec:
  # The default, NewCluster, starts a second cluster first, and so waits for six more GPUs. To take
  # up a change to rayClusterConfig, delete the RayCluster; KubeRay then makes a new one.
  upgradeStrategy: { type: None }
  serveConfigV2: |
    proxy_location: Disabled
    applications:
      - name: onlevel-llm
        import_path: onlevel_cluster.app:build
        args: {service: llm, profile: six-gpu}
        route_prefix: null
      - name: onlevel-predictor
        import_path: onlevel_cluster.app:build
        args: {service: predictor, profile: six-gpu}
        route_prefix: null
      - name: onlevel-orchestrator
        import_path: onlevel_cluster.app:build
        args: {service: orchestrator, profile: six-gpu}
        route_prefix: null
  rayClusterConfig:
    rayVersion: 2.61.0
    authOptions: { mode: token }
    headGroupSpec:
      rayStartParams: { num-gpus: "0" }
      template:
        metadata:
          labels: &labels { app.kubernetes.io/instance: onlevel }
        spec:
          # A Service named onlevel would otherwise set ONLEVEL_PORT.
          enableServiceLinks: false
          terminationGracePeriodSeconds: 90
          containers:
            - name: head
              image: &image onlevel:0.1.0
              env: &env
                - name: ONLEVEL_API_KEY
                  valueFrom: { secretKeyRef: { name: onlevel-api-key, key: key } }
              resources:
                limits: { cpu: "6", memory: 16Gi }
              ports:
                - { name: onlevel-grpc, containerPort: 50051 }
                # KubeRay labels the head ray.io/serve=true while the port of this name answers
                # /-/healthz, so the Services and the Ready condition follow onlevel's own health.
                - { name: serve, containerPort: 8000 }
                - { name: gcs-server, containerPort: 6379 }
                - { name: dashboard, containerPort: 8265 }
              # The head's probes ask Ray, because KubeRay deploys onlevel only once it is ready.
              # Serve itself watches and restarts the replicas.
              startupProbe: &starting
                httpGet: &ray-health { path: /api/healthz, port: 52365 }
                periodSeconds: 5
                failureThreshold: 60
              readinessProbe:
                httpGet: *ray-health
                periodSeconds: 5
                timeoutSeconds: 5
              livenessProbe: &alive
                httpGet: *ray-health
                periodSeconds: 10
                timeoutSeconds: 5
                failureThreshold: 12
              lifecycle:
                preStop:
                  exec: { command: [onlevel, cluster, stop, --ray-address, auto] }
    workerGroupSpecs:
      - groupName: gpus
        replicas: 1
        rayStartParams: {}
        template:
          metadata:
            labels: *labels
          spec:
            enableServiceLinks: false
            terminationGracePeriodSeconds: 90
            securityContext: { fsGroup: 1000 }
            tolerations:
              - { key: nvidia.com/gpu, operator: Exists, effect: NoSchedule }
            containers:
              - name: worker
                image: *image
                env: *env
                resources:
                  limits: { cpu: "16", memory: 128Gi, nvidia.com/gpu: "6" }
                startupProbe: *starting
                # A ready worker counts as an endpoint, so only one that has an orchestrator may be.
                # A worker that is not ready still runs the LLM and the predictors.
                readinessProbe:
                  httpGet: { path: /health, port: 8000 }
                  periodSeconds: 30
                livenessProbe: *alive
                # Outlasts the head's drain when the two are deleted together.
                lifecycle:
                  preStop:
                    exec: { command: [sleep, "45"] }
                volumeMounts:
                  - { name: cache, mountPath: /home/onlevel/.cache }
            volumes:
              # A persistent volume here saves downloading 145 GB for each new pod.
              - { name: cache, emptyDir: {} }
---
# KubeRay's own onlevel-serve-svc has only the HTTP port.
apiVersion: v1
kind: Service
metadata:
  name: onlevel-api
spec:
  selector: { app.kubernetes.io/instance: onlevel, ray.io/serve: "true" }
  ports:
    - { name: grpc, port: 50051 }
    - { name: http, port: 8000 }
---
# vLLM's ranks and PyTorch open ports that take no key, so only the cluster's own pods may reach
# them. This has no effect unless the network plugin enforces policies.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: onlevel
spec:
  podSelector: &own
    matchLabels: { app.kubernetes.io/instance: onlevel }
  policyTypes: [Ingress]
  ingress:
    - from: [{ podSelector: *own }]
    - ports: [{ port: 50051 }, { port: 8000 }]
    # The operator deploys through Ray's dashboard, which takes Ray's token.
    - from:
        - namespaceSelector: {}
          podSelector:
            matchLabels: { app.kubernetes.io/component: kuberay-operator }
      ports: [{ port: 8265 }]
