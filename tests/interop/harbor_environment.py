"""A Harbor environment that needs no Docker: each command runs in a temporary root folder, in a mount namespace.

The host's programs and libraries are mounted in it, and it shares the host's network, so that it reaches a scripted
model on loopback. As with `docker exec`, a command goes on when Harbor stops waiting for it.
"""

import asyncio
import shutil
import subprocess
import tempfile
from pathlib import Path

from harbor.environments.base import BaseEnvironment, ExecResult

SYSTEM_FOLDERS = ("bin", "dev", "etc", "lib", "lib64", "proc", "sbin", "usr")
WORKSPACE = "/app"
# The arguments are the root folder, the working folder, the command, and then the system's folders.
ENTER = """
    root=$1 folder=$2 command=$3
    shift 3
    for name; do mount --rbind "/$name" "$root/$name"; done
    exec chroot "$root" env -C "$folder" bash -c "$command"
"""


class LocalEnvironment(BaseEnvironment):  # type: ignore[misc]
    """The environment, which Harbor loads as `harbor_environment:LocalEnvironment`."""

    @staticmethod
    def type() -> str:
        return "local"

    def _validate_definition(self) -> None:
        """There is no image to build, so any definition is valid."""

    async def start(self, force_build: bool) -> None:
        self._root = Path(tempfile.mkdtemp())
        self._system_folders = [name for name in SYSTEM_FOLDERS if Path("/", name).exists()]
        for name in [*self._system_folders, WORKSPACE, "logs/agent", "logs/artifacts", "logs/verifier", "root", "tmp"]:
            self._on_host(name).mkdir(parents=True)

    async def stop(self, delete: bool) -> None:
        # The mounts exist only in each command's own namespace, so the system's folders are empty here.
        shutil.rmtree(self._root)

    async def upload_file(self, source_path: Path | str, target_path: str) -> None:
        shutil.copy(source_path, self._on_host(target_path))

    async def upload_dir(self, source_dir: Path | str, target_dir: str) -> None:
        shutil.copytree(source_dir, self._on_host(target_dir), dirs_exist_ok=True)

    async def download_file(self, source_path: str, target_path: Path | str) -> None:
        shutil.copy(self._on_host(source_path), target_path)

    async def download_dir(self, source_dir: str, target_dir: Path | str) -> None:
        shutil.copytree(self._on_host(source_dir), target_dir, dirs_exist_ok=True)

    async def exec(
        self,
        command: str,
        cwd: str | None = None,
        env: dict[str, str] | None = None,
        timeout_sec: int | None = None,
        user: str | int | None = None,
    ) -> ExecResult:
        variables = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "HOME": "/root", **(self._merge_env(env) or {})}
        arguments = [str(self._root), cwd or WORKSPACE, command, *self._system_folders]
        ran = await asyncio.to_thread(
            subprocess.run,
            ["unshare", "-rm", "sh", "-ec", ENTER, "enter", *arguments],
            env=variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=timeout_sec,
        )
        return ExecResult(stdout=ran.stdout, stderr=ran.stderr, return_code=ran.returncode)

    def _on_host(self, path: str) -> Path:
        return self._root / str(path).lstrip("/")
