"""The public modules' documentation as ansible-doc shows it, with the fragments merged in."""

import functools
import json
import tempfile
from pathlib import Path

from . import ansible

PUBLIC_MODULES = sorted(path.stem for path in ansible.REPO.glob("plugins/modules/[a-z]*.py"))


@functools.cache
def module_pages():
    names = [f"nodeready.k8s.{module}" for module in PUBLIC_MODULES]
    with tempfile.TemporaryDirectory() as directory:
        pages = json.loads(ansible.command(Path(directory), "ansible-doc", "--json", *names).output)
    return {name.rpartition(".")[2]: page for name, page in pages.items()}
