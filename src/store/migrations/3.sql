-- From version 2 to version 3.

-- A report that names no oracle was written under version 1, which called a culprit confirmed
-- whatever its chance. It gets the usual oracle, and today's least chance.
UPDATE bisections SET report = json_replace(report, '$.culprit.confirmed', json('false'))
WHERE report ->> 'oracle' IS NULL AND report ->> 'confidence' < 0.95;
UPDATE bisections SET report = json_set(report, '$.oracle', 'same-failure')
WHERE report ->> 'oracle' IS NULL;

CREATE TABLE merged (
    question  BLOB NOT NULL,
    sample    INTEGER NOT NULL,
    PRIMARY KEY (question, sample)
) STRICT, WITHOUT ROWID;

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
