{
  lib,
  stdenv,
  rustPlatform,
  installShellFiles,
}:
rustPlatform.buildRustPackage {
  pname = "crush-rs";
  inherit ((lib.importTOML ../../../Cargo.toml).workspace.package) version;
  src = ../../..;
  cargoLock.lockFile = ../../../Cargo.lock;
  cargoBuildFlags = [ "--package=crush" ];
  buildType = "dist";
  nativeBuildInputs = [ installShellFiles ];
  # The tests expect programs in /usr/bin, and user namespaces.
  doCheck = false;
  postInstall = lib.optionalString (stdenv.buildPlatform.canExecute stdenv.hostPlatform) ''
    $out/bin/crush man > crush.1
    installManPage crush.1
    installShellCompletion --cmd crush \
      --bash <($out/bin/crush completion bash) \
      --fish <($out/bin/crush completion fish) \
      --zsh <($out/bin/crush completion zsh)
  '';
  meta = {
    description = "Terminal coding agent";
    license = lib.licenses.mit;
    mainProgram = "crush";
  };
}
