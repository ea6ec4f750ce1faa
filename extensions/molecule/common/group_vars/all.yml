---
# Each scenario's inventory links to this directory.
project: "{{ lookup('ansible.builtin.env', 'MOLECULE_PROJECT_DIRECTORY') }}"
scratch: "{{ lookup('ansible.builtin.env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}"
old_plugins: "{{ project }}/build/plugins/debian"
new_plugins: "{{ project }}/build/plugins/conda"
last_report: "{{ lookup('ansible.builtin.file', nodeready_output_dir ~ '/report.json') | from_json }}"

nodeready_output_dir: "{{ scratch }}/output"
nodeready_cache_dir: "{{ scratch }}/cache"
cni_plugins_source: "{{ old_plugins }}"
