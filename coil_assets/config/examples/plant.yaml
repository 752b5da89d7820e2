# Edit the connection and the query, put the password in .env, then run: coil-sync check

- id: erp
  type: DatabaseConnection
  settings:
    DatabaseType: {database_type}
    # {connection_note}
    ConnectionString: {connection_string}
    # The plant's time zone, by its IANA name. This one is the machine's.
    TimeZone: {time_zone}
    # If the ERP holds several plants, name this one and add "plant = @PlantCode" to the query.
    # PlantCode: "01"

- id: plant
  type: DbCoilSyncer
  settings:
    ExternalConnectionId: erp
    PollInterval: 5m

    # InvCoil and Material are required. The query may also return Description, DateIn, DateOut,
    # VendorName, VendorCode, HeatNumber, PurchaseOrder, StartingFt, RemainingFt, StoreLocation,
    # User1, User2 and IsComplete. Keep its last line as it is.
    SelectStatement: |
      SELECT coil_no AS InvCoil,
             material AS Material,
             remaining_ft AS RemainingFt,
             location AS StoreLocation,
             CASE WHEN remaining_ft <= 0 THEN 1 ELSE 0 END AS IsComplete
      FROM coils
      ORDER BY coil_no
      {paging_clause}

    # Every poll now reads the whole result. To read only what changed, select the column that the
    # ERP stamps on each change, add "WHERE changed_at > @LastSyncValue", and turn these on:
    # ChangeDetectionMethod: DateTime
    # ChangeDetectionColumn: changed_at
    # FullSyncInterval: 1d

    # If the ERP deletes finished coils instead of marking them, expire those that go missing:
    # PurgeExpiredCoils: true
