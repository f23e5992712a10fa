#!/usr/bin/env node
// Starts the binary from the package that npm picked for this system.
const { spawn } = require("node:child_process");
const { constants } = require("node:os");

const name = `crush-rs-${process.platform}-${process.arch}`;
let binary;
try {
  binary = require.resolve(`${name}/bin/crush${process.platform === "win32" ? ".exe" : ""}`);
} catch {
  console.error(`error: ${name} is not installed\nhint: install with optional dependencies, or build from source`);
  process.exit(1);
}

const child = spawn(binary, process.argv.slice(2), { stdio: "inherit" });
// The terminal sends Ctrl+C to both of us. Passing it on would make it two.
process.on("SIGINT", () => {});
for (const signal of ["SIGTERM", "SIGHUP"]) {
  process.on(signal, () => child.kill(signal));
}
child.on("error", (error) => {
  console.error(`error: cannot start ${binary}: ${error.message}`);
  process.exit(1);
});
child.on("exit", (code, signal) => process.exit(code ?? 128 + constants.signals[signal]));
