{
  description = "crush-rs, a terminal coding agent";

  inputs.nixpkgs.url = "github:NixOS/nixpkgs/nixos-unstable";

  outputs =
    { nixpkgs, ... }:
    let
      forEachSystem = nixpkgs.lib.genAttrs [
        "aarch64-darwin"
        "aarch64-linux"
        "x86_64-linux"
      ];
    in
    {
      packages = forEachSystem (system: {
        default = nixpkgs.legacyPackages.${system}.callPackage ./package.nix { };
      });
      nixosModules.default = import ./module.nix (package: config: {
        environment.systemPackages = [ package ];
        environment.etc."crush/crush.json" = config;
      });
      homeModules.default = import ./module.nix (package: config: {
        home.packages = [ package ];
        xdg.configFile."crush/crush.json" = config;
      });
    };
}
