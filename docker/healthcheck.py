"""Exits with 0 if the server in this container is ready, with or without TLS."""

import os
import ssl
import sys
from contextlib import suppress
from http.client import HTTPConnection, HTTPException, HTTPSConnection

port = int(os.environ.get("TRACKER_PORT", 8000))
# The certificate is for the public name, and nothing secret is sent.
unverified = ssl.create_default_context()
unverified.check_hostname, unverified.verify_mode = False, ssl.CERT_NONE
for connection in (
    HTTPConnection("127.0.0.1", port, timeout=5),
    HTTPSConnection("127.0.0.1", port, timeout=5, context=unverified),
):
    with suppress(OSError, HTTPException):
        connection.request("GET", "/v1/health")
        sys.exit(connection.getresponse().status != 200)
sys.exit(1)
