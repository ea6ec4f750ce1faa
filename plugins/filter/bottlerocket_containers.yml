---
# Copyright (c) The nodeready.k8s maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
DOCUMENTATION:
  name: bottlerocket_containers
  short_description: Turn a list of bootstrap containers into Bottlerocket settings
  version_added: 1.0.0
  author: The nodeready.k8s maintainers (!UNKNOWN)
  description:
    - Each item becomes the table C(settings.bootstrap-containers.NAME). An empty list gives no table.
    - It fails with every error at once, and warns about a container that would boot and then do nothing.
  options:
    _input:
      description:
        - The containers. C(name) and C(mode) are required; the mode is V(always), V(once) or V(off).
        - C(essential) is false by default.
        - The image is C(source), or C(imageRepository) with C(imageTag). Without one, the OS's default image runs.
        - C(userData) is base64, and C(script) is plain text to encode. C(command) replaces the image's entrypoint.
      type: list
      elements: dict
      required: true

EXAMPLES: |
  - name: Describe a container that prepares the disks
    ansible.builtin.assert:
      that:
        - result.settings['bootstrap-containers'].disks.source == 'registry.example.com/disks:v1'
        - result.settings['bootstrap-containers'].disks.essential is false
    vars:
      containers:
        - {name: disks, mode: always, imageRepository: registry.example.com/disks, imageTag: v1}
      result: "{{ containers | nodeready.k8s.bottlerocket_containers }}"

RETURN:
  _value:
    description: A mapping with the one key C(settings), for P(nodeready.k8s.bottlerocket_toml#filter).
    type: dict
