---
- name: Read the report
  hosts: gate-on
  gather_facts: false
  vars:
    report: "{{ lookup('file', nodeready_output_dir ~ '/report.json') | from_json }}"
    verdicts: "{{ report.workloads[0].verdicts }}"
    missing: "{{ verdicts | selectattr('verdict', 'eq', 'missing') | first }}"
  tasks:
    - name: One node fits, and the other's drop-in is named
      ansible.builtin.assert:
        that:
          - report.workloads[0].requires == ['UserNamespacesHostNetworkSupport']
          - verdicts | selectattr('verdict', 'eq', 'fits') | map(attribute='hosts') | flatten == ['gate-on']
          - missing.hosts == ['gate-off']
          - "'is off in /etc/kubernetes/kubelet/config.json.d/50-gates.conf' in missing.reason"
          - report.findings | map(attribute='code') == ['manifests-no-provider']
