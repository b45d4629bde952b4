# The passwatch gate for GitHub Actions. It belongs in .github/workflows/, in a repository
# whose passwatch.toml is at the top and has `repo = "."`.
# Set the repository variable PASSWATCH_GIT to the address of passwatch's git repository.
name: passwatch

on:
  pull_request:
  # A pull request can read the cache of its base branch, and so gets the base's results.
  push:
    branches: [main]

permissions:
  contents: read

concurrency:
  group: passwatch-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  gate:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    env:
      PASSWATCH_CACHE: ${{ github.workspace }}/.passwatch/cache
    steps:
      - uses: actions/checkout@v5
        with:
          # The merge base and the commits after it are needed.
          fetch-depth: 0
          ref: ${{ github.event.pull_request.head.sha || github.sha }}
          persist-credentials: false

      - uses: actions/cache/restore@v4
        with:
          path: .passwatch
          key: passwatch-${{ github.sha }}-${{ github.run_attempt }}
          restore-keys: passwatch-

      # Install what your compiler's build needs here.

      - name: Install passwatch
        env:
          PASSWATCH_GIT: ${{ vars.PASSWATCH_GIT }}
        run: |
          cargo install --locked --root .passwatch/tools --git "${PASSWATCH_GIT:?set this repository variable}" passwatch
          echo "$PWD/.passwatch/tools/bin" >>"$GITHUB_PATH"

      - name: Store the results of the base branch
        if: github.event_name == 'push'
        run: passwatch run --rev HEAD

      - name: Judge the pull request
        if: github.event_name == 'pull_request'
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
        run: passwatch gate --base "$BASE" --head HEAD --junit junit.xml --markdown "$GITHUB_STEP_SUMMARY"

      - name: Write the report, and trim the cache
        if: ${{ !cancelled() }}
        run: |
          passwatch report --html passwatch.html
          passwatch gc --max-size 4GiB

      # Unpack it at the top of your checkout, then run `cargo insta review`.
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: passwatch
          path: |
            passwatch.html
            junit.xml
            snapshots/**/*.snap.new

      - uses: actions/cache/save@v4
        if: ${{ !cancelled() }}
        with:
          path: .passwatch
          key: passwatch-${{ github.sha }}-${{ github.run_attempt }}
