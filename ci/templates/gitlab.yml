# The passwatch gate for GitLab CI, in a repository whose passwatch.toml is at the top and
# has `repo = "."`. Use it as .gitlab-ci.yml, or `include` it there.
# Set the CI/CD variable PASSWATCH_GIT to the address of passwatch's git repository.
# The job needs no token beyond the one that clones the project.

passwatch:
  image: rust:1-bookworm
  interruptible: true
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    # The merge base and the commits after it are needed.
    GIT_DEPTH: "0"
    # GitLab caches only what is inside the project's folder.
    PASSWATCH_CACHE: $CI_PROJECT_DIR/.passwatch/cache
  cache:
    # One cache for all merge requests: what it holds is keyed by content.
    key: passwatch
    paths:
      - .passwatch/
    when: always
  before_script:
    # Install what your compiler's build needs here.
    - cargo install --locked --root .passwatch/tools --git "${PASSWATCH_GIT:?set this CI/CD variable}" passwatch
  script:
    # The first variable is set only where HEAD is the merged result.
    - base="${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}"
    - .passwatch/tools/bin/passwatch gate --base "$base" --head HEAD --junit junit.xml --markdown passwatch.md
  after_script:
    - .passwatch/tools/bin/passwatch report --html passwatch.html
    - .passwatch/tools/bin/passwatch gc --max-size 4GiB
  # Unpack them at the top of your checkout, then run `cargo insta review`.
  artifacts:
    when: always
    expire_in: 2 weeks
    paths:
      - passwatch.html
      - passwatch.md
      - snapshots/**/*.snap.new
    reports:
      junit: junit.xml
