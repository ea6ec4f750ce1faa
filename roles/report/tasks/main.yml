---
- name: Report from the controller
  become: false
  block:
    - name: Write the report
      nodeready.k8s._report:
      run_once: true # noqa: run-once[task]
      register: __report

    - name: Publish the verdict and the counts
      ansible.builtin.set_stats:
        data: "{{ __report.stats }}"
        aggregate: false
      run_once: true # noqa: run-once[task]

    - name: Fail the hosts that the report blames
      ansible.builtin.fail:
        msg: "{{ __report.failures[inventory_hostname] }}"
      when: inventory_hostname in __report.failures
  always:
    - name: Summary
      nodeready.k8s._summary:
        text: "{{ __report.summary }}"
      run_once: true # noqa: run-once[task]
