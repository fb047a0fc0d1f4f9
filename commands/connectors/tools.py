"""The tools of other MCP servers. Every interface's `server__tool` is `connector_call`."""

from typing import Annotated, Any

from commands.abilities import cards
from commands.abilities.outward import Plan, effect
from commands.abilities.terms import agent_of, connector_for
from commands.action import query
from commands.arguments import nearest
from commands.fields import Command, Paged, about, shaped
from commands.log.batch import Tx
from commands.outside import gateway
from domain.access import Access, check
from domain.refusals import Refusal
from projections.abilities.connectors import Offered, offered, scope_for
from projections.reader import Reader, View

USER = Access(scopes=("outside:read", "outside:write"), role="viewer")


class CallTool(Command):
    tool: Annotated[str, shaped("^[A-Za-z0-9]{1,20}__[A-Za-z0-9_]{1,60}$", "a name such as server__tool", "lower")]
    arguments: Annotated[dict[str, Any], about("The tool's own.")] | None = None


@effect("connector_call", USER, uses=("tool",), positional=("tool",), rare=True, destructive=True)
def call(tx: Tx, args: CallTool) -> Plan:
    """Call a tool of an MCP server, as connector_tools lists it. It may return pending."""
    agent_of(tx.caller)
    server, _, name = args.tool.partition("__")
    connector = connector_for(tx, tx.caller, server)
    tools = {tool.name: tool for tool in connector.tools}
    if name not in tools:
        near = nearest(name, tools)
        next = f"Did you mean `{server}__{near}`?" if near else "List them with `connector_tools`."
        raise Refusal("action.unknown", f"{server} has no tool called {name}.", next)
    tool, project = tools[name], cards.home(tx, connector.setup.for_project)
    ability, arguments = connector.ability_of(tool), args.arguments or {}
    reads = ability.kind == "read"
    check(tx.caller, Access(scopes=(scope_for(connector, tool),), role="viewer" if reads else "member"), project)
    return Plan(
        connector, ability, project, lambda link, _: gateway.call_tool(link, tool.remote, arguments, reads=reads)
    )


class ConnectorTools(View):
    tools: list[Offered]
    cursor: str | None


@query("connector_tools", USER, rare=True)
async def tools(reader: Reader, args: Paged) -> ConnectorTools:
    """List the tools of other MCP servers that you may use, with their arguments."""
    found = [each for each in await offered(reader) if each.tool > (args.cursor or "")]
    return ConnectorTools(*args.page.of(found, [each.tool for each in found]))
