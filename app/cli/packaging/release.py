"""What every package says of the product."""

import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
NAME = "crush-rs"
VERSION: str = tomllib.loads((ROOT / "Cargo.toml").read_text(encoding="utf-8"))["workspace"]["package"]["version"]
DESCRIPTION = "Terminal coding agent"
MAINTAINER = "crush-rs <noreply@crush-rs.invalid>"


def archive_name(target: str) -> str:
    return f"{NAME}-{VERSION}-{target}.{'zip' if 'windows' in target else 'tar.gz'}"
