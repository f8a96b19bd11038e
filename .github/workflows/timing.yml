name: Timing gate

on:
  pull_request:

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    env:
      BASE: ${{ github.event.pull_request.base.sha }}
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
          cache: pip
      - run: pip install .
      - name: Lockstep engine
        run: fastbandit gate --commits "$BASE" HEAD
      - name: Leap engine
        run: >-
          fastbandit gate --commits "$BASE" HEAD --engine leap --horizon 1e9
          --policy ucb1 --policy klucb --policy thompson
