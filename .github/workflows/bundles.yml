name: Bundles

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  bundle:
    strategy:
      fail-fast: false
      matrix:
        # A Linux bundle needs a C library at least as new as its builder's, so build on an old one.
        os: [ubuntu-24.04, windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Lint, test, build and check
        if: runner.os == 'Linux'
        run: bash .ci/run
      - name: Build and check
        if: runner.os != 'Linux'
        run: |
          pip install -e ".[bundle]"
          python packaging/build_bundle.py
          python packaging/check_bundle.py
      - uses: actions/upload-artifact@v4
        with:
          name: srgui-${{ runner.os }}
          path: dist/*
