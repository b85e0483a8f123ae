# The quick suite on the systems that .ci/run cannot reach.
name: macOS and Windows
on:
  push: {branches: [main]}
  pull_request:
  workflow_dispatch:
permissions: {contents: read}
jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        include:
          - {system: macos-latest, make: make}
          # Windows has no make, and this script has the same targets.
          - {system: windows-latest, make: python bin/make.py}
    runs-on: ${{ matrix.system }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
        with: {persist-credentials: false}
      - uses: actions/setup-python@v6
        with: {python-version: "3.11"}
      - if: runner.os == 'macOS'
        uses: actions/setup-node@v6
        with: {node-version: "22"}
      - if: runner.os == 'macOS'
        name: Install srt where the demo and the tests look for it
        run: |
          npm install -g --prefix .cache/srt @anthropic-ai/sandbox-runtime@0.0.84
          echo "$PWD/.cache/srt/bin" >> "$GITHUB_PATH"
      - run: ${{ matrix.make }} demo
      - run: ${{ matrix.make }} test
