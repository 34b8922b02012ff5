"""A result must not depend on which worker ran which batch, so all of them have to be alike."""

from collections.abc import Collection, Mapping
from typing import Any

import msgspec

from regress.errors import ClusterError
from regress.running.cluster.factories import hash_if_users_own
from regress.running.environment import Environment, own_code


class Agreement:
    """The first worker to answer sets what the others must have."""

    def __init__(self, factories: Collection[str]) -> None:
        self.environment: Environment | None = None
        self._factories = factories
        self._packages: dict[str, str] = {}

    def reason_to_leave_out(self, greeting: Mapping[str, Any]) -> str | None:
        """Ray gives one name to several GPUs, such as every A100. Any other difference is for the user to mend."""
        if greeting.get("code") != own_code():
            raise ClusterError(
                "A worker has another version of regress than this machine.\nInstall the same commit on every node."
            )
        own = msgspec.convert(greeting, Environment)
        first = self.environment = self.environment or own
        if own.versions != first.versions:
            raise ClusterError(
                f"The workers differ.\nOne has {first}.\nAnother has {own}.\nInstall the same on every node."
            )
        return None if own == first else f"A worker with {own.device} is left idle, as the job runs on {first.device}."

    def check_packages(self, hashes: Mapping[str, str]) -> None:
        """Those that a factory imported on one worker."""
        for package, found in sorted(hashes.items()):
            if package not in self._packages:
                self._packages[package] = hash_if_users_own(package, self._factories) or found
            if found != self._packages[package]:
                raise ClusterError(
                    f"The factory imports `{package}`, which is not the same on every worker and on this machine.\n"
                    "Install the same on every node. Code in the working folder is sent, and need not be installed."
                )
