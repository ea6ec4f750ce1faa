---
# Copy this beside your cluster's files, then: ansible-playbook -i inventory.yml nodeready.k8s.site
all:
  vars:
    ansible_user: admin # who may use sudo
    ansible_pipelining: true
    nodeready_manifests:
      - cluster.yaml # a kops Cluster, Helm values, a conflist, workloads, or a directory of them
  hosts:
    node-1.example.com:
    node-2.example.com:
