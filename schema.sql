-- The schema of passwatch's database. The program loads this very file.
--
-- A key is the first 16 bytes of a BLAKE3 hash of all that the row depends on, so
-- rows with one key are interchangeable, whichever machine made them.

PRAGMA application_id = 1347895636; -- "PWAT"
PRAGMA user_version = 3;

-- Commits and releases that have results.
CREATE TABLE revisions (
    id        INTEGER PRIMARY KEY,
    compiler  TEXT NOT NULL,
    name      TEXT NOT NULL,  -- a full commit id, or a release's name
    label     TEXT NOT NULL,  -- a tag, a release's name, or a short commit id
    subject   TEXT NOT NULL,
    time      INTEGER,        -- of the commit, in seconds since 1970
    -- Within a compiler, ancestors come first. NULL until the revision has been placed,
    -- and -1 once its history no longer has it.
    position  INTEGER,
    UNIQUE (compiler, name)
) STRICT;

-- The commit graph, reduced to the revisions above: no other lies between the two.
CREATE TABLE ancestry (
    revision  INTEGER NOT NULL REFERENCES revisions,
    ancestor  INTEGER NOT NULL REFERENCES revisions,
    PRIMARY KEY (revision, ancestor)
) STRICT, WITHOUT ROWID;
CREATE INDEX ancestry_by_ancestor ON ancestry (ancestor);

-- Builds that something was run on. Their files are in the cache folder.
CREATE TABLE builds (
    id          INTEGER PRIMARY KEY,
    key         BLOB NOT NULL UNIQUE,  -- whole tree or release, command, patches, toolchain
    shared_key  BLOB NOT NULL,         -- the same with only the trees under `paths`
    compiler    TEXT NOT NULL,
    made_from   TEXT NOT NULL,         -- the revision that it was really built from
    seconds     REAL NOT NULL,
    failure     TEXT,                  -- the end of the log, if the build failed
    clean       INTEGER NOT NULL DEFAULT 0,  -- 1 if it cannot hold stale objects
    session     BLOB                   -- equal for the builds that one command made
) STRICT;
CREATE INDEX builds_by_shared_key ON builds (shared_key);

-- A case on a target.
CREATE TABLE subjects (
    id         INTEGER PRIMARY KEY,
    case_name  TEXT NOT NULL,
    target     TEXT NOT NULL,
    UNIQUE (case_name, target)
) STRICT;

-- Every verdict run. Samples of one question that disagree mean that the case is flaky.
CREATE TABLE runs (
    id         INTEGER PRIMARY KEY,
    question   BLOB NOT NULL,  -- build, case files, flags, target commands, pass controls, limits
    sample     INTEGER NOT NULL,
    build      INTEGER NOT NULL REFERENCES builds,
    subject    INTEGER NOT NULL REFERENCES subjects,
    outcome    TEXT NOT NULL CHECK (outcome IN
        ('pass', 'wrong-output', 'rejected', 'crash', 'hang', 'invalid-ir', 'build-failed', 'no-reference', 'unsupported')),
    signature  TEXT NOT NULL,  -- JSON: kind, stage, and any of signal, assertion, frames, pass
    evidence   TEXT NOT NULL,  -- JSON: exit, stdout, stderr, backtrace, mismatches, limit
    seconds    REAL NOT NULL,
    UNIQUE (question, sample)
) STRICT;

-- What a case does at a revision, with all passes on: sample 0 of its latest question.
-- Revisions that share a build share a run.
CREATE TABLE results (
    subject   INTEGER NOT NULL REFERENCES subjects,
    revision  INTEGER NOT NULL REFERENCES revisions,
    run       INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    setup     BLOB NOT NULL,     -- case and target as they were; only equal ones are compared
    failed    INTEGER NOT NULL,  -- 0 a pass, 1 a failure, 2 no verdict: no build, no reference, or unsupported
    exact     INTEGER NOT NULL,  -- 1 if the build was made from this very tree
    PRIMARY KEY (subject, revision)
) STRICT, WITHOUT ROWID;
CREATE INDEX results_by_run ON results (run);
CREATE INDEX results_that_failed ON results (failed) WHERE failed = 1;

-- Every sample of a metric.
CREATE TABLE measures (
    question  BLOB NOT NULL,  -- as in `runs`, with the metric and its command
    sample    INTEGER NOT NULL,
    build     INTEGER NOT NULL REFERENCES builds,
    subject   INTEGER NOT NULL REFERENCES subjects,
    value     REAL NOT NULL,  -- seconds, bytes, or a count
    PRIMARY KEY (question, sample)
) STRICT, WITHOUT ROWID;

-- Which samples stand for a case at a revision, with all passes on.
CREATE TABLE measured (
    subject   INTEGER NOT NULL REFERENCES subjects,
    revision  INTEGER NOT NULL REFERENCES revisions,
    metric    TEXT NOT NULL,
    setup     BLOB NOT NULL,  -- case, target and metric as they were; only equal ones are compared
    question  BLOB NOT NULL,
    PRIMARY KEY (subject, metric, revision)
) STRICT, WITHOUT ROWID;

-- One row for each case, target, metric and revision.
CREATE VIEW measurements AS
SELECT s.case_name, s.target, d.metric, v.compiler, v.name AS revision, v.label, v.position, d.setup,
       avg(m.value) AS value, min(m.value) AS least, max(m.value) AS most, count(*) AS samples
FROM measured d
JOIN subjects s ON s.id = d.subject
JOIN revisions v ON v.id = d.revision
JOIN measures m ON m.question = d.question
GROUP BY d.subject, d.metric, d.revision;

-- Trace runs. They are apart from verdict runs, since dumping can change the result.
CREATE TABLE trace_runs (
    question  BLOB NOT NULL PRIMARY KEY,
    build     INTEGER NOT NULL REFERENCES builds,
    subject   INTEGER NOT NULL REFERENCES subjects,
    trace     INTEGER NOT NULL REFERENCES traces,
    outcome   TEXT NOT NULL,  -- JSON: signature and evidence
    cycle     TEXT            -- JSON: start, period, passes; if a hung compiler repeated itself
) STRICT;

-- The normalised IR after each pass. Runs with the same IR have the same trace.
CREATE TABLE traces (
    id     INTEGER PRIMARY KEY,
    key    BLOB NOT NULL UNIQUE,
    steps  INTEGER NOT NULL
) STRICT;

CREATE TABLE trace_chunks (
    trace     INTEGER NOT NULL REFERENCES traces,
    position  INTEGER NOT NULL,
    chunk     INTEGER NOT NULL REFERENCES chunks,
    PRIMARY KEY (trace, position)
) STRICT, WITHOUT ROWID;

-- Each is one zstd frame of whole steps. A step is a line of JSON,
-- [pass, unit, effect, instructions, bytes], and then that many bytes of IR.
CREATE TABLE chunks (
    id    INTEGER PRIMARY KEY,
    key   BLOB NOT NULL UNIQUE,
    data  BLOB NOT NULL
) STRICT;

-- Finished bisections, for reports. Repeating one replaces it.
CREATE TABLE bisections (
    subject  INTEGER NOT NULL REFERENCES subjects,
    search   TEXT NOT NULL,  -- what was looked for, and between which ends
    report   TEXT NOT NULL,  -- JSON: one element of `bisections` in `passwatch bisect --json`
    PRIMARY KEY (subject, search)
) STRICT;

-- Edges at which going to and fro switched the failure on and off. A repeated search
-- runs both sides again, and does not build them again.
CREATE TABLE controls (
    subject  INTEGER NOT NULL REFERENCES subjects,
    edge     BLOB NOT NULL,  -- the case, the target, the oracle, and both sides' builds
    PRIMARY KEY (subject, edge)
) STRICT, WITHOUT ROWID;

-- The samples in `runs`, `measures` and `trace_runs` that `merge` brought in, and that have not been
-- run here since. A verdict may rest on these.
CREATE TABLE merged (
    question  BLOB NOT NULL,
    sample    INTEGER NOT NULL,
    PRIMARY KEY (question, sample)
) STRICT, WITHOUT ROWID;

-- A new run takes its sample's place. If it came out otherwise, the old outcome stays as one more sample.
CREATE TRIGGER outcome_replaced AFTER UPDATE OF outcome ON runs WHEN old.outcome <> new.outcome
BEGIN
    INSERT INTO runs (question, sample, build, subject, outcome, signature, evidence, seconds)
    SELECT old.question, (SELECT max(sample) + 1 FROM runs WHERE question = old.question),
           old.build, old.subject, old.outcome, old.signature, old.evidence, old.seconds
    WHERE NOT EXISTS (SELECT 1 FROM runs WHERE question = old.question AND outcome = old.outcome);
    UPDATE results
    SET failed = CASE WHEN new.outcome = 'pass' THEN 0
                      WHEN new.outcome IN ('build-failed', 'no-reference', 'unsupported') THEN 2 ELSE 1 END
    WHERE run = new.id;
END;

-- Shards that were started, so that `merge` can tell which are missing.
CREATE TABLE shards (
    job       TEXT NOT NULL,  -- the command, its revisions, and a hash of its cases
    total     INTEGER NOT NULL,
    number    INTEGER NOT NULL,
    finished  INTEGER NOT NULL,
    PRIMARY KEY (job, total, number)
) STRICT, WITHOUT ROWID;

-- Where each `passwatch watch` stopped. `merge` leaves it alone.
CREATE TABLE watched (
    compiler  TEXT NOT NULL,
    watch     TEXT NOT NULL,  -- the branch, with any choice of cases and targets
    state     TEXT NOT NULL,  -- JSON: revision, unbuilt, ancestors, faults
    PRIMARY KEY (compiler, watch)
) STRICT, WITHOUT ROWID;

-- One row for each case, target and revision.
CREATE VIEW outcomes AS
SELECT s.case_name, s.target, v.compiler, v.name AS revision, v.label, v.subject, v.position,
       n.outcome, n.signature ->> 'stage' AS stage, n.signature, r.setup, r.exact, b.made_from,
       EXISTS (SELECT 1 FROM runs other
               WHERE other.question = n.question AND other.outcome <> n.outcome) AS flaky
FROM results r
JOIN subjects s ON s.id = r.subject
JOIN revisions v ON v.id = r.revision
JOIN runs n ON n.id = r.run
JOIN builds b ON b.id = n.build;

-- What regressed, and between which revisions: each failure whose nearest tested
-- ancestors all passed, or failed in another way.
CREATE VIEW regressions AS
WITH RECURSIVE
    -- Walks up from each failure, through revisions with no usable result.
    reached (subject, bad, setup, run, revision) AS (
        SELECT r.subject, r.revision, r.setup, r.run, a.ancestor
        FROM results r INDEXED BY results_that_failed
        JOIN ancestry a ON a.revision = r.revision
        WHERE r.failed = 1
        UNION
        SELECT w.subject, w.bad, w.setup, w.run, a.ancestor
        FROM reached w
        JOIN ancestry a ON a.revision = w.revision
        WHERE NOT EXISTS (SELECT 1 FROM results r
                          WHERE r.subject = w.subject AND r.revision = w.revision
                            AND r.setup = w.setup AND r.failed < 2)),
    edges AS (
        SELECT w.subject, w.bad, w.run,
               max(good.position) AS good_position, good.name, good.label, before.outcome
        FROM reached w
        CROSS JOIN results r ON r.subject = w.subject AND r.revision = w.revision
                            AND r.setup = w.setup AND r.failed < 2
        CROSS JOIN runs before ON before.id = r.run
        CROSS JOIN runs after ON after.id = w.run
        CROSS JOIN revisions good ON good.id = w.revision
        GROUP BY w.subject, w.bad
        HAVING NOT sum(before.signature = after.signature))
SELECT s.case_name, s.target, bad.compiler,
       e.name AS good, e.label AS good_label, e.outcome AS good_outcome,
       bad.name AS bad, bad.label AS bad_label, bad.position,
       n.outcome, n.signature
FROM edges e
JOIN subjects s ON s.id = e.subject
JOIN revisions bad ON bad.id = e.bad
JOIN runs n ON n.id = e.run;
