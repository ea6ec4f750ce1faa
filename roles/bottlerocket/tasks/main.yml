---
- name: Render the user data
  nodeready.k8s.bottlerocket_user_data:
    enforce: true
