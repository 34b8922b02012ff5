"""The files that start a project off: a configuration, rules and a workflow."""

import json
from importlib.metadata import distribution
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from regress.config import CONFIG_FILE
from regress.files import read_text, shipped
from regress.gate.rules import PACKS
from regress.tasks.data import Suite
from regress.yaml_files import to_yaml

CHECKS_FILE = Path("checks.yaml")
WORKFLOW_FILE = Path(".github/workflows/regress.yml")
ACTION_FOLDER = Path(".github/actions/regress")
INSTALL_VARIABLE = "${{ vars.REGRESS_INSTALL }}"


def starter_files(suite: Suite, settings: dict[str, Any], install: str) -> dict[Path, str]:
    rules = read_text(PACKS / f"{suite.task}.yaml").replace("rules:\n", f"suite: {suite.hash[:23]}\nrules:\n", 1)
    workflow = read_text(Path(__file__).with_name("workflow.yml")).replace(INSTALL_VARIABLE, json.dumps(install))
    action = shipped("starter/action", ".github/actions/compare")
    return {
        CONFIG_FILE: "# `regress compare` takes whatever it is not given from here.\n" + to_yaml(settings),
        CHECKS_FILE: rules,
        WORKFLOW_FILE: workflow,
        **{ACTION_FOLDER / name: read_text(action / name) for name in ("action.yml", "comment.py")},
    }


def installed_from() -> str | None:
    """The hosted repository and commit that this copy came from, as a pip requirement with no credentials."""
    origin = json.loads(distribution("regress-gate").read_text("direct_url.json") or "{}")
    url = urlsplit(origin.get("url", ""))
    if origin.get("vcs_info", {}).get("vcs") != "git" or not url.hostname:
        return None
    host = url.netloc if url.scheme == "ssh" and not url.password else url.netloc.rpartition("@")[2]
    return f"git+{url.scheme}://{host}{url.path}@{origin['vcs_info']['commit_id']}"
