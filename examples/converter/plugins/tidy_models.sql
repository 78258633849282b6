-- One spelling for each model, and no readings from a battery gauge that was not ready.
SELECT * REPLACE (upper(trim(model)) AS model)
FROM input
WHERE battery_level >= 0
