apiVersion: v1
kind: Secret
metadata: {name: berth-webhook, namespace: ${namespace}}
type: kubernetes.io/tls
data:
  tls.crt: ${certificate}
  tls.key: ${key}
---
apiVersion: v1
kind: Service
metadata: {name: berth, namespace: ${namespace}}
spec:
  selector: {app.kubernetes.io/name: berth}
  ports: [{name: https, port: 443, targetPort: https}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: berth, namespace: ${namespace}}
spec:
  maxUnavailable: 1
  selector: {matchLabels: {app.kubernetes.io/name: berth}}
---
# It reads AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY from the Secret berth-key, which you create.
apiVersion: apps/v1
kind: Deployment
metadata: {name: berth, namespace: ${namespace}}
spec:
  replicas: 2
  selector: {matchLabels: {app.kubernetes.io/name: berth}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: berth}
      annotations: {berth/certificate: ${certificate_digest}}
    spec:
      serviceAccountName: berth
      # On a cluster of nothing but GPU nodes, it has nowhere else to run.
      tolerations: [{key: berth/fence, operator: Exists}]
      affinity:
        nodeAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - {weight: 100, preference: {matchExpressions: [{key: berth/island, operator: DoesNotExist}]}}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: {matchLabels: {app.kubernetes.io/name: berth}}
      securityContext: {runAsNonRoot: true, runAsUser: 65532, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: berth
          image: ${image}
          args: ${arguments}
          env:
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: AWS_EC2_METADATA_DISABLED, value: "true"}
          envFrom: [{secretRef: {name: berth-key}}]
          ports: [{name: https, containerPort: 8443}]
          readinessProbe: {httpGet: {path: /healthz, port: https, scheme: HTTPS}, periodSeconds: 2}
          livenessProbe: {httpGet: {path: /healthz, port: https, scheme: HTTPS}, initialDelaySeconds: 30}
          # The Service goes on sending to a pod for a moment after it is told to stop.
          lifecycle: {preStop: {sleep: {seconds: 5}}}
          resources: {requests: {cpu: 100m, memory: 128Mi}}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: webhook, mountPath: /etc/berth/webhook, readOnly: true}
            - {name: server-ca, mountPath: /etc/berth/server-ca, readOnly: true}
      volumes:
        - {name: webhook, secret: {secretName: berth-webhook}}
        - {name: server-ca, configMap: {name: berth-server-ca, optional: true}}
