name: ncdfuzz
on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:
permissions:
  contents: read
jobs:
  fuzz:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    env:
      NCDFUZZ_SOURCE: ${{ vars.NCDFUZZ_SOURCE }}
      SECONDS_PER_TARGET: "300"
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.14"
      - name: Install
        run: pip install "ncdfuzz @ ${NCDFUZZ_SOURCE:?set this repository variable}"
      - name: Replay the saved cases
        run: ncdfuzz replay
      - name: Search
        if: ${{ !cancelled() }}
        run: ncdfuzz run --time "$SECONDS_PER_TARGET" --fail-on new --junit ncdfuzz.xml
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: ncdfuzz
          path: |
            corpus
            ncdfuzz.xml
