"""Connection settings from a client properties file and the environment. No message here quotes a value."""

import os
import re
import ssl
from dataclasses import dataclass, field
from typing import Any

from streamcoref.errors import InputError
from streamcoref.files import read_pieces

ENVIRONMENT_PREFIX = "STREAMCOREF_KAFKA_"
_PROTOCOLS = ("PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL")
_MECHANISMS = ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512")
_PROPERTIES = (
    "bootstrap.servers",
    "client.id",
    "security.protocol",
    "sasl.mechanism",
    "sasl.mechanisms",
    "sasl.username",
    "sasl.password",
    "sasl.jaas.config",
    "ssl.ca.location",
    "ssl.certificate.location",
    "ssl.key.location",
    "ssl.key.password",
    "ssl.endpoint.identification.algorithm",
    "session.timeout.ms",
    "transaction.timeout.ms",
)
_DEFAULT_TIMEOUT_MS = 20_000
_ADDRESS = re.compile(r"(\w+://)?([\w-]{1,63}(\.[\w-]{1,63})*\.?|\[[0-9a-fA-F:.]+\])(:(?P<port>\d{1,5}))?", re.ASCII)
_JAAS_OPTION = re.compile(r"""\b(username|password)\s*=\s*(["'])(.*?)\2""")


@dataclass(frozen=True)
class Connection:
    servers: str
    session_timeout_ms: int = _DEFAULT_TIMEOUT_MS
    transaction_timeout_ms: int = _DEFAULT_TIMEOUT_MS
    options: dict[str, Any] = field(default_factory=dict, repr=False)  # for every client; holds secrets


def _read_file(path: str) -> dict[str, str]:
    properties, line = {}, ""
    for number, part in enumerate(re.split(r"\r\n?|\n", "".join(read_pieces(path, "utf-8")) + "\n"), 1):
        line += part.strip()
        if line.endswith("\\") and not line.startswith(("#", "!")):
            line = line[:-1]
            continue
        if line and not line.startswith(("#", "!")):
            name, equals, value = line.partition("=")
            # Skipping a misspelt security.protocol would send everything in the clear.
            if not equals or name.strip() not in _PROPERTIES:
                raise InputError(f"{path}: line {number} is not NAME=VALUE with one of {', '.join(_PROPERTIES)}")
            properties[name.strip()] = value.strip()
        line = ""
    return properties


def _read_environment() -> dict[str, str]:
    names = {ENVIRONMENT_PREFIX + name.upper().replace(".", "_"): name for name in _PROPERTIES}
    return {name: os.environ[variable] for variable, name in names.items() if variable in os.environ}


def _choice(name: str, value: str, choices: tuple[str, ...]) -> str:
    if value.upper() not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}")
    return value.upper()


def _milliseconds(properties: dict[str, str], name: str) -> int:
    value = properties.get(name, str(_DEFAULT_TIMEOUT_MS))
    if not re.fullmatch(r"[1-9][0-9]{3,8}", value):
        raise InputError(f"{name} must be a whole number, 1000 or more")
    return int(value)


def _sasl_options(properties: dict[str, str]) -> dict[str, Any]:
    jaas = {name: value for name, _, value in _JAAS_OPTION.findall(properties.get("sasl.jaas.config", ""))}
    mechanism = properties.get("sasl.mechanism", properties.get("sasl.mechanisms", ""))
    options = {"sasl_mechanism": _choice("sasl.mechanism", mechanism, _MECHANISMS)}
    for name in ("username", "password"):
        options[f"sasl_plain_{name}"] = properties.get(f"sasl.{name}", jaas.get(name, ""))
        if not options[f"sasl_plain_{name}"]:
            raise InputError(f"SASL needs sasl.{name}")
    return options


def _tls_context(properties: dict[str, str]) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=properties.get("ssl.ca.location"))
        if certificate := properties.get("ssl.certificate.location"):
            key, password = properties.get("ssl.key.location"), properties.get("ssl.key.password", "")
            context.load_cert_chain(certificate, key, password)
    except OSError as error:
        raise InputError(f"a PEM file named by an ssl.*.location property cannot be used: {error}") from None
    context.check_hostname = properties.get("ssl.endpoint.identification.algorithm") not in ("", "none")
    return context


def read_connection(servers: str | None, path: str | None) -> Connection:
    """`servers` overrides the environment, which overrides the file."""
    properties = (_read_file(path) if path else {}) | _read_environment()
    servers = servers or properties.get("bootstrap.servers")
    if not servers:
        raise InputError("name the cluster with --bootstrap-servers HOST:PORT, or the property bootstrap.servers")
    for server in servers.split(","):
        if not (address := _ADDRESS.fullmatch(server.strip())) or not 0 < int(address["port"] or 9092) < 2**16:
            raise InputError("each bootstrap server must be HOST:PORT, with a port from 1 to 65535")
    protocol = _choice("security.protocol", properties.get("security.protocol", "PLAINTEXT"), _PROTOCOLS)
    for layer in ("SASL", "SSL"):
        if layer not in protocol and any(name.startswith(layer.lower()) for name in properties):
            raise InputError(f"{layer.lower()}.* properties are set, but security.protocol is {protocol}")
    options = {"security_protocol": protocol, "client_id": properties.get("client.id", "streamcoref")}
    return Connection(
        servers,
        _milliseconds(properties, "session.timeout.ms"),
        _milliseconds(properties, "transaction.timeout.ms"),
        options
        | (_sasl_options(properties) if "SASL" in protocol else {})
        | ({"ssl_context": _tls_context(properties)} if "SSL" in protocol else {}),
    )
