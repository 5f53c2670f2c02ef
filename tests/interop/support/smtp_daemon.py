"""aiosmtpd on loopback, for support/smtp.py. Debian's Python runs it, since the package is Debian's.

It prints its port, and then a line of JSON for each message that it accepts. It has no mailbox for nobody@,
and a full one for full@.
"""

import argparse
import asyncio
import json
import ssl

from aiosmtpd.smtp import SMTP, AuthResult


class Handler:
    async def handle_RCPT(self, _server, _session, envelope, address, _options):
        if address.startswith("nobody@"):
            return "550 5.1.1 No such mailbox"
        if address.startswith("full@"):
            return "452 4.2.2 The mailbox is full"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        received = {
            "sender": envelope.mail_from,
            "recipients": envelope.rcpt_tos,
            "content": envelope.content.decode("ascii"),
            "encrypted": server.transport.get_extra_info("ssl_object") is not None,
            "signed_in": bool(session.authenticated),
        }
        print(json.dumps(received), flush=True)
        return "250 OK"


async def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--port", type=int, required=True)
    parser.add_argument("--tls", nargs=3, metavar=("starttls|smtps", "CERTIFICATE", "KEY"), default=[None])
    parser.add_argument("--login", nargs=2, type=str.encode)
    options = parser.parse_args()
    mode, *files = options.tls
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    if mode:
        tls.load_cert_chain(*files)

    def authenticate(_server, _session, _envelope, _mechanism, given):
        return AuthResult(success=[given.login, given.password] == options.login, handled=False)

    def converse():
        return SMTP(
            Handler(),
            hostname="localhost",
            tls_context=tls if mode == "starttls" else None,
            authenticator=authenticate,
            auth_required=bool(options.login),
        )

    loop = asyncio.get_running_loop()
    server = await loop.create_server(
        converse, "127.0.0.1", options.port, ssl=tls if mode == "smtps" else None
    )
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(main())
