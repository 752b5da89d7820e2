# Keeps a reporting database supplied: the material master, and where each coil last moved to.

- id: reporting
  type: DatabaseConnection
  settings:
    DatabaseType: Sqlite
    ConnectionString: Data Source=demo-reporting.db

- id: materials
  type: TableSync
  settings:
    Source: {ExternalConnectionId: erp, Table: materials}
    Target: {ExternalConnectionId: reporting, Table: materials}
    IdentifiedBy: [code]
    Actions: [insert, update, delete]
    Tolerance: {lb_per_ft: 0.005}
    PollInterval: 1m

- id: moves
  type: PollingListener
  settings:
    ExternalConnectionId: erp
    Target: {ExternalConnectionId: reporting, Table: last_moves}
    IdentifiedBy: [coil_no]
    LabelColumn: to_location
    Topic:
      CursorConfiguration:
        FromClause: coil_moves
        CursorColumn: id
        Columns: [coil_no, from_location, to_location, moved_at]
      ReturnDataConfiguration:
        CursorAlias: m
        JoinClause: coils c ON c.coil_no = m.coil_no
        Columns: [m.coil_no, c.plant, m.from_location, m.to_location, m.moved_at]
      Delay: 30
