"""An SMTP server on loopback that requires a login and keeps the messages that it accepts."""

from email import message_from_bytes, policy

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from coil_assets_tests.servers.process import find_free_port

PASSWORD = "s3cret/P@ss:word"


class SmtpServer:
    def __init__(self, tls=None):
        """With a `tls` context, it requires STARTTLS."""
        self.messages = []
        # The reply to DATA.
        self.reply = "250 OK"
        self.port = find_free_port()
        self._controller = Controller(
            self,
            hostname="127.0.0.1",
            port=self.port,
            ready_timeout=60,
            authenticator=self._check_password,
            auth_required=True,
            auth_require_tls=bool(tls),
            tls_context=tls,
        )

    def __enter__(self):
        self._controller.start()
        return self

    def __exit__(self, *_):
        self._controller.stop()

    def build_url(self, password="${SMTP_PASSWORD}", scheme="mailto", to="it@plant.example"):
        return (
            f"{scheme}://alerts:{password}@127.0.0.1:{self.port}?from=coils@plant.example&to={to}"
        )

    def _check_password(self, server, session, envelope, mechanism, credentials):
        return AuthResult(success=credentials.password == PASSWORD.encode(), handled=False)

    async def handle_DATA(self, server, session, envelope):  # noqa: N802 - aiosmtpd's hook
        if self.reply.startswith("250"):
            self.messages.append(message_from_bytes(envelope.content, policy=policy.default))
        return self.reply
