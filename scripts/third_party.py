"""Prints the licences of the crates that a package links. It takes that package and a target."""

import json
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

LICENCE_FILE = re.compile(r"(un)?licen[cs]e|copying|copyright|notice", re.IGNORECASE)


def cargo(*arguments: str) -> str:
    return subprocess.check_output(["cargo", *arguments, "--locked"], encoding="utf-8")


def linked_crates(package: str, target: str) -> list[dict[str, Any]]:
    # The metadata alone would give each crate the features of the whole workspace.
    options = ["--edges=normal,no-proc-macro", "--prefix=none", "--format={p}"]
    tree = cargo("tree", "--package", package, "--target", target, *options)
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    crates = json.loads(cargo("metadata", "--format-version=1"))["packages"]
    return [it for it in crates if it["source"] and (it["name"], "v" + it["version"]) in linked]


def licence_texts(crate: dict[str, Any]) -> set[str]:
    # Code that a crate took from elsewhere has its licence further down.
    paths = Path(crate["manifest_path"]).parent.rglob("*")
    files = [path for path in paths if LICENCE_FILE.match(path.name) and path.is_file()]
    return {file.read_text(encoding="utf-8").strip() for file in files if file.suffix != ".rs"}


def main(package: str, target: str) -> None:
    print("Sworn includes Rust's standard library (MIT OR Apache-2.0) and these crates.")
    print("The source of each is at https://crates.io/crates/NAME/VERSION.\n")
    # Many texts differ only in their line breaks.
    sections: dict[str, tuple[str, list[str]]] = {}
    for crate in linked_crates(package, target):
        name = f"{crate['name']} {crate['version']}"
        print(f"{name}: {crate['license']}", *crate["authors"], sep="; ")
        for text in sorted(licence_texts(crate)):
            sections.setdefault("".join(text.split()), (text, []))[1].append(name)
    for text, names in sections.values():
        print(f"\n{'=' * 79}\nFrom {', '.join(names)}:\n\n{text}")


if __name__ == "__main__":
    main(*sys.argv[1:])
