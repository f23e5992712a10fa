# `place` says where NixOS or Home Manager puts the package and the config file.
place:
{
  config,
  lib,
  pkgs,
  ...
}:
let
  chosen = config.programs.crush-rs;
  json = pkgs.formats.json { };
in
{
  options.programs.crush-rs = {
    enable = lib.mkEnableOption "crush-rs";
    package = lib.mkOption {
      type = lib.types.package;
      default = pkgs.callPackage ./package.nix { };
      defaultText = "built from this flake's source";
      description = "The package to install.";
    };
    settings = lib.mkOption {
      inherit (json) type;
      default = { };
      description = "The content of crush.json. Anyone can read the Nix store, so name a key as `$VARIABLE`.";
    };
  };

  config = lib.mkIf chosen.enable (
    place chosen.package (lib.mkIf (chosen.settings != { }) { source = json.generate "crush.json" chosen.settings; })
  );
}
