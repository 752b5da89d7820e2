"""A home that publishes a small `items` table through a job named `job`."""

ITEMS = {"ExternalConnectionId": "erp", "Table": "items", "IdentifiedBy": "code"}


def configure_publication(plant, tables, *, job=None, **servers):
    """Each server is a test database, a URL, or either one with more settings."""
    server_settings = []
    for name, server in servers.items():
        address, settings = server if isinstance(server, tuple) else (server, {})
        if isinstance(address, str):
            server_settings.append({"Name": name, "Url": address, **settings})
        else:
            plant.write_config(address.build_connection_entry(name))
            server_settings.append({"ExternalConnectionId": name, **settings})
    settings = {"Tables": tables, "Servers": server_settings}
    plant.write_config({"id": "out", "type": "Publication", "settings": settings})
    add_job(plant, "job", **job or {})


def add_job(plant, name, **settings):
    plant.write_config(
        {"id": name, "type": "PublishJob", "settings": {"Publication": "out"} | settings}
    )


def list_statuses(plant, *options):
    return [package["status"] for package in plant.list_json("packages", *options)]


class Publisher:
    def __init__(self, plant, source):
        self.plant, self.source = plant, source
        source.execute("CREATE TABLE items (code varchar(20), qty integer, ts timestamp NULL)")
        plant.write_config(source.build_connection_entry(TimeZone="UTC"))

    def configure_publishing(self, table=None, **servers):
        configure_publication(self.plant, [ITEMS | (table or {})], **servers)

    def set_quantities(self, ts="2020-01-01 12:00:00", **quantities):
        self.delete_items(*quantities)
        self.source.insert_rows(
            "items", [{"code": c, "qty": q, "ts": ts} for c, q in quantities.items()]
        )

    def delete_items(self, *codes):
        self.source.execute(
            f"DELETE FROM items WHERE code IN ({', '.join('?' * len(codes))})", *codes
        )

    def run_job(self, job="job", **options):
        return self.plant.run_sync(job, **options)

    def is_copied_to(self, server):
        return read_items(server) == read_items(self.source)


def read_items(database):
    return sorted(database.execute("SELECT code, qty FROM items"), key=repr)
