"""A private certificate authority, and a server certificate from it for `localhost` only."""

import shutil

import trustme


class Certificates:
    def __init__(self, directory):
        authority = trustme.CA()
        self.server_certificate = authority.issue_cert("localhost", key_type=trustme.KeyType.RSA)
        self.authority = directory / "authority.pem"
        self.untrusted_authority = directory / "untrusted.pem"
        authority.cert_pem.write_to_path(self.authority)
        trustme.CA().cert_pem.write_to_path(self.untrusted_authority)

    def install_pem(self, server):
        """Write the certificate and its key to one file that only the server's user can read."""
        path = server.directory / "server.pem"
        self.server_certificate.private_key_and_cert_chain_pem.write_to_path(path)
        path.chmod(0o600)
        if server.user:
            shutil.chown(path, server.user)
        return path
