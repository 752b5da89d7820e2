# Keeps the sales office's database supplied with both plants' coils and the ERP's vendors.

- id: sales-db
  type: DatabaseConnection
  settings:
    DatabaseType: Sqlite
    ConnectionString: Data Source=demo-sales.db

- id: sales
  type: Publication
  settings:
    Tables:
      - Table: coils
      - {ExternalConnectionId: erp, Table: vendors, IdentifiedBy: code}
    Servers:
      - {ExternalConnectionId: sales-db, Retention: 1d}

- id: publish-sales
  type: PublishJob
  description: Coils and vendors for the sales office
  settings:
    Publication: sales
    MinutesBetweenRuns: 1
