---
- name: Validate the user data
  nodeready.k8s.bottlerocket_user_data:
    audit: true
    enforce: true
