# For KubeRay 1.5.1 or newer. Push the image where your nodes can pull it, name it below, then:
#   kubectl create secret generic onlevel-api-key --from-literal=key=...
#   kubectl apply --filename deploy/rayservice.yaml
# Clients call onlevel-head-svc: gRPC at 50051, HTTP at 8000.
apiVersion: ray.io/v1
kind: RayService
metadata:
  name: onlevel
spec:
  serveConfigV2: |
    # No call goes through Serve's proxy, but KubeRay asks it whether the service is up.
    proxy_location: HeadOnly
    http_options: {port: 8001}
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
                - { name: onlevel-http, containerPort: 8000 }
                - { name: gcs-server, containerPort: 6379 }
                - { name: dashboard, containerPort: 8265 }
                - { name: serve, containerPort: 8001 }
              # The probes ask Ray, because KubeRay deploys onlevel only to pods that are ready.
              # Serve itself watches and restarts the replicas.
              startupProbe: &starting
                httpGet: &ray-health { path: /api/healthz, port: 52365 }
                periodSeconds: 5
                failureThreshold: 60
              readinessProbe: &ready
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
                readinessProbe: *ready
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
