"""An authorization server that checks what a real one checks."""

import base64
import hashlib
import secrets
from urllib.parse import urlencode


class Authority:
    def __init__(self, origin, mode):
        self.origin, self.mode = origin, mode
        self.codes, self.scopes, self.renewable = {}, {}, {}

    def refusal(self, authorization, message):
        scope = self.scopes.get(authorization.removeprefix("Bearer "))
        if scope is None:
            return 401, f'Bearer resource_metadata="{self.origin}/resource", scope="read"'
        if message.get("params", {}).get("name") == "admin" and "write" not in scope:
            return 403, 'Bearer error="insufficient_scope", scope="write"'
        return None

    def answer(self, path, fields):
        """A status, a body and headers, or None if the path is not one of its own."""
        if path == "/resource":
            return 200, {"resource": self.origin, "authorization_servers": [self.origin]}, {}
        if path == "/.well-known/oauth-authorization-server":
            return 200, self.metadata(), {}
        if path == "/register":
            return 201, {**fields, "client_id": "registered"}, {}
        if path == "/authorize":
            self.codes[code := secrets.token_hex()] = fields
            back = f"{fields['redirect_uri']}?{urlencode({'code': code, 'state': fields['state']})}"
            return 302, {}, {"location": back}
        if path == "/token":
            return self.token(fields)
        if path == "/expire":
            self.scopes.clear()
            return 200, {}, {}
        return None

    def metadata(self):
        return {
            "issuer": self.origin,
            "authorization_endpoint": f"{self.origin}/authorize",
            "token_endpoint": f"{self.origin}/token",
            "response_types_supported": ["code"],
            "code_challenge_methods_supported": ["S256"],
            "token_endpoint_auth_methods_supported": ["client_secret_post"],
            "client_id_metadata_document_supported": self.mode == "document",
            **({"registration_endpoint": f"{self.origin}/register"} if self.mode == "dynamic" else {}),
        }

    def token(self, fields):
        scope = self.renewable.pop(fields.get("refresh_token"), None)
        if asked := self.codes.pop(fields.get("code"), None):
            proof = base64.urlsafe_b64encode(hashlib.sha256(fields["code_verifier"].encode()).digest())
            scope = asked["scope"] if proof.decode().rstrip("=") == asked["code_challenge"] else None
        if scope is None or (self.mode == "known" and fields.get("client_secret") != "known-secret"):
            return 400, {"error": "invalid_grant"}, {}
        access, refresh = f"access-{secrets.token_hex()}", f"refresh-{secrets.token_hex()}"
        self.scopes[access] = self.renewable[refresh] = scope
        token = {"access_token": access, "refresh_token": refresh, "token_type": "Bearer", "expires_in": 3600}
        return 200, {**token, "scope": scope}, {}
