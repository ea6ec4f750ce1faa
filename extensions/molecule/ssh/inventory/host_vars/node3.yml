---
# The oldest Python that a node may have.
ansible_python_interpreter: /lab/python3.9/bin/python3.9
