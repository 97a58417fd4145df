name: checks

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  checks:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.14"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: .ci/run
        shell: bash
        env:
          PYTHON: python

  # `checks` has the Triton that its torch asks for. torch 2.6 brings 3.2 and 2.7 brings 3.3, whose compilers take less.
  triton:
    strategy:
      fail-fast: false
      matrix:
        triton: ["triton==3.2.0", "triton==3.3.1", "triton"]
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: pip install torch==2.6.0 --index-url https://download.pytorch.org/whl/cpu
      - run: pip install -e . pytest setuptools ${{ matrix.triton }}
      - run: python -m pytest tests/kernels/test_triton.py
