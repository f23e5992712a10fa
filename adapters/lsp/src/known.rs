//! Common language servers, and the languages of files.

use std::path::Path;

pub(crate) struct Known {
    pub name: &'static str,
    /// The program and its arguments.
    pub command: &'static str,
    pub languages: &'static str,
    /// It starts unasked only where the workspace holds one of these.
    pub markers: &'static str,
}

const fn known(name: &'static str, command: &'static str, languages: &'static str, markers: &'static str) -> Known {
    Known { name, command, languages, markers }
}

const PYTHON: &str = "pyproject.toml setup.py setup.cfg requirements*.txt Pipfile pyrightconfig.json *.py";

/// Of several that are installed for one language, the first is used.
pub(crate) const SERVERS: &[Known] = &[
    known("bashls", "bash-language-server start", "shellscript", "*.sh"),
    known("basedpyright", "basedpyright-langserver --stdio", "python", PYTHON),
    known("pyright", "pyright-langserver --stdio", "python", PYTHON),
    known("ty", "ty server", "python", PYTHON),
    known("pylsp", "pylsp", "python", PYTHON),
    known(
        "clangd",
        "clangd",
        "c cpp objective-c",
        "compile_*.json compile_flags.txt .clangd CMakeLists.txt *.c *.cc *.cpp",
    ),
    known("clojure_lsp", "clojure-lsp", "clojure", "deps.edn project.clj"),
    known("csharp_ls", "csharp-ls", "csharp", "*.sln *.csproj"),
    known("elixirls", "elixir-ls", "elixir", "mix.exs"),
    known("gopls", "gopls", "go", "go.mod go.work"),
    known("hls", "haskell-language-server-wrapper --lsp", "haskell", "*.cabal stack.yaml"),
    known("intelephense", "intelephense --stdio", "php", "composer.json"),
    known("jdtls", "jdtls", "java", "pom.xml build.gradle*"),
    known("kotlin_language_server", "kotlin-language-server", "kotlin", "build.gradle* settings.gradle*"),
    known("lua_ls", "lua-language-server", "lua", ".luarc.json* *.lua"),
    known("nil_ls", "nil", "nix", "*.nix"),
    known("nixd", "nixd", "nix", "*.nix"),
    known("ocamllsp", "ocamllsp", "ocaml", "dune-project"),
    known("ruby_lsp", "ruby-lsp", "ruby", "Gemfile"),
    known("rust_analyzer", "rust-analyzer", "rust", "Cargo.toml"),
    known("sourcekit", "sourcekit-lsp", "swift", "Package.swift"),
    known("terraformls", "terraform-ls serve", "terraform", "*.tf"),
    known("ts_ls", "typescript-language-server --stdio", SCRIPTS, "package.json tsconfig*.json jsconfig.json"),
    known("vtsls", "vtsls --stdio", SCRIPTS, "package.json tsconfig*.json jsconfig.json"),
    known("zls", "zls", "zig", "build.zig"),
];

const SCRIPTS: &str = "javascript javascriptreact typescript typescriptreact";

/// Each language's id, where that is not its one ending.
const LANGUAGES: &[(&str, &str)] = &[
    ("c", "c h"),
    ("clojure", "clj cljc cljs"),
    ("cpp", "cc cpp cxx hh hpp hxx"),
    ("csharp", "cs"),
    ("elixir", "ex exs"),
    ("haskell", "hs"),
    ("javascript", "cjs js mjs"),
    ("javascriptreact", "jsx"),
    ("kotlin", "kt kts"),
    ("markdown", "md"),
    ("objective-c", "m"),
    ("ocaml", "ml mli"),
    ("python", "py pyi"),
    ("ruby", "rb"),
    ("rust", "rs"),
    ("shellscript", "bash sh"),
    ("terraform", "tf"),
    ("typescript", "cts mts ts"),
    ("typescriptreact", "tsx"),
    ("yaml", "yml"),
];

pub(crate) fn language(path: &Path) -> String {
    let ending = path.extension().or(path.file_name()).unwrap_or_default().to_string_lossy().to_lowercase();
    let listed = LANGUAGES.iter().find(|(_, endings)| endings.split(' ').any(|it| it == ending));
    listed.map_or(ending, |(language, _)| (*language).into())
}
