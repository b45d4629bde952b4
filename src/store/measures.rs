//! The samples of metrics.

use rusqlite::{OptionalExtension, params};

use super::Store;
use super::merge::unmark_merged;
use super::runs::{build_id, revision_id, subject_id};
use crate::error::Result;
use crate::key::Key;
use crate::model::{Metric, Record, Revision, SubjectName};

pub struct NewMeasure<'a> {
    pub subject: SubjectName<'a>,
    pub metric: &'a Metric,
    pub probe: Key,
    /// With none, it becomes one more sample.
    pub sample: Option<u32>,
    /// Absent if the sample is the stored one.
    pub value: Option<f64>,
    /// The revision that it stands for, with the key of the case, the target and the metric.
    pub result_at: Option<(&'a Revision, Key)>,
}

impl Store {
    pub fn measure(&self, probe: Key, sample: u32) -> Result<Option<f64>> {
        let sql = "SELECT value FROM measures WHERE question = ? AND sample = ?";
        self.read(|db| {
            db.prepare_cached(sql)?.query_row(params![probe, sample], |row| row.get(0)).optional()
        })
    }

    pub fn save_measure(&self, build: &Record, new: &NewMeasure) -> Result<()> {
        let NewMeasure { subject, metric, probe, sample, value, result_at } = *new;
        self.write(|db| {
            let subject = subject_id(db, subject)?;
            if let Some(value) = value {
                db.prepare_cached(
                    "INSERT OR REPLACE INTO measures (question, sample, build, subject, value)
                     SELECT ?1, coalesce(?2, max(sample) + 1, 0), ?3, ?4, ?5 FROM measures WHERE question = ?1",
                )?
                .execute(params![probe, sample, build_id(db, build)?, subject, value])?;
                sample.map_or(Ok(()), |sample| unmark_merged(db, (probe, sample)))?;
            }
            if let Some((revision, setup)) = result_at {
                db.prepare_cached("INSERT OR REPLACE INTO measured (subject, revision, metric, setup, question) VALUES (?, ?, ?, ?, ?)")?
                    .execute(params![subject, revision_id(db, revision)?, metric.name(), setup, probe])?;
            }
            Ok(())
        })
    }
}
