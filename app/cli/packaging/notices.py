"""The licences of the libraries that are linked in. Run by itself, it only checks them."""

import json
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

from release import ROOT

# MPL asks only that changes to its own files stay open, and we make none.
ALLOWED = {
    *("0BSD", "Apache-2.0", "Apache-2.0 WITH LLVM-exception", "BSD-2-Clause", "BSD-3-Clause", "BSL-1.0", "CC0-1.0"),
    *("CDLA-Permissive-2.0", "ISC", "MIT", "MIT-0", "MPL-2.0", "Unicode-3.0", "Unicode-DFS-2016", "Unlicense"),
    *("WTFPL", "Zlib"),
}
NOTICE = re.compile(r"(licen[sc]e|copying|notice|copyright)", re.IGNORECASE)


def is_allowed(expression: str) -> bool:
    """Reads an SPDX expression from its innermost brackets out."""
    while inner := re.search(r"\(([^()]*)\)", expression):
        expression = expression.replace(inner[0], "MIT" if is_allowed(inner[1]) else "refused")
    choices = re.split(r" OR |/", expression)
    return any(all(name.strip() in ALLOWED for name in choice.split(" AND ")) for choice in choices)


def cargo(*words: str) -> str:
    return subprocess.run(["cargo", *words, "--locked"], cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout.decode()


def libraries(target: str) -> list[dict[str, Any]]:
    tree = cargo("tree", "-p", "crush", "--target", target, "--edges", "normal,no-proc-macro", "--prefix", "none")
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    packages = json.loads(cargo("metadata", "--format-version", "1"))["packages"]
    found = [it for it in packages if it["source"] and (it["name"], "v" + it["version"]) in linked]
    if refused := [f"{it['name']} ({it['license']})" for it in found if not is_allowed(it["license"] or "")]:
        sys.exit(f"error: these licences have not been cleared for shipping: {', '.join(refused)}")
    return found


def of_libraries(target: str) -> str:
    """Each distinct text once, under the libraries that carry it. Bundled C code keeps its own one folder down."""
    users: dict[str, list[str]] = {}
    for library in libraries(target):
        top = Path(library["manifest_path"]).parent
        files = [file for file in [*top.glob("*"), *top.glob("*/*")] if NOTICE.match(file.name) and file.is_file()]
        texts = {file.read_text(encoding="utf-8", errors="replace").strip() for file in files if file.suffix != ".rs"}
        for text in sorted(texts) or [f"Licensed under {library['license']}."]:
            users.setdefault(text, []).append(f"{library['name']} {library['version']}")
    sources = "\n# Libraries\n\nThe source of each is published on crates.io under its name and version.\n"
    return sources + "".join(f"\n## {', '.join(names)}\n\n{text}\n" for text, names in users.items())


if __name__ == "__main__":
    print(f"{len(libraries('all'))} libraries may be shipped")
