name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    env:
      # GitHub sets CI, which would fail the tests whose labelled data is not public here.
      CI: ""
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - uses: actions/setup-java@v4
        with:
          distribution: temurin
          java-version: "17"
      - uses: Swatinem/rust-cache@v2
      - run: tools/test
      - run: tools/lint

  wheels:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - uses: PyO3/maturin-action@v1
        with:
          args: --release --locked --out dist
          manylinux: "2_28"
      - name: Run the installed wheel
        shell: bash
        run: |
          python -m pip install dist/*.whl
          klump fit examples/penguins.csv
      - name: Run and resume a stream
        shell: bash
        run: |
          stream="klump stream examples/penguins.csv -k 3 -o centers.jsonl --labels labels.csv --state state"
          $stream
          $stream 2>&1 | grep "resuming after"
          klump predict state - < examples/penguins.csv > predicted.csv
      - name: Raise Python's own errors
        shell: python
        run: |
          import errno

          import klump

          # On Windows, a missing folder has a number that as an errno means "no such process".
          try:
              klump.KMeans(1).fit([[0.0]]).save("no/such/folder/model.klump")
          except FileNotFoundError as error:
              assert error.errno == errno.ENOENT
          else:
              raise AssertionError("nothing was raised")
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.os }}
          path: dist

  source:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: PyO3/maturin-action@v1
        with:
          command: sdist
          args: --out dist
      - uses: actions/upload-artifact@v4
        with:
          name: source
          path: dist
