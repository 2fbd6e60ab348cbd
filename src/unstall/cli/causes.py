"""`unstall causes`"""

import click

from unstall.analysis import catalog
from unstall.app.explain import causes_named
from unstall.cli import options, output
from unstall.report import causes, json


@click.command("causes", epilog="\b\nExample:\n  unstall causes network/ip-leaked")
@click.argument(
    "name", metavar="[ID|STAGE]", required=False, shell_complete=options.complete_causes
)
@output.format_option
def command(name: str | None, output_format: str) -> None:
    """List the causes that Unstall knows, or show one with its fix."""
    wanted = causes_named([name]) if name else catalog.causes()
    chosen = [cause for cause in catalog.causes().values() if cause.id in wanted]
    if output_format == "json":
        output.write_document(json.render(causes.as_record(chosen)))
    elif output_format == "markdown":
        output.write_document(causes.as_markdown(chosen))
    else:
        output.write_text(causes.as_text(chosen, output.page()))
