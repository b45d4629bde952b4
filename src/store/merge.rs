//! Joining the databases of shards.

use std::path::Path;

use rusqlite::{Connection, OpenFlags};

use super::migrations::VERSION;
use super::{Sql, Store};
use crate::error::{Error, Result};
use crate::key::Key;
use crate::process;

/// Row ids differ between databases, so each reference goes through a key or a name.
const MERGE: &str = "
INSERT INTO subjects (case_name, target) SELECT case_name, target FROM other.subjects WHERE true ON CONFLICT DO NOTHING;
INSERT INTO builds (key, shared_key, compiler, made_from, seconds, failure, clean, session)
    SELECT key, shared_key, compiler, made_from, seconds, failure, clean, session FROM other.builds ORDER BY id ON CONFLICT DO NOTHING;
INSERT INTO revisions (compiler, name, label, subject, time)
    SELECT compiler, name, label, subject, time FROM other.revisions WHERE true ON CONFLICT DO NOTHING;
INSERT INTO chunks (key, data) SELECT key, data FROM other.chunks WHERE true ON CONFLICT DO NOTHING;
INSERT INTO traces (key, steps) SELECT key, steps FROM other.traces WHERE true ON CONFLICT DO NOTHING;
INSERT INTO shards SELECT * FROM other.shards WHERE true
    ON CONFLICT DO UPDATE SET finished = max(finished, excluded.finished);

CREATE TEMP TABLE subject_ids (theirs INTEGER PRIMARY KEY, ours INTEGER);
INSERT INTO subject_ids SELECT o.id, m.id FROM other.subjects o JOIN main.subjects m USING (case_name, target);
CREATE TEMP TABLE build_ids (theirs INTEGER PRIMARY KEY, ours INTEGER);
INSERT INTO build_ids SELECT o.id, m.id FROM other.builds o JOIN main.builds m USING (key);
CREATE TEMP TABLE revision_ids (theirs INTEGER PRIMARY KEY, ours INTEGER);
INSERT INTO revision_ids SELECT o.id, m.id FROM other.revisions o JOIN main.revisions m USING (compiler, name);
CREATE TEMP TABLE trace_ids (theirs INTEGER PRIMARY KEY, ours INTEGER);
INSERT INTO trace_ids SELECT o.id, m.id FROM other.traces o JOIN main.traces m USING (key);

INSERT INTO runs (question, sample, build, subject, outcome, signature, evidence, seconds)
    SELECT question, sample, b.ours, s.ours, outcome, signature, evidence, seconds
    FROM other.runs r JOIN build_ids b ON b.theirs = r.build JOIN subject_ids s ON s.theirs = r.subject
    WHERE true ORDER BY question, sample ON CONFLICT DO UPDATE
    SET outcome = excluded.outcome, signature = excluded.signature,
        evidence = excluded.evidence, seconds = excluded.seconds;
INSERT INTO results (subject, revision, run, setup, failed, exact)
    SELECT s.ours, v.ours, ours.id, r.setup,
           CASE ours.outcome WHEN 'pass' THEN 0 WHEN 'build-failed' THEN 2 WHEN 'no-reference' THEN 2 WHEN 'unsupported' THEN 2 ELSE 1 END, r.exact
    FROM other.results r
    JOIN subject_ids s ON s.theirs = r.subject
    JOIN revision_ids v ON v.theirs = r.revision
    JOIN other.runs theirs ON theirs.id = r.run
    JOIN main.runs ours ON ours.question = theirs.question AND ours.sample = 0
    WHERE true
    ON CONFLICT DO UPDATE
    SET run = excluded.run, setup = excluded.setup, failed = excluded.failed, exact = excluded.exact
    WHERE excluded.exact > exact OR excluded.setup <> setup;
INSERT INTO trace_chunks
    SELECT t.ours, l.position, ours.id
    FROM other.trace_chunks l JOIN trace_ids t ON t.theirs = l.trace
    JOIN other.chunks theirs ON theirs.id = l.chunk JOIN main.chunks ours ON ours.key = theirs.key
    WHERE true ON CONFLICT DO NOTHING;
INSERT OR REPLACE INTO trace_runs (question, build, subject, trace, outcome, cycle)
    SELECT question, b.ours, s.ours, t.ours, outcome, cycle
    FROM other.trace_runs r JOIN build_ids b ON b.theirs = r.build
    JOIN subject_ids s ON s.theirs = r.subject JOIN trace_ids t ON t.theirs = r.trace;
INSERT INTO bisections (subject, search, report)
    SELECT s.ours, search, report FROM other.bisections r JOIN subject_ids s ON s.theirs = r.subject
    WHERE true ON CONFLICT DO NOTHING;
INSERT OR REPLACE INTO measures SELECT question, sample, b.ours, s.ours, value
    FROM other.measures m JOIN build_ids b ON b.theirs = m.build JOIN subject_ids s ON s.theirs = m.subject;
INSERT OR REPLACE INTO measured SELECT s.ours, v.ours, metric, setup, question
    FROM other.measured d JOIN subject_ids s ON s.theirs = d.subject JOIN revision_ids v ON v.theirs = d.revision;
INSERT OR IGNORE INTO merged
    SELECT question, sample FROM other.runs
    UNION ALL SELECT question, sample FROM other.measures
    UNION ALL SELECT question, 0 FROM other.trace_runs;

DROP TABLE subject_ids; DROP TABLE build_ids; DROP TABLE revision_ids; DROP TABLE trace_ids;
";

impl Store {
    /// Opens a database that must exist, and checks all of it. One of an older version is only read:
    /// a copy of it in `scratch` is migrated, and returned.
    pub fn open_to_merge(path: &Path, scratch: &Path) -> Result<Self> {
        if !path.is_file() {
            return Err(Error::usage(format!(
                "there is no database {}; check the path",
                path.display()
            )));
        }
        let store = Self::connect(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        let version = store.check_format()?;
        if version == 0 {
            return Err(Error::usage(format!("{} is empty; did its shard run?", path.display())));
        }
        store.check_integrity()?;
        if version == VERSION {
            return Ok(store);
        }
        let copy = scratch.join(Key::unique().to_string());
        let name = copy.as_os_str().as_encoded_bytes();
        store.read(|db| db.execute("VACUUM INTO CAST(? AS TEXT)", [name]))?;
        Self::open(&copy)
    }

    /// Returns true if the sample came from `merge`, and has not been run here since.
    pub fn is_merged(&self, sample: (Key, u32)) -> Result<bool> {
        let sql = "SELECT 1 FROM merged WHERE question = ? AND sample = ?";
        self.read(|db| db.prepare_cached(sql)?.exists(sample))
    }

    /// Takes in what `other` has, all or nothing. Returns how many more runs there are then.
    pub fn merge(&self, other: &Path) -> Result<usize> {
        if other.canonicalize().ok() == self.path.canonicalize().ok() {
            return Ok(0);
        }
        let count = |db: &Connection| {
            db.query_row("SELECT count(*) FROM main.runs", [], |row| row.get::<_, i64>(0))
        };
        let scratch = process::scratch_folder()?;
        let other = Self::open_to_merge(other, scratch.path())?.path;
        let name = other.as_os_str().as_encoded_bytes();
        self.read(|db| db.execute("ATTACH DATABASE CAST(? AS TEXT) AS other", [name]))?;
        let added = self.write(|db| {
            let before = count(db)?;
            db.execute_batch(MERGE)?;
            Ok((count(db)? - before) as usize)
        });
        self.read(|db| db.execute_batch("DETACH DATABASE other"))?;
        added
    }
}

pub(super) fn unmark_merged(db: &Connection, sample: (Key, u32)) -> Sql<()> {
    db.prepare_cached("DELETE FROM merged WHERE question = ? AND sample = ?")?.execute(sample)?;
    Ok(())
}
