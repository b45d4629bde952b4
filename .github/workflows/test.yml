name: test

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

concurrency:
  group: test-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  test:
    runs-on: ubuntu-24.04
    # The compilers under test are Debian 12's.
    container: rust:1.95-bookworm
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/passwatch
            ~/.cache/passwatch-ci
            target
          key: test-${{ hashFiles('Cargo.lock', 'passwatch.toml', 'ci/**') }}
          restore-keys: test-

      - run: rustup component add clippy rustfmt

      # It fails on a pending snapshot.
      - run: ci/test

      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: pending-snapshots
          path: snapshots/**/*.snap.new
          if-no-files-found: ignore
