"""Build the wheel from the sdist, install it into a new environment outside the checkout, and use it there."""

import os
import shutil
import subprocess
import sys
import tempfile
import venv
from contextlib import chdir
from pathlib import Path
from zipfile import ZipFile

ROOT = Path(__file__).resolve().parent.parent
# A folder of the checkout -> where the wheel has its files. Not read from pyproject.toml, which is what is checked.
SHIPPED = {"regress": "regress", "checks": "regress/checks", ".github/actions/compare": "regress/starter/action"}
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "GITHUB_"))}


def run(*command: object, code: int = 0, prints: str = "") -> None:
    words = list(map(str, command))
    print("$", *words, flush=True)
    done = subprocess.run(words, env=ENVIRONMENT | {"REGRESS_CACHE_DIR": "cache"}, capture_output=True, text=True)
    printed = done.stdout + done.stderr
    if done.returncode != code or prints not in printed:
        sys.exit(f"{printed}\nExpected exit code {code} and {prints!r}. The exit code was {done.returncode}.")


def check_contents(wheel: Path) -> None:
    expected = {
        f"{target}/{file.relative_to(ROOT / source).as_posix()}"
        for source, target in SHIPPED.items()
        for file in (ROOT / source).rglob("[!.]*")
        if file.is_file() and file.suffix != ".pyc"
    }
    with ZipFile(wheel) as archive:
        found = {name for name in archive.namelist() if ".dist-info/" not in name}
    if found != expected:
        sys.exit(f"The wheel lacks {sorted(expected - found)}, and should not have {sorted(found - expected)}.")


def check_use(wheel: Path, environment: Path) -> None:
    venv.create(environment, with_pip=True)
    regress, pytest = environment / "bin/regress", environment / "bin/pytest"
    install = [environment / "bin/pip", "install", "--no-compile", "-c", ROOT / "constraints.txt"]
    run(*install, wheel)
    run(regress, "demo", prints="passes the same gate")

    for name in ("biaffine.pt", "stackptr.pt"):
        shutil.copy(ROOT / "fixtures/format-1" / name, name)
    shutil.copytree(ROOT / "fixtures/format-1/suite", "suite")
    run(regress, "init", "suite", "--old", "biaffine.pt", "--new", "stackptr.pt", prints="action.yml: written")
    run(regress, "compare", code=1, prints="BLOCKED")
    run(regress, "compare", "biaffine.pt", "biaffine.pt", prints="PASSED")
    run(regress, "verify", "regress-report/result.json", "biaffine.pt")

    sentences = ROOT / "fixtures/cases/gec_two_annotators/gold.m2"
    run(regress, "predict", ROOT / "fixtures/format-1/gector.pt", "--suite", sentences, "-o", "corrected.txt")

    # Just enough of each kind of model to be told that its extra is missing.
    Path("model.onnx").touch()
    Path("adapter_config.json").write_text("{}")
    Path("config.json").write_text('{"model_type": "bert"}')
    for model, extra in (("model.onnx", "onnx"), (".", "peft")):
        remedy = f'pip install "regress-gate[{extra}]"'
        run(regress, "predict", model, "--base", ".", "-o", "unwritten.jsonl", code=2, prints=remedy)

    run(*install, "pytest")  # last, so that nothing above can lean on it
    run(pytest, "--regress", "--regress-new", "biaffine.pt", prints=" passed")


def main() -> None:
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        run(sys.executable, "-m", "build", "--outdir", folder, ROOT)
        [wheel] = folder.glob("*.whl")
        check_contents(wheel)
        (folder / "project").mkdir()
        with chdir(folder / "project"):
            check_use(wheel, folder / "environment")
    print("The wheel is whole, and works.")


if __name__ == "__main__":
    main()
