#!/usr/bin/env python3
"""Makes release packages from a built binary, and then the manifests that point to them."""

import argparse
import gzip
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import manifests
import notices
from release import DESCRIPTION, MAINTAINER, NAME, ROOT, VERSION, archive_name

COMPLETIONS = {
    "bash": "bash-completion/completions/crush",
    "elvish": "elvish/lib/crush.elv",
    "fish": "fish/vendor_completions.d/crush.fish",
    "powershell": "powershell/crush.ps1",
    "zsh": "zsh/site-functions/_crush",
}
DEBIAN_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}


def output(*words: str | Path, cwd: Path | None = None) -> bytes:
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, cwd=cwd).stdout


def stage(binary: Path, target: str, prefix: Path) -> None:
    """Lays the files out as they go under /usr."""
    files = {
        f"bin/crush{binary.suffix if 'windows' in target else ''}": binary.read_bytes(),
        "share/man/man1/crush.1.gz": gzip.compress(output(binary, "man"), mtime=0),
        f"share/doc/{NAME}/copyright": output(binary, "licences") + notices.of_libraries(target).encode(),
        f"share/doc/{NAME}/README.md": (ROOT / "README.md").read_bytes(),
        f"share/doc/{NAME}/CHANGELOG.md": (ROOT / "CHANGELOG.md").read_bytes(),
    }
    files |= {f"share/{place}": output(binary, "completion", shell) for shell, place in COMPLETIONS.items()}
    files |= {f"share/doc/{NAME}/docs/{page.name}": page.read_bytes() for page in (ROOT / "docs").iterdir()}
    for name, content in files.items():
        (prefix / name).parent.mkdir(parents=True, exist_ok=True)
        (prefix / name).write_bytes(content)
    for path in [prefix, *prefix.rglob("*")]:
        path.chmod(0o755 if path.is_dir() or path.parent.name == "bin" else 0o644)


def deb(prefix: Path, processor: str, work: Path, out: Path) -> None:
    root = work / "debian" / NAME
    shutil.copytree(prefix, root / "usr")
    (root / "usr/share/zsh/site-functions").rename(root / "usr/share/zsh/vendor-completions")
    (work / "debian/control").touch()
    libraries = output("dpkg-shlibdeps", "-O", root / "usr/bin/crush", cwd=work).decode().strip().partition("=")[2]
    fields = {
        "Package": NAME,
        "Version": VERSION,
        "Architecture": DEBIAN_ARCHITECTURES[processor],
        "Maintainer": MAINTAINER,
        "Installed-Size": sum(file.stat().st_size for file in root.rglob("*")) // 1024,
        "Depends": f"{libraries}, ca-certificates",
        "Recommends": "git",
        "Conflicts": "crush",
        "Section": "devel",
        "Priority": "optional",
        "Description": DESCRIPTION,
    }
    (root / "DEBIAN").mkdir()
    (root / "DEBIAN/control").write_text("".join(f"{name}: {value}\n" for name, value in fields.items()))
    for folder in (root, root / "DEBIAN"):
        folder.chmod(0o755)
    output("dpkg-deb", "--root-owner-group", "-Zgzip", "--build", root, out)


def rpm(prefix: Path, processor: str, work: Path, out: Path) -> None:
    files = "\n".join(f"/usr/{file.relative_to(prefix)}" for file in sorted(prefix.rglob("*")) if file.is_file())
    spec = work / f"{NAME}.spec"
    spec.write_text(
        f"Name: {NAME}\nVersion: {VERSION}\nRelease: 1\nSummary: {DESCRIPTION}\nLicense: MIT\n"
        f"Requires: ca-certificates\nRecommends: git\nConflicts: crush\n"
        f"%description\n{DESCRIPTION}.\n"
        f"%install\nmkdir -p %{{buildroot}}\ncp -a '{prefix}' %{{buildroot}}/usr\n"
        f"%files\n%dir /usr/share/doc/{NAME}\n%dir /usr/share/doc/{NAME}/docs\n{files}\n"
    )
    macros = [f"_topdir {work}/rpm", f"_rpmdir {out}", "_build_id_links none", "__os_install_post %{nil}"]
    macros.append("_rpmfilename %%{NAME}-%%{VERSION}-%%{RELEASE}.%%{ARCH}.rpm")
    output("rpmbuild", "--quiet", "-bb", "--target", processor, *(f"--define={macro}" for macro in macros), spec)


def build(binary: Path, target: str, out: Path) -> None:
    name = archive_name(target)
    stem = name.removesuffix(".zip").removesuffix(".tar.gz")
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        stage(binary, target, work / stem)
        shutil.make_archive(str(out / stem), "zip" if name.endswith(".zip") else "gztar", work, stem)
        if target.endswith("-linux-gnu"):
            for package in (deb, rpm):
                package(work / stem, target.partition("-")[0], work, out)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=ROOT / "target/packages", help="default: target/packages")
    actions = parser.add_subparsers(dest="action", required=True)
    building = actions.add_parser("build", help="an archive, and on Linux a .deb and an .rpm")
    building.add_argument("binary", type=Path, help="a build for this system")
    listing = actions.add_parser("manifests", help="for Homebrew, the AUR, Scoop, winget and npm, from the archives")
    listing.add_argument("repository", help="its https address; the archives are to be its release v" + VERSION)
    args = parser.parse_args()
    out = args.out.absolute()
    try:
        out.mkdir(parents=True, exist_ok=True)
        if args.action == "build":
            build(args.binary.absolute(), output("rustc", "--print", "host-tuple").decode().strip(), out)
        else:
            manifests.write_all(args.repository.rstrip("/"), out)
    except (OSError, subprocess.CalledProcessError, json.JSONDecodeError) as error:
        sys.exit(f"error: {error}\nhint: packaging needs cargo, and on Linux dpkg-dev and rpm")
    print(out)


if __name__ == "__main__":
    main()
