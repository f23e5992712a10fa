"""Manifests for package managers. Each lists the archives that are there, and is left out if none suits it."""

import hashlib
import json
import shutil
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from release import DESCRIPTION, NAME, VERSION

# Rust's name for a system, and Node's.
SYSTEMS = {"linux": "linux", "darwin": "darwin", "windows": "win32", "freebsd": "freebsd", "netbsd": "netbsd"}
SYSTEMS |= {"openbsd": "openbsd"}
PROCESSORS = {"x86_64": "x64", "aarch64": "arm64"}
Files = Iterator[tuple[str, str]]


@dataclass(frozen=True)
class Archive:
    file: Path
    folder: str
    url: str
    sha256: str
    system: str
    processor: str


def archives(repository: str, out: Path) -> Iterator[Archive]:
    for file in sorted([*out.glob(f"{NAME}-{VERSION}-*.tar.gz"), *out.glob(f"{NAME}-{VERSION}-*.zip")]):
        folder = file.name.removesuffix(".zip").removesuffix(".tar.gz")
        parts = folder.removeprefix(f"{NAME}-{VERSION}-").split("-")
        url = f"{repository}/releases/download/v{VERSION}/{file.name}"
        if parts[0] not in PROCESSORS or len(parts) < 3 or parts[2] not in SYSTEMS:
            sys.exit(f"error: no manifest knows the system of {file}\nhint: move it away")
        yield Archive(file, folder, url, hashlib.sha256(file.read_bytes()).hexdigest(), parts[2], parts[0])


def homebrew(repository: str, found: list[Archive]) -> Files:
    blocks = ""
    for system, block in (("darwin", "on_macos"), ("linux", "on_linux")):
        inner = "".join(
            f'    on_{"arm" if it.processor == "aarch64" else "intel"} do\n'
            f'      url "{it.url}"\n      sha256 "{it.sha256}"\n    end\n'
            for it in found
            if it.system == system
        )
        blocks += f"  {block} do\n{inner}  end\n\n" if inner else ""
    head = f'class CrushRs < Formula\n  desc "{DESCRIPTION}"\n  homepage "{repository}"\n  version "{VERSION}"\n'
    tail = """  def install
    bin.install "bin/crush"
    man1.install "share/man/man1/crush.1.gz"
    doc.install Dir["share/doc/crush-rs/*"]
    generate_completions_from_executable(bin/"crush", "completion")
  end

  test do
    assert_match version.to_s, shell_output("#{bin}/crush --version")
  end
end
"""
    if blocks:
        yield f"homebrew/{NAME}.rb", f'{head}  license "MIT"\n\n{blocks}{tail}'


def aur(repository: str, found: list[Archive]) -> Files:
    linux = [it for it in found if it.system == "linux"]
    single = {"pkgdesc": DESCRIPTION, "pkgver": VERSION, "pkgrel": "1", "url": repository}
    lists = {"arch": [it.processor for it in linux], "license": ["MIT"], "provides": [NAME], "conflicts": ["crush"]}
    lists["depends"] = ["ca-certificates", "gcc-libs", "glibc"]
    for it in linux:
        lists |= {f"source_{it.processor}": [it.url], f"sha256sums_{it.processor}": [it.sha256]}
    script = [f"pkgname={NAME}-bin", *(f"{key}='{value}'" for key, value in single.items())]
    script += [f"{key}=({' '.join(map(repr, values))})" for key, values in lists.items()]
    script.append(f'\npackage() {{\n  cp -r "{NAME}-$pkgver-$CARCH-unknown-linux-gnu" "$pkgdir/usr"')
    script.append(f'  install -Dm644 "$pkgdir/usr/share/doc/{NAME}/copyright" -t "$pkgdir/usr/share/licenses/$pkgname"')
    facts = [*single.items(), *((key, value) for key, values in lists.items() for value in values)]
    summary = "".join(f"\t{key} = {value}\n" for key, value in facts)
    if linux:
        yield "aur/PKGBUILD", "\n".join(script) + "\n}\n"
        yield "aur/.SRCINFO", f"pkgbase = {NAME}-bin\n{summary}\npkgname = {NAME}-bin\n"


def scoop(repository: str, found: list[Archive]) -> Files:
    builds = {
        "arm64" if it.processor == "aarch64" else "64bit": {"url": it.url, "hash": it.sha256, "extract_dir": it.folder}
        for it in found
        if it.system == "windows"
    }
    about = {"version": VERSION, "description": DESCRIPTION, "homepage": repository, "license": "MIT"}
    if builds:
        yield f"scoop/{NAME}.json", json.dumps({**about, "architecture": builds, "bin": "bin\\crush.exe"}, indent=4)


def winget(repository: str, found: list[Archive]) -> Files:
    installers = "".join(
        f"- Architecture: {PROCESSORS[it.processor]}\n  InstallerUrl: {it.url}\n  InstallerSha256: {it.sha256}\n"
        f"  NestedInstallerFiles:\n  - RelativeFilePath: {it.folder}\\bin\\crush.exe\n    PortableCommandAlias: crush\n"
        for it in found
        if it.system == "windows"
    )
    about = f"Publisher: {NAME}\nPackageName: {NAME}\nPackageUrl: {repository}\nShortDescription: {DESCRIPTION}\n"
    kinds = [
        ("", "version", "DefaultLocale: en-US\n"),
        (".locale.en-US", "defaultLocale", f"PackageLocale: en-US\n{about}License: MIT\n"),
        (".installer", "installer", f"InstallerType: zip\nNestedInstallerType: portable\nInstallers:\n{installers}"),
    ]
    for ending, kind, body in kinds if installers else []:
        head = f"PackageIdentifier: {NAME}.{NAME}\nPackageVersion: {VERSION}\n"
        yield f"winget/{NAME}.{NAME}{ending}.yaml", f"{head}{body}ManifestType: {kind}\nManifestVersion: 1.6.0\n"


def npm_name(archive: Archive) -> str:
    return f"{NAME}-{SYSTEMS[archive.system]}-{PROCESSORS[archive.processor]}"


def npm(repository: str, found: list[Archive]) -> Files:
    """A package for each system, of which npm picks one, so that installing runs no script."""
    about = {"version": VERSION, "description": DESCRIPTION, "homepage": repository, "license": "MIT"}
    for it in found:
        needs = {"os": [SYSTEMS[it.system]], "cpu": [PROCESSORS[it.processor]]}
        yield f"npm/{npm_name(it)}/package.json", json.dumps({"name": npm_name(it), **about, **needs}, indent=2)
    parts = {"bin": {"crush": "crush.cjs"}, "optionalDependencies": {npm_name(it): VERSION for it in found}}
    yield f"npm/{NAME}/package.json", json.dumps({"name": NAME, **about, **parts}, indent=2)
    yield f"npm/{NAME}/crush.cjs", Path(__file__).with_name("crush.cjs").read_text(encoding="utf-8")


def write_all(repository: str, out: Path) -> None:
    found = list(archives(repository, out))
    if not found:
        sys.exit(f"error: {out} has no archive of version {VERSION}\nhint: run `package.py build` first")
    shutil.rmtree(out / "manifests", ignore_errors=True)
    for channel in (homebrew, aur, scoop, winget, npm):
        for name, text in channel(repository, found):
            (out / "manifests" / name).parent.mkdir(parents=True, exist_ok=True)
            (out / "manifests" / name).write_text(text.rstrip("\n") + "\n", encoding="utf-8", newline="\n")
    for it in found:
        with tempfile.TemporaryDirectory() as work:
            shutil.unpack_archive(it.file, work)
            shutil.copytree(Path(work, it.folder), out / "manifests/npm" / npm_name(it), dirs_exist_ok=True)
    packages = sorted(file for file in out.glob(f"{NAME}[-_]{VERSION}[-_]*") if file.is_file())
    sums = "".join(f"{hashlib.sha256(file.read_bytes()).hexdigest()}  {file.name}\n" for file in packages)
    (out / "SHA256SUMS").write_text(sums, newline="\n")
