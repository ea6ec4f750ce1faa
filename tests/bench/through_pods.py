"""An audit through pods against the same audit over SSH, on the nodes of a real cluster."""

from ..e2e.through_pods import INVENTORY, ThroughPods
from ..lab.lab import Lab
from ..lab.processes import wait_until
from ..lab.production import ProductionCluster
from .measure import SITE, Controller, Verdict, beside_the_floor

AUDIT = SITE.with_name("audit.yml")
SSH_ARGUMENTS = "-o ControlMaster=auto -o ControlPersist=60s"


def audit(directory, options):
    print(f"Audit of {options.members} nodes of the production-like cluster, with traffic; the floor is over SSH")
    with Lab.start(options.members) as lab:
        pods = ThroughPods(ProductionCluster.start(lab), lab.nodes, directory / "pods")
        # Both read the cluster. Neither finds its connections open, as in a nightly run.
        (directory / "ssh").mkdir()

        def over_ssh():
            control = directory / f"ssh/{len(list((directory / 'ssh').iterdir()))}"
            control.mkdir()
            variables = {"ansible_ssh_args": SSH_ARGUMENTS, "ansible_control_path_dir": str(control)}
            lab.inventory(directory / "ssh", nodeready_kubeconfig=str(pods.directory / "kubeconfig"), **variables)
            return Controller(directory / "ssh", options.forks).run(AUDIT, changes=False, env=pods.environment)

        def through_pods():
            controller = Controller(pods.directory, options.forks, inventory=INVENTORY)
            sample = controller.run(AUDIT, changes=False, env=pods.environment)
            wait_until(lambda: not pods.pods(), "the removal of our pods", 120, pause=1)
            return sample

        (pairs,) = beside_the_floor(options.rounds, over_ssh, {"through pods": through_pods}).values()
    yield Verdict("Audit through pods", [pair.time_ratio for pair in pairs], "× the time over SSH", at_most=1.5)
