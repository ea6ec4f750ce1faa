---
# The host's network in a user namespace: only a node that declares UserNamespacesHostNetworkSupport takes this pod.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: edge-proxy
  namespace: ingress
spec:
  selector:
    matchLabels: {app: edge-proxy}
  template:
    metadata:
      labels: {app: edge-proxy}
    spec:
      hostNetwork: true
      hostUsers: false
      containers:
        - name: proxy
          image: registry.example.com/edge-proxy:1.0
