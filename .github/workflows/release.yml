name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  hosted:
    strategy:
      fail-fast: false
      matrix:
        # The oldest Linux gives the binary that runs on the most.
        runner: [ubuntu-22.04, ubuntu-22.04-arm, macos-14, macos-15-intel, windows-2022]
    runs-on: ${{ matrix.runner }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install -y rpm
      - run: |
          rustup toolchain install 1.95 --profile minimal
          rustup default 1.95
          cargo build --profile dist --locked
          python app/cli/packaging/package.py build "target/dist/crush${{ runner.os == 'Windows' && '.exe' || '' }}"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: target/packages/*
          if-no-files-found: error

  bsd:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { system: freebsd, version: "14.3", install: pkg install -y rust python3 }
          - { system: netbsd, version: "10.1", install: pkgin -y install rust python312 }
          - { system: openbsd, version: "7.8", install: pkg_add rust python%3 }
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: cross-platform-actions/action@v0.32.0
        with:
          operating_system: ${{ matrix.system }}
          version: ${{ matrix.version }}
          memory: 12G
          cpu_count: 4
          shell: bash
          run: |
            sudo ${{ matrix.install }}
            ulimit -d "$(ulimit -H -d)"
            cargo build --profile dist --locked
            "$(command -v python3 || command -v python3.12)" app/cli/packaging/package.py build target/dist/crush
            rm -r target/dist
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.system }}
          path: target/packages/*
          if-no-files-found: error

  draft:
    needs: [hosted, bsd]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          path: target/packages
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
        run: |
          ls "target/packages/crush-rs-${GITHUB_REF_NAME#v}-"* # The tag must be the version.
          python3 app/cli/packaging/package.py manifests "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
          tar -C target/packages -czf target/packages/manifests.tar.gz manifests
          rm -r target/packages/manifests
          gh release create "$GITHUB_REF_NAME" --draft --generate-notes target/packages/*
