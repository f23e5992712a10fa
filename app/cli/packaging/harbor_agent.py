"""Runs crush-rs as an agent of Harbor, the runner of Terminal-Bench. See docs/benchmarking.md.

This module runs on the host. It copies the program into the task's container, runs one turn there, and leaves a
trajectory among the trial's logs.
"""

import json
import re
import shlex
import shutil
import tempfile
import uuid
from pathlib import Path, PurePosixPath
from typing import Annotated, Any

from harbor.agents.agent_auth_resolution import ModelConnectionSpec
from harbor.agents.capabilities import AgentCapabilities
from harbor.agents.installed.base import BaseInstalledAgent, with_prompt_template
from harbor.agents.options import Cli, InstalledAgentOptions
from harbor.environments.base import BaseEnvironment
from harbor.models.agent.context import AgentContext
from pydantic import Field

# All that Crush keeps lies here, so that the task's own folders hold only the agent's work.
HOME = PurePosixPath("/installed-agent/crush")
PROGRAM = HOME / "crush"
# `crush run` exits with this status when a limit or a loop stopped it. That is a result, and not an exception.
STOPPED_STATUS = 3
STOP_TIMEOUT_SECONDS = 30
CERTIFICATE_FILES = ("/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem")
WEB_TOOLS = ["agentic_fetch", "download", "fetch", "sourcegraph", "web_search"]
# Many tasks ask for a server that is still running when the verifier starts.
SERVICES_NOTE = (
    "Your background jobs are stopped when you finish. "
    "Start a service that must outlive you with `setsid -f COMMAND >LOG 2>&1`."
)


class CrushOptions(InstalledAgentOptions):  # type: ignore[misc]
    """The options that `--ak KEY=VALUE` sets."""

    binary: str | None = Field(default=None, description="The Linux build to install. By default, `crush` on PATH.")
    max_steps: Annotated[int | None, Cli("--max-steps")] = Field(
        default=None, gt=0, description="Stop after this many requests to the model."
    )
    max_cost: Annotated[float | None, Cli("--max-cost")] = Field(
        default=None, gt=0, description="Stop once this many US dollars are spent."
    )


class CrushRs(BaseInstalledAgent):  # type: ignore[misc]
    """The agent, which Harbor loads as `harbor_agent:CrushRs`."""

    options_model = CrushOptions
    capabilities = AgentCapabilities(
        atif=True,
        base_url=True,
        mcp_servers=True,
        native_config=True,
        native_web_tools=True,
        reasoning_effort=True,
        skills=True,
    )
    # Harbor accepts several names for these providers' keys, and Crush reads one.
    MODEL_CONNECTION = ModelConnectionSpec(
        api_key_destination_names={
            "azure": "AZURE_OPENAI_API_KEY",
            "gemini": "GEMINI_API_KEY",
            "huggingface": "HF_TOKEN",
        }
    )

    @staticmethod
    def name() -> str:
        return "crush-rs"

    def get_version_command(self) -> str:
        return f"{self._program()} --version"

    def parse_version(self, stdout: str) -> str:
        return stdout.split()[-1]

    async def install(self, environment: BaseEnvironment) -> None:
        binary = self.options.binary or shutil.which("crush")
        if binary is None or not Path(binary).is_file():
            raise RuntimeError("There is no crush to install. Name a Linux build with `--ak binary=PATH`.")
        await self.exec_as_root(environment, f"mkdir -p {HOME}")
        await environment.upload_file(Path(binary).resolve(), str(PROGRAM))
        await self.exec_as_root(environment, f"chmod 755 {PROGRAM}")

        started = await environment.exec(self.get_version_command())
        if started.return_code != 0:
            raise RuntimeError(
                f"{binary} does not run in the task's container. Build it for that processor, and with a C library "
                f"that is no newer than the container's. It said: {started.stderr or started.stdout}"
            )
        version = self.parse_version(started.stdout)
        if self.options.version not in (None, version):
            raise RuntimeError(f"{binary} is version {version}. Name a build of {self.options.version} instead.")

        certificates = await environment.exec(" || ".join(f"test -s {file}" for file in CERTIFICATE_FILES))
        if certificates.return_code != 0:
            await self.ensure_system_dependencies(environment, ("ca_certificates",))

    async def configure(self, environment: BaseEnvironment) -> None:
        # The agent's user need not be root, and makes a folder here for each run.
        await self.exec_as_root(environment, f"mkdir -p {HOME} && chmod 1777 {HOME}")

    @with_prompt_template  # type: ignore[untyped-decorator]
    async def run(self, instruction: str, environment: BaseEnvironment, context: AgentContext) -> None:
        # Each run of a task with several steps has a folder of its own, and so a session of its own.
        folder = HOME / uuid.uuid4().hex
        await self.exec_as_agent(environment, f"mkdir -p {folder}/config {folder}/state {self._log_path('')}")
        await self._upload_text(environment, json.dumps(self._trial_config()), folder / "state/crush.json")
        await self._upload_text(environment, self._user_config(), folder / "config/crush.json")
        # As piped input, the instruction is never read by a shell, or taken for a flag or a slash command.
        await self._upload_text(environment, instruction, folder / "instruction.txt")
        env = self._variables(folder)
        try:
            await self.exec_as_agent(environment, self._run_script(folder), env=env)
        finally:
            # This also runs when the task's time is up, so that Crush has stopped before the verifier starts.
            await self._stop_and_export(environment, folder, env)

    def populate_context_post_run(self, context: AgentContext) -> None:
        trajectory = self.logs_dir / "trajectory.json"
        if not trajectory.is_file():
            return
        totals = json.loads(trajectory.read_text(encoding="utf-8"))["final_metrics"]
        context.n_input_tokens = totals.get("total_prompt_tokens")
        context.n_cache_tokens = totals.get("total_cached_tokens")
        context.n_output_tokens = totals.get("total_completion_tokens")
        context.cost_usd = totals.get("total_cost_usd")
        context.metadata = {"stop_reason": read_stop_reason(self.logs_dir / "events.jsonl")}

    def _program(self) -> str:
        return "crush" if self.options.skip_install else str(PROGRAM)

    def _log_path(self, name: str) -> str:
        """Returns the container's path of one of the trial's logs, quoted for the shell."""
        return shlex.quote(str(self.environment_logs_dir / name))

    def _provider_and_model(self) -> tuple[str, str]:
        provider, _, model = (self.model_name or "").partition("/")
        if not provider or not model:
            raise ValueError("Name the model as `--model PROVIDER/MODEL`. `crush models` lists them.")
        return provider, model

    def _user_config(self) -> str:
        source = self.config_source
        return source.read_text(encoding="utf-8") if isinstance(source, Path) else json.dumps(source or {})

    def _trial_config(self) -> dict[str, Any]:
        """Returns the settings that Harbor asks for. They override the user's config, and hold no key."""
        provider, model = self._provider_and_model()
        selection = {"provider": provider, "model": model}
        if self.options.reasoning_effort is not None:
            selection["reasoning_effort"] = self.options.reasoning_effort
        # Nobody undoes a trial, and a catalog that changed between trials would change their results.
        options: dict[str, Any] = {"checkpoints": False, "disable_metrics": True, "disable_provider_auto_update": True}
        if self.skills_dir is not None:
            options["skills_paths"] = [self.skills_dir]
        if self.options.disable_web_search:
            options["disabled_tools"] = WEB_TOOLS
        servers = {server.name: mcp_entry(server) for server in self.mcp_servers}
        config: dict[str, Any] = {"models": {"large": selection}, "options": options, "mcp": servers}
        if base_url := self.model_connection.user_supplied_base_url:
            config["providers"] = {provider: {"base_url": without_expansion(base_url)}}
        return config

    def _variables(self, folder: PurePosixPath) -> dict[str, str]:
        """Returns the program's variables. The key is passed only here, because Harbor logs every command."""
        return {
            **self.model_connection.env,
            "CRUSH_GLOBAL_CONFIG": f"{folder}/config",
            "CRUSH_GLOBAL_DATA": f"{folder}/state",
            "CRUSH_CACHE_DIR": f"{folder}/cache",
            # Nobody can be asked for trust, and the agent runs the task's code unasked in any case.
            "CRUSH_TRUST_PROJECT": "1",
        }

    def _run_script(self, folder: PurePosixPath) -> str:
        flags = ["--yolo", "--quiet", "--output-format", "stream-json", "--data-dir", f"{folder}/data"]
        flags += ["--model", self.model_name, "--append-system-prompt", SERVICES_NOTE]
        errors = self._log_path("stderr.txt")
        # A shell notes its process id and becomes Crush. With `&`, the agent's commands would all ignore SIGINT.
        return f"""
            status=0
            sh -c 'echo $$ >{folder}/pid; exec "$@"' sh \\
                {self._program()} run {shlex.join(flags)} {self.build_cli_flags()} \\
                <{folder}/instruction.txt >{self._log_path("events.jsonl")} 2>{errors} || status=$?
            rm -f {folder}/pid
            if [ $status = {STOPPED_STATUS} ]; then exit 0; fi
            cat {errors} >&2
            exit $status
        """

    async def _stop_and_export(self, environment: BaseEnvironment, folder: PurePosixPath, env: dict[str, str]) -> None:
        """Ends the run if it is still going, and writes its logs. A failure here must not hide how the run ended."""
        session = f"{self._program()} session --data-dir {folder}/data"
        script = f"""
            if pid=$(cat {folder}/pid 2>/dev/null) && kill "$pid"; then
                for _ in 1 2 3 4 5; do kill -0 "$pid" 2>/dev/null && sleep 1; done
            fi
            cp {folder}/data/logs/crush.log {self._log_path("crush.log")}
            {session} cost --json >{self._log_path("cost.json")} &&
                {session} export --format atif --output {self._log_path("trajectory.json")}
        """
        try:
            await self.exec_as_agent(environment, script, env=env, timeout_sec=STOP_TIMEOUT_SECONDS)
        except (RuntimeError, OSError) as error:
            self.logger.warning("The trial has no trajectory, because the export failed: %s", error)

    async def _upload_text(self, environment: BaseEnvironment, text: str, target: PurePosixPath) -> None:
        with tempfile.TemporaryDirectory() as private_folder:
            source = Path(private_folder, target.name)
            source.write_bytes(text.encode())
            # The copy may belong to another user than the agent's.
            source.chmod(0o644)
            await environment.upload_file(source, str(target))


def mcp_entry(server: Any) -> dict[str, Any]:
    """Turns one of Harbor's MCP servers into an entry of `crush.json`."""
    if server.transport == "stdio":
        arguments = [without_expansion(argument) for argument in server.args]
        return {"type": "stdio", "command": without_expansion(server.command), "args": arguments}
    return {"type": "sse" if server.transport == "sse" else "http", "url": without_expansion(server.url)}


def without_expansion(text: str) -> str:
    """Escapes a config value, which Crush would otherwise expand like a here-document."""
    if "$" not in text and "`" not in text:
        return text
    return re.sub(r"[\\$`]", r"\\\g<0>", text)


def read_stop_reason(events: Path) -> str | None:
    """Returns the `stop_reason` of a run's last event. A run that was killed has none."""
    try:
        last_event = json.loads(events.read_bytes().splitlines()[-1])
    except (OSError, IndexError, ValueError):
        return None
    reason: str | None = last_event.get("stop_reason")
    return reason
