---
# Only for nodeready_kubelet_proxy. This is no read-only right: whoever has it can run commands in every pod, past
# admission control. Bind it for as long as you need it, and no longer.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: nodeready-kubelet-proxy
rules:
  - apiGroups: [""]
    resources: [nodes/proxy]
    verbs: [get]
