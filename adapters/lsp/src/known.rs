//! Tables of the well-known language servers, and of the languages that file extensions stand for.

use std::path::Path;

/// A server that works without being configured. Each list in it is one string, with spaces between the items.
pub(crate) struct KnownServer {
    pub name: &'static str,
    /// The program, followed by its arguments.
    command: &'static str,
    languages: &'static str,
    /// The server starts unasked only if the workspace's top folder holds one of these names or globs.
    markers: &'static str,
}

impl KnownServer {
    pub(crate) fn program(&self) -> &'static str {
        self.command.split(' ').next().unwrap_or_default()
    }

    pub(crate) fn arguments(&self) -> impl Iterator<Item = &'static str> {
        self.command.split(' ').skip(1)
    }

    pub(crate) fn languages(&self) -> impl Iterator<Item = &'static str> {
        self.languages.split(' ')
    }

    pub(crate) fn markers(&self) -> impl Iterator<Item = &'static str> {
        self.markers.split(' ')
    }
}

const fn known(
    name: &'static str,
    command: &'static str,
    languages: &'static str,
    markers: &'static str,
) -> KnownServer {
    KnownServer { name, command, languages, markers }
}

/// The name of TypeScript's own server. Its program is a server only from version 7 on.
pub(crate) const TYPESCRIPT_COMPILER: &str = "tsc";
const JS_MARKERS: &str = "package.json tsconfig*.json jsconfig.json";
const JS_LANGUAGES: &str = "javascript javascriptreact typescript typescriptreact";
const PYTHON_MARKERS: &str = "pyproject.toml setup.py setup.cfg requirements*.txt Pipfile pyrightconfig.json *.py";

/// The well-known servers. If several are installed for one language, the first is used.
pub(crate) const SERVERS: &[KnownServer] = &[
    known("bashls", "bash-language-server start", "shellscript", "*.sh"),
    known("basedpyright", "basedpyright-langserver --stdio", "python", PYTHON_MARKERS),
    known("pyright", "pyright-langserver --stdio", "python", PYTHON_MARKERS),
    known("ty", "ty server", "python", PYTHON_MARKERS),
    known("pylsp", "pylsp", "python", PYTHON_MARKERS),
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
    known(TYPESCRIPT_COMPILER, "tsc --lsp --stdio", JS_LANGUAGES, JS_MARKERS),
    known("ts_ls", "typescript-language-server --stdio", JS_LANGUAGES, JS_MARKERS),
    known("vtsls", "vtsls --stdio", JS_LANGUAGES, JS_MARKERS),
    known("zls", "zls", "zig", "build.zig"),
];

/// Each language's id in the protocol, with its extensions. A language whose id is its only extension needs no row.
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

/// Returns the id of a file's language. A file without an extension, such as `Makefile`, goes by its name.
pub(crate) fn language(path: &Path) -> String {
    let extension = path.extension().or(path.file_name()).unwrap_or_default().to_string_lossy().to_lowercase();
    for (language, extensions) in LANGUAGES {
        if extensions.split(' ').any(|listed| listed == extension) {
            return (*language).into();
        }
    }
    extension
}
