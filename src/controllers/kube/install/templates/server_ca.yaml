apiVersion: v1
kind: ConfigMap
metadata: {name: berth-server-ca, namespace: ${namespace}}
data:
  ca.crt: ${server_ca}
