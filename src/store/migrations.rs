//! Bringing a database of an earlier release up to date, all at once or not at all.

use rusqlite::Connection;

/// The first takes version 1 to version 2, and so on. A released step is never edited.
const STEPS: [&str; 2] = [include_str!("migrations/2.sql"), include_str!("migrations/3.sql")];

/// The version of `schema.sql`.
pub(super) const VERSION: i32 = STEPS.len() as i32 + 1;

/// Runs inside a transaction, so the version that it reads is not one that another process has left behind.
pub(super) fn migrate(db: &Connection) -> rusqlite::Result<()> {
    let version: i32 =
        db.query_row("SELECT user_version FROM pragma_user_version", [], |row| row.get(0))?;
    for (step, reached) in STEPS.iter().zip(2..).filter(|(_, reached)| *reached > version) {
        db.execute_batch(step)?;
        db.execute_batch(&format!("PRAGMA user_version = {reached}"))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use rusqlite::Connection;

    use crate::store::Store;

    /// Returns every table, view and index, with its columns and the outcomes that it allows.
    fn shape(store: &Store) -> Vec<String> {
        let sql = "SELECT s.name || ' ' || coalesce(c.name || ' ' || c.type || c.\"notnull\" || c.pk, '')
                          || (coalesce(s.sql, '') LIKE '%no-reference%') || user_version
                   FROM sqlite_schema s LEFT JOIN pragma_table_info(s.name) c, pragma_user_version ORDER BY 1";
        store.read(|db| db.prepare(sql)?.query_map([], |row| row.get(0))?.collect()).unwrap()
    }

    const VERSION_1: &[u8] = include_bytes!("../../tests/fixtures/version-1/results.db");
    const VERSION_2: &[u8] = include_bytes!("../../tests/fixtures/version-2/results.db");

    fn count_rows(db: &Connection, tables: &[&str]) -> Vec<i64> {
        let count =
            |table| db.query_row(&format!("SELECT count(*) FROM {table}"), [], |row| row.get(0));
        tables.iter().map(|table| count(table).unwrap()).collect()
    }

    /// Returns the first column of the first row as text.
    fn ask(store: &Store, sql: &str) -> String {
        store.read(|db| db.query_row(sql, [], |row| row.get(0))).unwrap()
    }

    #[test]
    fn a_migrated_database_has_the_shape_of_a_new_one_and_all_its_rows() {
        let of_both = ["runs", "results", "builds", "trace_runs", "chunks", "bisections"];
        let of_version_2 = [&of_both[..], &["measures", "measured", "watched"]].concat();
        for (database, tables) in [(VERSION_1, &of_both[..]), (VERSION_2, &of_version_2)] {
            let folder = tempfile::tempdir().unwrap();
            let path = folder.path().join("results.db");
            std::fs::write(&path, database).unwrap();
            let before = count_rows(&Connection::open(&path).unwrap(), tables);
            assert!(!before.contains(&0), "{before:?}");
            let store = Store::open(&path).unwrap();
            assert_eq!(shape(&store), shape(&Store::in_memory().unwrap()));
            assert_eq!(store.read(|db| Ok(count_rows(db, tables))).unwrap(), before);
            store.write(|db| db.execute("UPDATE runs SET outcome = 'no-reference'", [])).unwrap();
            store.check_integrity().unwrap();
        }
    }

    #[test]
    fn a_bisection_of_version_1_gains_its_oracle_and_stays_confirmed_only_if_it_is_sure() {
        for (confidence, confirmed) in [(0.95, true), (0.6, false)] {
            let folder = tempfile::tempdir().unwrap();
            let path = folder.path().join("results.db");
            std::fs::write(&path, VERSION_1).unwrap();
            let doubt = "UPDATE bisections SET report = json_set(report, '$.confidence', ?)";
            Connection::open(&path).unwrap().execute(doubt, [confidence]).unwrap();
            let store = Store::open(&path).unwrap();
            let search = ask(&store, "SELECT search FROM bisections");
            assert_eq!(search, "regression same-failure wrong-output 2");
            assert_eq!(ask(&store, "SELECT report ->> 'oracle' FROM bisections"), "same-failure");
            let stored = ask(&store, "SELECT report -> '$.culprit.confirmed' FROM bisections");
            assert_eq!(stored, confirmed.to_string());
        }
    }
}
