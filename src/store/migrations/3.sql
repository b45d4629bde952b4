-- From version 2 to version 3.

-- A report that names no oracle was written under version 1, which called a culprit confirmed
-- whatever its chance. It gets the usual oracle, and today's least chance.
UPDATE bisections SET report = json_replace(report, '$.culprit.confirmed', json('false'))
WHERE report ->> 'oracle' IS NULL AND report ->> 'confidence' < 0.95;
UPDATE bisections SET report = json_set(report, '$.oracle', 'same-failure')
WHERE report ->> 'oracle' IS NULL;
