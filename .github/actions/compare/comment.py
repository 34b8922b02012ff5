"""Keep one comment on the pull request up to date. Uses only the standard library, since installing may have failed."""

import json
import os
from itertools import count
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import Request, urlopen

PAGE_SIZE = 100


def call(method: str, path: str, body: dict[str, str] | None = None) -> Any:
    headers = {
        "Authorization": f"Bearer {os.environ['TOKEN']}",
        "Accept": "application/vnd.github+json",
        "Content-Type": "application/json",
    }
    data = json.dumps(body).encode() if body else None
    with urlopen(Request(os.environ["GITHUB_API_URL"] + path, data, headers, method=method), timeout=30) as response:
        return json.load(response)


def own_comment(comments_path: str, marker: str) -> int | None:
    """Anyone can paste the marker, so the author counts too."""
    try:
        login = call("GET", "/user")["login"]
    except HTTPError:  # a workflow's or an app's token has no user
        login = None
    for page in count(1):
        comments = call("GET", f"{comments_path}?per_page={PAGE_SIZE}&page={page}")
        for comment in comments:
            ours = comment["user"]["login"] == login if login else comment["user"]["type"] == "Bot"
            if ours and comment["body"].startswith(marker):
                return int(comment["id"])
        if len(comments) < PAGE_SIZE:
            break
    return None


def main() -> None:
    marker = f"<!-- regress {quote(os.environ['NAME'])} -->"
    text = "## ❌ BLOCKED\n\nregress could not judge the new model. The job's log says why.\n"
    if os.environ["RESULT"]:
        text = Path(os.environ["RESULT"]).with_name("summary.md").read_text(encoding="utf-8")
    if os.environ["REPORT_URL"]:
        text += f"\n[Download the report]({os.environ['REPORT_URL']})\n"

    issues, body = f"/repos/{os.environ['GITHUB_REPOSITORY']}/issues", {"body": f"{marker}\n{text}"}
    comments_path = f"{issues}/{os.environ['PULL_REQUEST']}/comments"
    try:
        if (comment := own_comment(comments_path, marker)) is not None:
            call("PATCH", f"{issues}/comments/{comment}", body)
        else:
            call("POST", comments_path, body)
    except OSError as error:  # a fork's token cannot write, and that is no reason to change the verdict
        print(f"::warning::Could not comment on the pull request ({error}). It needs `pull-requests: write`.")


if __name__ == "__main__":
    main()
