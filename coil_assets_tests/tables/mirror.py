"""A `materials` table on entry of two databases, and a table sync between them."""

COLUMNS = (
    "plant varchar(8), code varchar(20), name varchar(40), city varchar(20), weight decimal(10, 3)"
)


class Mirror:
    def __init__(self, plant, source, target):
        self.plant, self.source, self.target = plant, source, target
        plant.write_config(
            source.build_connection_entry(), target.build_connection_entry("reporting")
        )
        self.configure_sync()

    def create_tables(self, columns=COLUMNS, target_columns=None):
        self.source.execute(f"CREATE TABLE materials ({columns})")
        self.target.execute(f"CREATE TABLE materials ({target_columns or columns})")
        return self

    def configure_sync(self, **settings):
        defaults = {
            "Source": {"ExternalConnectionId": "erp", "Table": "materials"},
            "Target": {"ExternalConnectionId": "reporting", "Table": "materials"},
            "IdentifiedBy": ["plant", "code"],
        }
        entry = {"id": "materials", "type": "TableSync", "settings": defaults | settings}
        self.plant.write_config(entry)

    def add_rows(self, *codes, **values):
        defaults = {"plant": "01", "name": "Galvanised", "city": "Gary", "weight": 1.5} | values
        self.source.insert_rows("materials", [{"code": code} | defaults for code in codes])

    def run_sync(self, **options):
        return self.plant.run_sync("materials", **options)

    def read_column(self, column="name"):
        return dict(self.target.execute(f"SELECT code, {column} FROM materials"))

    def list_log(self, *key):
        return [(entry["action"], entry["key"]) for entry in self.plant.list_json("history", *key)]


def get_counts(report):
    names = ("inserted", "updated", "deleted", "expired", "reactivated", "rejected")
    return {name: getattr(report, name) for name in names if getattr(report, name)}


def configure_table_set(plant, source, target, **settings):
    """A sync named `tables`, by default of all tables and with deletes."""
    defaults = {
        "Source": {"ExternalConnectionId": "erp"},
        "Target": {"ExternalConnectionId": "reporting"},
        "Tables": ["*"],
        "Actions": ["insert", "update", "delete"],
    }
    plant.write_config(
        source.build_connection_entry(),
        target.build_connection_entry("reporting"),
        {"id": "tables", "type": "TableSync", "settings": defaults | settings},
    )
