-- The ERP asks for a new label whenever a coil moves, by putting a row in a staging table.

CREATE TABLE label_queue (
    tedi_row_id     INTEGER PRIMARY KEY AUTOINCREMENT,
    tedi_status     TEXT NOT NULL DEFAULT 'new',
    tedi_publish_dt TEXT,
    plant           TEXT NOT NULL,
    coil_no         TEXT NOT NULL,
    location        TEXT,
    remaining_ft    REAL
);

CREATE INDEX label_queue_by_status ON label_queue (tedi_status);

INSERT INTO label_queue (plant, coil_no, location, remaining_ft)
SELECT plant, coil_no, location, remaining_ft FROM coils WHERE location LIKE 'LINE-%';

CREATE TRIGGER coils_ask_for_label AFTER UPDATE OF location ON coils
BEGIN
    INSERT INTO label_queue (plant, coil_no, location, remaining_ft)
    VALUES (NEW.plant, NEW.coil_no, NEW.location, NEW.remaining_ft);
END;
