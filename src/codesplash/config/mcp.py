"""`[mcp.servers.NAME]`."""

from typing import Annotated, Literal

from codesplash.config.entries import EntryTable, check_names, without_orphans
from codesplash.config.sandbox import Variable
from codesplash.config.table import Check, Prepare, Table, about


def _exact(names: tuple[str, ...]) -> tuple[str, ...]:
    if any("*" in name for name in names):
        raise ValueError("takes exact names, with no `*`")
    return names


class OAuthTable(Table, frozen=True):
    client_id: Annotated[str | None, about("A registered client. By default, one is registered.")] = None
    client_secret_name: Annotated[Variable | None, about("The keyring secret that is its secret.")] = None
    client_metadata_url: Annotated[str | None, about("A client metadata document, as its id.")] = None
    issuer: Annotated[str | None, about("The authorization server. By default, the one listed.")] = None
    scopes: Annotated[tuple[str, ...] | None, about("By default, those that the server suggests.")] = None
    callback_port: Annotated[int, about("A fixed port for the browser to come back to.", ge=0, le=65535)] = 0
    grant: Annotated[
        Literal["authorization_code", "client_credentials"],
        about("`client_credentials` signs in the client itself, with no browser."),
    ] = "authorization_code"

    def check(self) -> None:
        if self.client_secret_name and not self.client_id:
            raise ValueError("clientSecretName needs a clientId")
        if self.grant == "client_credentials" and not self.client_secret_name:
            raise ValueError("client_credentials needs a clientId and a clientSecretName")


class ServerTable(EntryTable, frozen=True):
    transport: Annotated[
        Literal["stdio", "http", "sse"] | None,
        about("By default `stdio` for a command, and `http` (Streamable HTTP) for a url."),
    ] = None
    write_workspace: Annotated[bool, about("Let the program write the workspace, as the mode allows.")] = True
    allow_tools: Annotated[tuple[str, ...] | None, about("The only tools that may be used.")] = None
    deny_tools: Annotated[tuple[str, ...], Check(_exact), about("Tools that may not.")] = ()
    read_only_tools: Annotated[tuple[str, ...], about("Tools that you vouch change nothing.")] = ()
    bearer_header: (
        Annotated[
            str, about("A header to send the bare token in, such as X-Api-Key.", pattern=r"^[A-Za-z0-9-]+$(?!\n)")
        ]
        | None
    ) = None
    oauth: OAuthTable | None = None
    startup_timeout_ms: Annotated[int, about("How long it may take to connect.", gt=0, le=3_600_000)] = 60_000
    timeout_ms: Annotated[int, about("How long a call may go without news.", gt=0, le=86_400_000)] = 120_000

    def check(self) -> None:
        super().check()
        if self.transport and (self.transport == "stdio") != bool(self.command):
            raise ValueError(f"the {self.transport} transport needs `{'url' if self.command else 'command'}`")
        if self.oauth and (self.bearer_env or self.command):
            raise ValueError("oauth is for a `url`, and cannot go with bearerEnv")
        if self.bearer_header and not self.bearer_env:
            raise ValueError("bearerHeader needs bearerEnv")


class McpTable(Table, frozen=True):
    servers: Annotated[
        dict[str, ServerTable], Prepare(without_orphans), Check(check_names), about("MCP servers, by name.")
    ] = {}
