"""A real Ray cluster, sealed off in namespaces of its own.

Ray asks cloud metadata addresses about the machine when it starts, so it runs only where loopback is the whole network.
All its processes end with the namespaces, which end with this process.
"""

import json
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from subprocess import PIPE, STDOUT
from tempfile import TemporaryDirectory
from unittest import mock

BIN = Path(sys.executable).parent
HEAD, CLIENT = "127.0.0.1:6379", "ray://127.0.0.1:10001"
_UNSHARE = ["unshare", "--user", "--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child"]


class NoNamespace(Exception):
    pass


class Cluster:
    def __init__(self, holder, home, hidden):
        self.home, self._started = home, []
        pid_space = f"--pid=/proc/{holder}/ns/pid_for_children"
        self._enter = [
            "nsenter",
            f"--target={holder}",
            "--user",
            "--net",
            "--mount",
            pid_space,
            "--preserve-credentials",
        ]
        hiding = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', hidden]
        with (home / "keeper.log").open("w") as log:
            self._keeper = self.start(*hiding, sys.executable, "-P", __file__, folder=home, stdin=PIPE, stderr=log)

    def start(self, *command, folder=None, env=(), **options):
        """A program inside the namespaces."""
        outside = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
        own = {"HOME": str(self.home), "RAY_TMPDIR": str(self.home), "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
        own |= {"RAY_USAGE_STATS_ENABLED": "0", "RAY_AUTH_MODE": "token", "RAY_ADDRESS": "", "OMP_NUM_THREADS": "1"}
        words = [*self._enter, "env", "-C", folder or Path.cwd(), *command]
        options = {"stdout": PIPE, "stderr": STDOUT, "text": True} | options
        self._started.append(subprocess.Popen(list(map(str, words)), env=outside | own | dict(env), **options))
        return self._started[-1]

    def run(self, *command, **options):
        """Its exit code, and all that it printed."""
        process = self.start(*command, **options)
        printed, _ = process.communicate(timeout=300)
        return process.returncode, printed

    def regress(self, *arguments, **options):
        return self.run(BIN / "regress", *arguments, **options)

    def add_node(self, name, env=(), **ray_options):
        """The first is the head. Each has a temporary folder of its own, and knows its name from `NODE`."""
        (self.home / name).mkdir(exist_ok=True)
        own = {"NODE": name, "TMPDIR": str(self.home / name), **dict(env)}
        self._order(name, own, ray_options)

    def kill_node(self, name):
        self._order(name, None, None)

    def _order(self, *order):
        print(json.dumps(order), file=self._keeper.stdin, flush=True)
        assert self._keeper.stdout.readline() == "done\n", (self.home / "keeper.log").read_text()

    def reap(self):
        for process in self._started:
            process.communicate()


@contextmanager
def sealed_cluster(hidden):
    """With no node yet. Its nodes will not see the files under `hidden`."""
    for tool in ("unshare", "nsenter", "ip"):
        if not shutil.which(tool):
            raise NoNamespace(f"`{tool}` is not installed")
    script = "ip link set lo up && ip -oneline address && echo ready && read"
    pipes = {"stdin": PIPE, "stdout": PIPE, "stderr": STDOUT, "text": True}
    # Not under pytest's folder, as a socket's path must be short.
    with TemporaryDirectory() as home, subprocess.Popen([*_UNSHARE, "bash", "-c", script], **pipes) as holder:
        addresses = []
        while (line := holder.stdout.readline()) != "ready\n":
            if not line:
                raise NoNamespace("".join(addresses).strip())
            addresses.append(line)
        _require_loopback_alone(addresses)
        Path(home, "ray_bootstrap_config.yaml").write_text("{}\n")  # with this, Ray does not even ask
        cluster = Cluster(holder.pid, Path(home), hidden)
        try:
            yield cluster
        finally:
            holder.communicate("")
            cluster.reap()


def _require_loopback_alone(addresses):
    assert {line.split()[1] for line in addresses} == {"lo"}


def _keep_nodes():
    """Start and kill nodes as the input orders. `ray start` will not add a node to a cluster that is on loopback."""
    _require_loopback_alone(subprocess.check_output(["ip", "-oneline", "address"], text=True).splitlines())
    from ray.cluster_utils import Cluster as RayCluster

    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    cluster, nodes = RayCluster(shutdown_at_exit=False), {}
    for name, env, options in map(json.loads, sys.stdin):
        if options is None:
            cluster.remove_node(nodes.pop(name), allow_graceful=False)
        else:
            head = {"gcs_server_port": 6379, "ray_client_server_port": 10001, "include_dashboard": False}
            with mock.patch.dict(os.environ, env):
                nodes[name] = cluster.add_node(**(options if nodes else head | options))
        print("done", file=answers, flush=True)


if __name__ == "__main__":
    _keep_nodes()
